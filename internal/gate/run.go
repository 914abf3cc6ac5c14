package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

// run starts a scheduled request's step and records how it went.
func (g *Gate) run(ctx context.Context, id request.ID) error {
	r, err := g.start(ctx, id)
	if r == nil {
		return err
	}
	op, _ := g.policy.Operation(r.Operation) // it has started, so it is not redefined
	job := g.policy.Job(r, op, runner.RunPhase, op.Run)
	job.Texts = g.keys.texts(r)
	result := runner.Run(ctx, job)
	err = g.report(ctx, id, func(tx *writeTx, r *request.Request) error {
		outcome := request.Result{Detail: result.Summary, Refused: result.Refused && result.Status == runner.Failed}
		if !op.Run.SecretOutput { // a guess could be tried against it
			outcome.OutputSHA256 = fmt.Sprintf("%x", sha256.Sum256(result.Output))
		}
		if err := tx.conclude(r, server, result.Status.State(), outcome); err != nil {
			return err
		}
		tx.keepOutput(r, result, op.Run.SecretOutput)
		return nil
	})
	if KindOf(err) == Conflict {
		g.opt.Log.Warn("a result came for a request that has ended", "request", id, "result", result.Summary)
	}
	return err
}

// conclude records the result of a run, also one that comes late.
func (tx *writeTx) conclude(r *request.Request, by author, state request.State, result request.Result) error {
	if !r.AwaitsResult() {
		return refuse(Conflict, "The request is not running: its state is "+string(r.State)+".")
	}
	tx.end(r, state, by, result)
	if r.Grant == nil {
		return nil
	}
	switch request.AfterRun(r.Grant.State, state, r.RunBy) {
	case request.GrantStands:
	case request.GrantMade:
		tx.supersede(r)
	case request.GrantNeverMade:
		r.Grant = nil
	case request.GrantInDoubt:
		r.Grant.Tries++ // a revert that is still under way no longer counts
		tx.failRevert(r, "the run was reported after its revert had started, so the grant may be in force")
	}
	return nil
}

func (tx *writeTx) keepOutput(r *request.Request, result runner.Result, secret bool) {
	switch output := (Output{result.Output, result.Truncated}); {
	case strings.TrimSpace(string(output.Text)) == "":
	case secret:
		tx.keepSecret(r, output)
	default:
		tx.fail(tx.db.SaveOutput(r.ID, output))
	}
}

// report stores the result of a step that has run. It outlasts a database
// outage, and makes a last try at shutdown, since the result exists nowhere else.
func (g *Gate) report(ctx context.Context, id request.ID, fn func(*writeTx, *request.Request) error) error {
	return databaseBackoff.Do(ctx, func() (again bool, err error) {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		err = g.writeAnyway(try, withRequest(id, fn))
		if again = transient(err); again {
			g.opt.Log.Error("cannot record a result; will try again", "request", id, "error", err)
		}
		return again, err
	})
}
