package gate

import (
	"time"
)

// maxSkew is how far a server's clock may be from the database's.
const maxSkew = 5 * time.Second

// mayDecide refuses a server whose configuration or schema is no longer the
// database's, or whose clock is wrong: it would decide differently from the others.
func (tx *readTx) mayDecide() error {
	if tx.adopted == nil { // a host command takes its configuration as it is
		return nil
	}
	health, err := tx.db.Health()
	tx.fail(err)
	superseded := health.SchemaChanged || tx.site().Config != *tx.adopted
	if tx.err == nil {
		tx.superseded = &superseded
	}
	const tryAgain = ", so it decided nothing. Try again in a moment."
	switch {
	case superseded:
		return refuse(Busy, "This server's configuration or version is no longer the database's"+tryAgain)
	case !health.Clock.IsZero() && (health.Clock.Before(tx.now.Add(-maxSkew)) || health.Clock.After(tx.clock().Add(maxSkew))):
		return refuse(Busy, "This server's clock is more than "+maxSkew.String()+" from the database's"+tryAgain)
	}
	return nil
}

func (g *Gate) noteSuperseded(tx *readTx) {
	if tx.superseded != nil {
		g.superseded.Store(*tx.superseded)
	}
}

// Superseded reports whether, when the gate last looked, another server had
// brought another configuration or schema. [Gate.Work] looks twice a second.
func (g *Gate) Superseded() bool { return g.superseded.Load() }
