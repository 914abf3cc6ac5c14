package gate

import (
	"cmp"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// retryParam binds the retry of a stuck revert to the definition that it will use.
const retryParam = "retry_with_definition"

func prepareRevert(tx *writeTx, who *member, t *request.Terms) error {
	r, err := tx.target(*t)
	if err != nil {
		return err
	}
	if policy.DescribeTarget(t, r); r.Grant.Is(request.GrantStuck) {
		t.Params[retryParam] = string(tx.policy.Definition(r.Operation))
		if tx.policy.Redefined(r) {
			t.Params["warning"] = "the operation has changed since it was approved; check that its present revert undoes this grant"
		}
	}
	t.Requesters, err = tx.mayRevert(r, who)
	return err
}

// mayRevert returns the group that entitles a person to make a revert due, if it takes one.
func (tx *readTx) mayRevert(r *request.Request, who *member) (config.GroupName, error) {
	switch stuck := r.Grant.Is(request.GrantStuck); {
	case stuck && tx.policy.Redefined(r) && r.Benefits(who.ID):
		return "", errOwnBenefit // another step's success need not mean that the grant is gone
	case stuck:
		return config.Admins, who.require(config.Admins, "retry a failed revert")
	case r.AskedBy(who.ID):
		return "", nil
	}
	return cmp.Or(who.Among(r.ApproverGroups())...), who.requireAny(r.ApproverGroups(), "revert somebody else's grant")
}

// planRevert makes a revert due: an active grant's as it was approved, or a stuck
// one's as the configuration has it now.
func planRevert(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	definition, retry := t.Params[retryParam]
	op, ok := tx.policy.Operation(r.Operation)
	switch {
	case r.Grant.Is(request.GrantSuperseded):
		return nil, refuse(Conflict, "The grant of "+string(r.ID)+" was superseded by "+string(r.Grant.Successor)+", whose revert ends both.")
	case !retry && !r.Grant.Is(request.GrantActive):
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no active grant.")
	case retry && !r.Grant.Is(request.GrantStuck):
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no failed revert to retry.")
	case retry && (!ok || op.Revert == nil):
		return nil, refuse(Conflict, "The configuration has no revert step for "+string(r.Operation)+". Undo the grant by other means, and settle it.")
	case retry && definition != string(tx.policy.Definition(r.Operation)):
		return nil, explain(r, request.Redefined)
	}
	return func(by author, e audit.Entry) {
		if retry {
			tx.fail(r.Grant.Move(request.GrantActive, tx.now))
			r.Grant.Tries++ // a try that is still under way no longer counts
			r.Grant.Revert, r.Grant.Alerted, e.Params = tx.encryptRevert(r, op), time.Time{}, map[string]string{retryParam: definition}
		}
		r.Grant.Due, r.Grant.EndedBy = tx.now, t.Requester
		if e.Event = audit.RevertAdvanced; e.Request != "" {
			e.Detail = "by request " + e.Request
		}
		tx.advance(r, by, e)
	}, nil
}
