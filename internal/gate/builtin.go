package gate

import (
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A builtin is what one of [policy.Builtins] does.
type builtin struct {
	// prepare checks the requester, and binds the terms to what they see now.
	prepare func(*writeTx, *member, *request.Terms) error
	plan    plan
}

// A plan checks that the terms make sense, and returns what carries them out.
// It is called when the request is made, and again when it starts.
type plan func(*writeTx, request.Terms) (effect, error)

// An effect changes the gate. The entry names the request that caused it, if any.
type effect func(by author, e audit.Entry)

var builtins = map[config.OperationName]builtin{
	policy.Enroll:     {prepareEnroll, planEnroll},
	policy.Revoke:     {prepareRevoke, planRevoke},
	policy.Unlock:     {notForOneself, planUnlock},
	policy.Restore:    {notForOneself, planRestore},
	policy.Suspend:    {notForOneself, keepsVetoes(planSuspend)},
	policy.Offboard:   {notForOneself, keepsVetoes(planOffboard)},
	policy.Unfreeze:   {prepareUnfreeze, planUnfreeze},
	policy.Settle:     {prepareSettle, planSettle},
	policy.Revert:     {prepareRevert, planRevert},
	policy.Loosen:     {prepareLoosen, planLoosen},
	policy.BreakGlass: {prepareAbout(request.BreakGlass), planBreakGlass},
	policy.Review:     {prepareAbout(request.Accept), planReview},
}

func (b builtin) complete(tx *writeTx, who *member, t *request.Terms) error {
	if err := b.prepare(tx, who, t); err != nil {
		return err
	}
	_, err := b.plan(tx, *t)
	return err
}

// perform runs a built-in operation, in the transaction that starts it.
func (tx *writeTx) perform(b builtin, r *request.Request, facts request.Facts) {
	apply, err := b.plan(tx, r.Terms)
	if err != nil {
		tx.void(r, err.Error())
		return
	}
	tx.fail(r.Start(facts, 0))
	tx.advance(r, server, audit.Entry{Event: audit.Started})
	last := r.Proofs()[len(r.Proofs())-1] // the code that made it so
	apply(author{id: audit.Actor(last.User), name: last.Name, group: last.Group}, audit.Entry{Request: string(r.ID), Operation: r.Operation, Note: r.Reason})
	tx.end(r, request.Succeeded, server, request.Result{})
}

// carryOut applies an effect that needs no request.
func (tx *writeTx) carryOut(by author, plan plan, t request.Terms) error {
	apply, err := plan(tx, t)
	if err == nil {
		apply(by, audit.Entry{Note: t.Reason})
	}
	return err
}

// target loads the request that a built-in operation is about.
func (tx *writeTx) target(t request.Terms) (*request.Request, error) {
	return tx.request(request.ID(t.Params[policy.RequestParam]))
}
