package gate

import (
	"context"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/screening"
)

// SetPolicy applies a policy at once if it only tightens the one that the
// actor saw. Otherwise it changes nothing, and returns the draft to Ask for.
func (g *Gate) SetPolicy(ctx context.Context, actor Actor, seen, wanted screening.Policy) (gated *policy.Draft, err error) {
	err = g.screen(ctx, actor, "change the screening policy", func(tx *writeTx, by author, in *inbox.Inbox) error {
		switch {
		case in.Policy != seen:
			return errPolicyMoved
		case wanted.Loosens(in.Policy):
			gated = &policy.Draft{Operation: policy.Loosen, Params: inbox.Params(wanted)}
			return nil
		}
		return tx.carryOut(by, func(*writeTx, request.Terms) (effect, error) { return tx.policyEffect(in, wanted) }, request.Terms{})
	})
	return gated, err
}

var errPolicyMoved = refuse(Conflict, "Somebody has changed the policy in the meantime. Open the inbox again.")

func (tx *writeTx) policyEffect(in *inbox.Inbox, wanted screening.Policy) (effect, error) {
	state, err := in.WithPolicy(wanted)
	if err != nil {
		return nil, refuse(Invalid, sentence(err))
	}
	if wanted == in.Policy {
		return nil, refuse(Conflict, "That is the policy already.")
	}
	return func(by author, e audit.Entry) {
		tx.fail(tx.db.SaveInbox(&inbox.Inbox{State: state}))
		e.Event, e.Params, e.Detail = audit.PolicyChanged, inbox.Params(wanted), inbox.Describe(wanted)
		changed := inbox.Params(wanted)
		inbox.Bind(changed, in.Policy)
		e.Changes = inbox.Changes(changed)
		tx.announce(by, e)
	}, nil
}

func prepareLoosen(tx *writeTx, _ *member, t *request.Terms) error {
	inbox.Bind(t.Params, tx.inbox().Policy)
	return nil
}

func planLoosen(tx *writeTx, t request.Terms) (effect, error) {
	in := tx.inbox()
	if !inbox.Replaces(t.Params, in.Policy) {
		return nil, errPolicyMoved
	}
	return tx.policyEffect(in, inbox.Policy(t.Params))
}
