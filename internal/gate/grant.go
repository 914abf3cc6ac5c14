package gate

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

// revertPlace binds an encrypted revert to every value that its command gets, so that
// somebody who can edit the database cannot change what it acts on.
func revertPlace(r *request.Request) string {
	parts := []string{string(r.ID), string(r.Operation), string(r.Requester), r.Reason, string(request.DigestOf(r.Params))}
	for _, p := range r.Approvals {
		parts = append(parts, string(p.User))
	}
	return "revert " + string(request.Marshal(parts))
}

// encryptRevert keeps as much of the operation as reverting and superseding need.
func (tx *readTx) encryptRevert(r *request.Request, op *config.Operation) []byte {
	return encrypt(tx.keys, revertPlace(r), config.Operation{Name: op.Name, Params: op.Params, Preview: op.Preview, Run: op.Run, Revert: op.Revert, Signed: op.Signed, Executor: op.Executor})
}

// approvedRevert returns the operation with the revert that was approved, or nil.
// After a rekey, or for a grant of the first release, only an unchanged
// configuration can tell what that was.
func (tx *readTx) approvedRevert(r *request.Request) *config.Operation {
	op := decrypt[config.Operation](tx.keys, revertPlace(r), r.Grant.Revert)
	if op == nil && !tx.policy.Redefined(r) {
		op, _ = tx.policy.Operation(r.Operation)
	}
	if op == nil || op.Revert == nil {
		return nil
	}
	return op
}

// revert does what is due for a grant.
func (g *Gate) revert(ctx context.Context, id request.ID) error {
	var job *runner.Job
	var try int
	var began time.Time // at the earliest
	err := g.writeRequest(ctx, id, func(tx *writeTx, r *request.Request) error {
		if tx.next(r) != request.TendGrant {
			return nil
		}
		op := tx.approvedRevert(r)
		running := slices.ContainsFunc(tx.sameGrants(r), func(later *request.Request) bool { return later.State == request.Running })
		switch r.Grant.Decide(request.RevertFacts{Known: op != nil, Idempotent: tx.retriesRevert(r), SuccessorRunning: running}) {
		case request.RevertTimedOut:
			tx.failRevert(r, "no result was recorded in time")
		case request.RevertByHand:
			tx.alert(r, false)
		case request.RevertLater:
			r.Grant.Due = tx.now.Add(request.RecheckAfter)
			tx.saveRequest(r)
		case request.RevertUnknown:
			tx.failRevert(r, "the operation has changed, and the revert that was approved is not known")
		case request.RevertNow:
			// An executor also reverts by itself once a grant is due, and then answers from its record.
			if began = tx.now; op.Signed && r.Grant.Tries == 0 {
				began = r.Grant.Due
			} else if op.Signed {
				began = r.Started
			}
			tx.fail(r.Grant.Move(request.GrantReverting, tx.now))
			r.Grant.Due, r.Grant.Tries = tx.now.Add(op.OnServer(op.Revert.Step).Timeout+runner.TimeToReport), r.Grant.Tries+1
			tx.advance(r, server, audit.Entry{Event: audit.RevertStarted})
			job, try = new(tx.policy.Job(r, op, runner.RevertPhase, op.Revert.Step)), r.Grant.Tries
		}
		return nil
	})
	if err != nil || job == nil {
		return err
	}
	result := runner.Run(ctx, *job)
	return g.report(ctx, id, func(tx *writeTx, r *request.Request) error {
		switch {
		case !r.Grant.Outstanding() || r.Grant.Tries != try:
		case result.Successor != "": // an executor knows which grants are the same better than the sender of a webhook
			successor, err := tx.request(result.Successor)
			if err != nil { // this database has lost it
				successor = &request.Request{ID: result.Successor}
			}
			tx.handOver(r, successor)
			tx.tellOfRevert(r)
		case result.Status == runner.Succeeded:
			tx.fail(r.Grant.Move(request.GrantReverted, tx.now))
			r.Grant.Detail = result.Summary
			tx.advance(r, server, audit.Entry{Event: audit.Reverted, Detail: result.Summary})
			tx.tellOfRevert(r)
			tx.cutShort(r, began)
		case r.Grant.State == request.GrantReverting:
			tx.failRevert(r, result.Summary)
		}
		return nil
	})
}

func (tx *writeTx) tellOfRevert(r *request.Request) {
	tx.tellRequester(r, outbox.Revert)
	if r.Grant.EndedBy != "" {
		tx.queue(outbox.Message{Kind: outbox.Revert, Request: r.ID, To: r.Grant.EndedBy})
	}
}

func (tx *readTx) retriesRevert(r *request.Request) bool {
	op := tx.approvedRevert(r)
	return op != nil && op.Revert.Idempotent
}

// failRevert records a revert that did not plainly succeed.
func (tx *writeTx) failRevert(r *request.Request, detail string) {
	tx.fail(r.Grant.Move(request.GrantStuck, tx.now))
	r.Grant.Detail, r.Grant.Retrying = detail, tx.retriesRevert(r)
	tx.advance(r, server, audit.Entry{Event: audit.RevertFailed, Detail: detail})
	tx.alert(r, r.Grant.Retrying)
}

// alert raises an alarm about a stuck grant, unless it has done so lately.
func (tx *writeTx) alert(r *request.Request, retrying bool) {
	if r.Grant.Alert(tx.now, retrying) {
		tx.alarm(r, outbox.Revert)
	}
	tx.saveRequest(r)
}
