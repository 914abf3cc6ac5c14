package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

// CardShown is told that people can now see a request as given. That begins its
// veto window, which must not pass unseen.
func (g *Gate) CardShown(ctx context.Context, shown *request.Request) error {
	if shown.State != request.Scheduled || shown.Unseen == 0 {
		return nil
	}
	return g.writeRequest(ctx, shown.ID, func(tx *writeTx, r *request.Request) error {
		if r.State == request.Scheduled && r.Unseen > 0 && r.RunAt.Equal(shown.RunAt) {
			r.BeginVeto(tx.now)
			tx.release(request.Unseen, r)
			tx.vetoMoved(r)
		}
		return nil
	})
}

func (tx *writeTx) vetoMoved(r *request.Request) {
	tx.site().VetoesEnd = request.Later(tx.site().VetoesEnd, r.Veto.Ends)
	tx.saveSite()
	tx.recheckHolds(r)
	tx.redraw(r)
}

// stayReachable records, until ctx ends, that a denial could be taken now. It does so
// about once a second among all servers, and only while a veto window is open.
func (g *Gate) stayReachable(ctx context.Context) {
	for ; g.opt.Reachable != nil && ctx.Err() == nil; retry.Sleep(ctx, pollInterval) {
		if g.opt.Reachable() {
			_ = g.noteReachable(ctx) // a failure is the very outage that this measures
		}
	}
}

func (g *Gate) noteReachable(ctx context.Context) error {
	due, err := fetch(ctx, g, func(tx *readTx) (bool, error) { return tx.reachableDue(), nil })
	if err != nil || !due {
		return err
	}
	return g.write(ctx, func(tx *writeTx) error {
		if !tx.reachableDue() { // another server was first
			return nil
		}
		if tx.now.Sub(tx.site().Reachable) > request.LongestSilence {
			for _, r := range tx.open(everyone) {
				tx.makeUpForOutage(r)
			}
		}
		tx.site().Reachable = tx.now
		tx.saveSite()
		return nil
	})
}

// reachableDue reports whether the record needs renewing. It is put back only if a wrong clock wrote
// it: otherwise a server whose clock is a little ahead would see one outage after another.
func (tx *readTx) reachableDue() bool {
	site := tx.site()
	age := tx.now.Sub(site.Reachable)
	return age < -2*maxSkew || (age >= time.Second && site.Reachable.Before(site.VetoesEnd))
}

// makeUpForOutage prolongs a veto window in which, for a while, nobody could object. It reports whether it did.
func (tx *writeTx) makeUpForOutage(r *request.Request) bool {
	if tx.stillOpen(r) != nil || !r.MakeUpForOutage(tx.site().Reachable, tx.now, tx.policy.Timing(r).Delay) {
		return false
	}
	tx.advance(r, server, audit.Entry{Event: audit.Scheduled, Until: r.RunAt, Seats: r.Seating(), Detail: "the veto window was prolonged after an outage"})
	tx.vetoMoved(r)
	return true
}
