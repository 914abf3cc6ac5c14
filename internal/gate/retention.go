package gate

import (
	"context"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

// enforceRetention deletes old output until ctx ends. It runs beside the other
// work, which a backlog of years must not hold up.
func (g *Gate) enforceRetention(ctx context.Context) {
	const every, batch = time.Hour, 200
	for ; g.policy.Retention.Output > 0 && ctx.Err() == nil; retry.Sleep(ctx, every) {
		if err := g.deleteOldOutput(ctx, batch); err != nil && KindOf(err) == "" && ctx.Err() == nil {
			g.opt.Log.Error("cannot delete old output", "error", err)
		}
	}
}

// deleteOldOutput takes a transaction for each batch, so that other writers get their turns.
func (g *Gate) deleteOldOutput(ctx context.Context, batch int) (err error) {
	var after request.ID
	for more := true; more && err == nil; {
		err = g.write(ctx, func(tx *writeTx) error {
			cutoff, deleted := tx.now.Add(-g.policy.Retention.Output), 0
			requests, err := tx.db.RequestsWithOutput(cutoff, after, batch)
			more = len(requests) == batch
			for _, r := range requests {
				if after = r.ID; r.Result != nil && r.Result.At.Before(cutoff) {
					tx.fail(tx.db.DeleteOutput(r.ID))
					deleted++
				}
			}
			if deleted > 0 {
				tx.record(server, audit.Entry{Event: audit.OutputDeleted, Until: cutoff, Params: map[string]string{"requests": strconv.Itoa(deleted)}})
			}
			return err
		})
	}
	return err
}
