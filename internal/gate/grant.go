package gate

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/runner"
)

const alertEvery = time.Hour

var revertBackoff = retry.Backoff{First: 5 * time.Second, Max: 2560 * time.Second}

// revertPlace ties an encrypted revert to everything that is passed to it.
func revertPlace(r *request.Request) string {
	parts := []string{string(r.ID), string(r.Operation), string(r.Requester), r.Reason, string(digestOf(r.Params))}
	for _, p := range r.Approvals {
		parts = append(parts, string(p.User))
	}
	return "revert " + string(marshal(parts))
}

// encryptRevert keeps as much of the operation as reverting and superseding need.
func (g *Gate) encryptRevert(r *request.Request, op *config.Operation) []byte {
	return encrypt(g, revertPlace(r), config.Operation{Name: op.Name, Params: op.Params, Preview: op.Preview, Run: op.Run, Revert: op.Revert})
}

// approvedRevert returns the operation with the revert that was approved, or nil.
// After a rekey, or for a grant of the first release, only an unchanged
// configuration can tell what that was.
func (g *Gate) approvedRevert(r *request.Request) *config.Operation {
	op := decrypt[config.Operation](g, revertPlace(r), r.Grant.Revert)
	if op == nil && !g.redefined(r) {
		op, _ = g.cfg.Operation(r.Operation)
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
	err := g.writeRequest(ctx, id, func(tx *writeTx, r *request.Request) error {
		if r.State == request.Running || !r.Grant.Outstanding() || tx.now.Before(r.Grant.Due) {
			return nil
		}
		switch op := g.approvedRevert(r); {
		case r.Grant.State == request.GrantReverting:
			tx.failRevert(r, "no result was recorded in time")
		case r.Grant.State == request.GrantStuck && !tx.retriesRevert(r):
			tx.alert(r)
		case slices.ContainsFunc(tx.sameGrants(r), func(later *request.Request) bool { return later.State == request.Running }):
			r.Grant.Due = tx.now.Add(revertBackoff.First) // that run may yet supersede this grant
			tx.saveRequest(r)
		case op == nil:
			tx.failRevert(r, "the operation has changed, and the revert that was approved is not known")
		default:
			tx.fail(r.Grant.Move(request.GrantReverting, tx.now))
			r.Grant.Due, r.Grant.Tries = tx.now.Add(op.Revert.Timeout+runner.TimeToReport), r.Grant.Tries+1
			tx.advance(r, server, audit.Entry{Event: audit.RevertStarted})
			job, try = new(g.job(r, op, runner.RevertPhase, op.Revert.Step)), r.Grant.Tries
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
		case result.Status == runner.Succeeded:
			tx.fail(r.Grant.Move(request.GrantReverted, tx.now))
			r.Grant.Detail = result.Summary
			tx.advance(r, server, audit.Entry{Event: audit.Reverted, Detail: result.Summary})
			tx.tellRequester(r, outbox.Revert)
		case r.Grant.State == request.GrantReverting:
			tx.failRevert(r, result.Summary)
		}
		return nil
	})
}

func (g *Gate) retriesRevert(r *request.Request) bool {
	op := g.approvedRevert(r)
	return op != nil && op.Revert.Idempotent
}

// failRevert records a revert that did not plainly succeed.
func (tx *writeTx) failRevert(r *request.Request, detail string) {
	tx.fail(r.Grant.Move(request.GrantStuck, tx.now))
	r.Grant.Detail, r.Grant.Retrying = detail, tx.retriesRevert(r)
	tx.advance(r, server, audit.Entry{Event: audit.RevertFailed, Detail: detail})
	tx.alert(r)
	if r.Grant.Retrying {
		r.Grant.Due = request.Earlier(r.Grant.Due, tx.now.Add(revertBackoff.Delay(max(r.Grant.Tries-1, 0))))
	}
}

// alert raises an alarm about a stuck grant, at most once in alertEvery.
func (tx *writeTx) alert(r *request.Request) {
	if tx.now.Sub(r.Grant.Alerted) >= alertEvery {
		r.Grant.Alerted = tx.now
		tx.alarm(r, outbox.Revert)
	}
	r.Grant.Due = r.Grant.Alerted.Add(alertEvery)
	tx.saveRequest(r)
}
