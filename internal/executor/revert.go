package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// retryAfter is the least pause after a revert that failed. An idempotent one is then
// tried again by itself, and any other when the server asks.
const retryAfter = 30 * time.Second

// revert ends a grant with the step and the values that were recorded for it.
func (e *executor) revert(r *record) (runner.Result, error) {
	defer e.takeTurn(r)()
	r, err := e.db.find(r.ID) // as the last turn left it
	switch {
	case err != nil:
		return runner.Result{}, err
	case r.Due.IsZero() && r.Revert == nil:
		return runner.Result{}, refusal{errors.New("that request granted nothing here")}
	case r.Revert != nil && r.Revert.Status == runner.Succeeded:
		return r.Revert.Result, nil
	case r.Revert != nil && slices.Contains(e.cfg.Load().Settled, r.ID):
		r.Due = time.Time{}
		return runner.Result{}, cmp.Or[error](e.db.update(r), refusal{errors.New("its file lists that grant under settled, as ended by hand")})
	case r.mayStillRun(e.now()):
		r.Due = r.Run.Ended
		return r.Run.Result, e.db.update(r)
	case e.commands.Err() != nil: // the command could not start, and that would count as a try
		return runner.Result{}, errors.New("the executor is stopping")
	}
	step, due := r.Approved.Revert.Step, r.Due
	early := e.now().Before(due)
	if r.Revert != nil && !step.Idempotent && (early || due.IsZero()) {
		if result, again := r.Revert.retry(e.now()); !again {
			return result, nil
		}
	}
	save := func(a attempt) error {
		switch r.Revert, r.Due = &a, (time.Time{}); {
		case step.Idempotent && a.Status != runner.Succeeded:
			r.Due = a.Ended.Add(retryAfter)
		case early && a.Status == runner.Failed: // a hostile server may have chosen a moment at which it fails
			r.Due = due
		}
		return e.db.update(r)
	}
	started := underWay(step, e.now())
	started.Again = r.Revert != nil
	if err := save(started); err != nil {
		return runner.Result{}, err
	}
	e.logUnrecorded(r, save(e.perform(r, runner.RevertPhase, step)))
	return r.Revert.Result, nil
}

// retry says whether a revert that is not idempotent may be tried again after this
// attempt. If not, its result tells the server that nothing new was tried.
func (a attempt) retry(now time.Time) (result runner.Result, again bool) {
	switch result = a.Result; {
	case a.Status != runner.Failed:
		result.Summary = "not tried again, since the last try may have worked: " + a.Summary
	case now.Before(a.Ended.Add(retryAfter)):
		result.Summary = "not tried again, since the last try failed less than " + quantity.Duration(retryAfter) + " ago: " + a.Summary
	default:
		again = true
	}
	return result, again
}

// revertWhenDue ends the grants that the server has not asked about, until ctx ends.
func (e *executor) revertWhenDue(ctx context.Context) {
	defer e.reverts.Wait()
	for ; ctx.Err() == nil; retry.Sleep(ctx, time.Second) {
		e.startDueReverts()
	}
}

// startDueReverts does not wait for them, so that a slow revert delays no other.
func (e *executor) startDueReverts() {
	due, err := e.db.due(e.now())
	if err != nil {
		e.log.Error("cannot look for due reverts", "error", err)
	}
	for _, r := range due {
		if _, taken := e.reverting.LoadOrStore(r.ID, true); taken {
			continue
		}
		e.reverts.Go(func() {
			defer e.reverting.Delete(r.ID)
			// A refusal means that the run has failed meanwhile, or that the grant was ended by hand.
			if _, err := e.revert(r); err != nil && !errors.As(err, new(refusal)) {
				e.log.Error("cannot revert", "request", r.ID, "error", err)
			}
		})
	}
}
