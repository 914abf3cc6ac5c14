package gate

import (
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func prepareSettle(tx *writeTx, who *member, t *request.Terms) error {
	r, err := tx.target(*t)
	if err != nil {
		return err
	}
	policy.DescribeTarget(t, r)
	_, err = tx.may(request.Settle, r, who)
	return err
}

// planSettle records what an admin found out. It runs nothing, and leaves a
// pending revert in place: one admin's word must not make a grant permanent.
func planSettle(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	outcome := t.Params[policy.OutcomeParam]
	switch {
	case outcome == policy.Reverted && !r.Grant.Is(request.GrantStuck):
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no failed revert to settle.")
	case outcome != policy.Reverted && r.State != request.Unknown:
		return nil, refuse(Conflict, "Only an unknown outcome can be settled, and the state of "+string(r.ID)+" is "+string(r.State)+".")
	}
	return func(by author, e audit.Entry) {
		if e.Event, e.Detail = audit.Settled, outcome; e.Request != "" {
			e.Detail += ", by request " + e.Request
		}
		if outcome == policy.Reverted {
			tx.fail(r.Grant.Move(request.GrantSettled, tx.now))
			e.Event, r.Grant.Settler = audit.RevertSettled, UserID(by.id)
		} else {
			tx.fail(r.End(request.State(outcome), request.Result{At: r.Result.At, By: UserID(by.id), Note: t.Reason}))
			tx.tellRequester(r, outbox.Outcome)
			tx.cooldownChanged(r)
		}
		tx.queue(outbox.Message{Kind: outbox.Event, Request: r.ID, Entry: tx.advance(r, by, e)})
	}, nil
}
