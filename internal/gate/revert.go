package gate

import (
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func prepareRevert(tx *writeTx, who *member, t *request.Terms) error {
	r, err := tx.target(*t)
	if err != nil {
		return err
	}
	action := request.RevertEarly
	if policy.DescribeTarget(t, r); r.Grant.Is(request.GrantStuck) {
		action = request.RetryRevert
		t.Params[policy.RetryParam] = string(tx.policy.Definition(r.Operation))
		switch {
		case !tx.policy.Redefined(r):
		case tx.policy.Signed(r):
			t.Params[policy.WarningParam] = "the operation has changed since it was approved; an executor retries the revert that it recorded then"
		default:
			t.Params[policy.WarningParam] = "the operation has changed since it was approved; check that its present revert undoes this grant"
		}
	}
	t.Requesters, err = tx.may(action, r, who)
	if tx.policy.Groups[t.Requesters].PerRequest() { // its members are the grant's, and cannot be looked up for this new request
		t.Requesters = ""
	}
	return err
}

// planRevert makes a revert due: an active grant's as it was approved, or a stuck
// one's as the configuration has it now.
func planRevert(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	definition, retry := t.Params[policy.RetryParam]
	op, ok := tx.policy.Operation(r.Operation)
	switch {
	case !retry && !r.Grant.Is(request.GrantActive):
		return nil, explain(r, request.NoGrant)
	case retry && !r.Grant.Is(request.GrantStuck):
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no failed revert to retry.")
	case retry && (!ok || op.Revert == nil):
		return nil, explain(r, request.NoRevertStep)
	case retry && definition != string(tx.policy.Definition(r.Operation)):
		return nil, explain(r, request.Redefined)
	}
	return func(by author, e audit.Entry) {
		if retry {
			tx.fail(r.Grant.Move(request.GrantActive, tx.now))
			r.Grant.Tries++ // a try that is still under way no longer counts
			r.Grant.Revert, r.Grant.Alerted, e.Params = tx.encryptRevert(r, op), time.Time{}, map[string]string{policy.RetryParam: definition}
		}
		r.Grant.Due, r.Grant.EndedBy = tx.now, t.Requester
		if e.Event = audit.RevertAdvanced; e.Request != "" {
			e.Detail = "by request " + e.Request
		}
		tx.advance(r, by, e)
	}, nil
}
