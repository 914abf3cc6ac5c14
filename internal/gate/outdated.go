package gate

import (
	"time"
)

// maxSkew is how far a server's clock may be from the database's.
const maxSkew = 5 * time.Second

// mayDecide refuses a server that is out of date: one configuration, one schema
// and one clock rule at a time.
func (tx *readTx) mayDecide() error {
	adopted := tx.adopted.Load()
	if adopted == nil {
		return nil
	}
	health, err := tx.db.Health()
	tx.fail(err)
	superseded := health.SchemaChanged || tx.site().Config != *adopted
	if tx.err == nil {
		tx.superseded.Store(superseded)
	}
	const tryAgain = ", so it decided nothing. Try again in a moment."
	switch {
	case superseded:
		return refuse(Busy, "This server's configuration or version is no longer the database's"+tryAgain)
	case !health.Clock.IsZero() && (health.Clock.Before(tx.now.Add(-maxSkew)) || health.Clock.After(tx.Now().Add(maxSkew))):
		return refuse(Busy, "This server's clock is more than "+maxSkew.String()+" from the database's"+tryAgain)
	}
	return nil
}

// Superseded reports whether, when the gate last looked, another server had
// brought another configuration or schema. [Gate.Work] looks twice a second.
func (g *Gate) Superseded() bool { return g.superseded.Load() }
