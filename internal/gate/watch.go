package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

// A Revision changes with almost everything that changes a [View]. What only time changes is not counted.
type Revision struct {
	entries  int64
	problems int
}

// Revision is cheap enough to poll.
func (g *Gate) Revision(ctx context.Context) (Revision, error) {
	return fetch(ctx, g, func(tx *readTx) (Revision, error) {
		entries, err := tx.db.LogSize()
		return Revision{entries, len(tx.problems())}, err
	})
}

// watchEvery is how often a process looks at the audit log while somebody waits.
// Unlike a notification, that works on both databases, and through a pooler.
const watchEvery = 20 * time.Millisecond

// Await returns once one of the token's requests has left a state, whichever
// process moved it on, or else after a while. Any error is left for the next call.
func (p Pipeline) Await(ctx context.Context, id request.ID, state request.State, while time.Duration) {
	seen := int64(-1)
	for end := time.Now().Add(while); ctx.Err() == nil && time.Now().Before(end); retry.Sleep(ctx, watchEvery) {
		if size := p.g.recentLogSize(ctx); size != seen {
			if r, err := p.Request(ctx, id); err != nil || r.State != state {
				return
			}
			seen = size
		}
	}
}

// recentLogSize shares one query among all who wait. It is 0 if that fails.
func (g *Gate) recentLogSize(ctx context.Context) int64 {
	g.watching.Do(func() {
		size, _ := fetch(ctx, g, func(tx *readTx) (int64, error) { return tx.db.LogSize() })
		g.logSize.Store(size)
	})
	return g.logSize.Load()
}
