package gate

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/retry"
)

const (
	// The first check waits for the list of everybody, which a server fetches as it starts.
	firstLeaverCheck = 15 * time.Second
	leaverCheckEvery = time.Minute
)

// watchLeavers tells the admins when somebody who holds access is deactivated, until ctx ends.
func (g *Gate) watchLeavers(ctx context.Context) {
	for retry.Sleep(ctx, firstLeaverCheck); ctx.Err() == nil; retry.Sleep(ctx, leaverCheckEvery) {
		if err := g.checkLeavers(priority.With(ctx, priority.Refresh)); transient(err) && ctx.Err() == nil {
			g.opt.Log.Warn("cannot check who is deactivated; will try again", "error", err)
		}
	}
}

func (g *Gate) checkLeavers(ctx context.Context) error {
	all, err := fetch(ctx, g, func(tx *readTx) (Records, error) {
		granted, err := tx.db.RequestsWithGrant() // no other request gives access, and thousands may be open
		tx.fail(err)
		return recordsWith(granted, tx.db, tx.policy.Config, tx.now)
	})
	if err != nil {
		return err
	}
	reported := map[UserID]bool{}
	for _, p := range all.People {
		reported[p.ID] = !p.Deactivated.IsZero()
	}
	var lookupErr error
	for _, id := range all.Named() {
		// The list of everybody answers for almost all. After one failure, Slack is asked about no others.
		if lookupErr == nil {
			_, lookupErr = g.directory.Account(ctx, id, directory.ToReport)
		}
		last, known := g.directory.Known(id)
		gone := last.Status == directory.Deactivated
		if !known || last.Missing() || gone == reported[id] || (gone && !holdsAccess(all.HeldBy(id))) {
			continue
		}
		// That answer may be old, and another server may have acted on a newer one.
		if fresh, err := g.directory.Account(ctx, id, directory.ToStart); err != nil || fresh.Status != last.Status {
			continue
		}
		if err := g.write(ctx, func(tx *writeTx) error { tx.noteDeactivation(tx.person(id), gone); return nil }); err != nil {
			return err
		}
	}
	return nil
}

// holdsAccess reports whether there is a device, token or grant among the holdings.
func holdsAccess(held []Holding) bool {
	access := []HoldingKind{HeldDevice, HeldToken, HeldSharedToken, HeldGrant, HeldFailedRevert}
	return slices.ContainsFunc(held, func(h Holding) bool { return slices.Contains(access, h.Kind) })
}

// noteDeactivation tells the admins that a person is deactivated, or no longer is, unless they know.
func (tx *writeTx) noteDeactivation(p *Person, gone bool) {
	e, held := audit.Entry{Person: p.ID}, tx.heldBy(p.ID)
	switch reported := !p.Deactivated.IsZero(); {
	case gone && !reported && holdsAccess(held):
		p.Deactivated, e.Event = tx.now, audit.Deactivated
		for _, h := range held {
			if h.Kind != HeldAccount {
				e.Changes = append(e.Changes, h.String())
			}
		}
	case !gone && reported && tx.now.Sub(p.Deactivated) >= leaverCheckEvery: // any sooner, the answer could be older than the report
		p.Deactivated, e.Event = time.Time{}, audit.Reactivated
	default:
		return
	}
	tx.savePerson(p)
	tx.tellAdmins(tx.record(server, e))
}

// OffboardLeaver is [Gate.Ask] for the button beside the news of a deactivation. That
// news may be old, so it refuses if the person is back, or nothing is left to end.
func (g *Gate) OffboardLeaver(ctx context.Context, actor Actor, id UserID) (Prompt, error) {
	op, _ := g.policy.Find(policy.Offboard)
	if err := g.MayAsk(ctx, actor.User, op); err != nil {
		return Prompt{}, err
	}
	err := g.read(ctx, func(tx *readTx) error {
		switch {
		case tx.person(id).Deactivated.IsZero():
			return refuse(Conflict, "That account is active again. To offboard the person anyway, send /countersign "+string(policy.Offboard)+" @person.")
		case !slices.ContainsFunc(tx.heldBy(id), Holding.Ends):
			return refuse(Conflict, "There is nothing to offboard now: that account is suspended, and holds nothing that offboarding would end.")
		}
		return nil
	})
	if err != nil {
		return Prompt{}, err
	}
	return g.Ask(ctx, actor, policy.Draft{Operation: op.Name, Params: map[string]string{policy.PersonParam: string(id)}})
}
