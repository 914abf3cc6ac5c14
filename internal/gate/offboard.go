package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// Offboard ends what a person holds, as far as the gate can, and returns all
// that they held. Repeating it ends what they have come to hold since.
func (h Host) Offboard(ctx context.Context, id UserID) (held []Holding, err error) {
	err = h.apply(ctx, func(tx *writeTx, t request.Terms) (effect, error) {
		held = tx.heldBy(id)
		return planOffboard(tx, t)
	}, about(id, ""))
	return held, err
}

// keepsVetoes refuses an admin who would take somebody's veto of a request
// that the admin benefits from. Those who asked for it have no veto to lose.
func keepsVetoes(plan plan) plan {
	return func(tx *writeTx, t request.Terms) (effect, error) {
		for _, r := range tx.open(everyone) {
			if r.CertainlyBenefits(t.Requester) && !r.AskedBy(tx.subject(t).ID) && tx.policy.Timing(r).Delay > 0 {
				return nil, refuse(Forbidden, "Request "+string(r.ID)+" is yours or names you, and has a veto window, which a suspended person could not use. "+
					"Cancel it first, or have another admin do this.")
			}
		}
		return plan(tx, t)
	}
}

// planOffboard is made of the other plans. It neither retries nor settles a
// failed revert, for which an admin must not be the one who benefits.
func planOffboard(tx *writeTx, t request.Terms) (effect, error) {
	id := tx.subject(t).ID
	held := tx.heldBy(id)
	var effects []effect
	for _, h := range held {
		var end effect
		var err error
		switch h.Kind {
		case HeldAccount:
			end, err = planSuspend(tx, t)
		case HeldDevice:
			end, err = planRevoke(tx, about(id, h.Name))
		case HeldToken:
			end, err = planRevokeToken(tx, request.Terms{Params: map[string]string{tokenParam: h.Name}})
		case HeldGrant:
			end, err = planRevert(tx, request.Terms{Requester: t.Requester, Params: map[string]string{policy.RequestParam: h.Name}})
		case HeldRequest, HeldApproval, HeldInvitation: // the suspension ends these
			continue
		case HeldSharedToken, HeldFailedRevert, HeldRun, HeldMention, HeldSetting: // a person must see to these
			continue
		}
		if err != nil {
			return nil, err
		}
		effects = append(effects, end)
	}
	return func(by author, e audit.Entry) {
		for _, end := range effects {
			end(by, e)
		}
		tx.voidAbandoned("The person was offboarded.") // an earlier release's suspension left a token's requests
		e.Event, e.Person = audit.Offboarded, id
		for _, h := range held {
			if h.Ends() {
				e.Changes = append(e.Changes, "ended: "+h.String())
			} else {
				e.Changes = append(e.Changes, "left: "+h.String()+": "+h.Remedy())
			}
		}
		// The person is not told what is left in force.
		entry := tx.record(by, e)
		for _, to := range slices.Compact([]UserID{"", t.Requester}) {
			tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry, To: to})
		}
		if !tx.person(id).Deactivated.IsZero() { // each admin was asked to see to this
			tx.tellAdmins(entry)
		}
	}, nil
}
