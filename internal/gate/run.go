package gate

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
)

// run starts a scheduled request's step and records how it went.
func (g *Gate) run(ctx context.Context, id RequestID) error {
	r, err := g.start(ctx, id)
	if r == nil {
		return err
	}
	op, err := g.Operation(r.Operation)
	if err != nil {
		return err
	}
	result := runner.Run(ctx, g.job(r, op, runner.RunPhase, op.Run))
	return g.report(ctx, id, func(c *change, r *Request) error {
		if err := c.conclude(r, server, stateOf(result.Status), Ending{Detail: result.Summary}); err != nil {
			g.opt.Log.Warn("a result came for a request that has ended", "request", id, "state", r.State, "result", result.Summary)
			return err
		}
		c.keepOutput(r, result)
		return nil
	})
}

func stateOf(status runner.Status) State {
	switch status {
	case runner.Succeeded:
		return Succeeded
	case runner.Failed:
		return Failed
	default:
		return Unknown
	}
}

func (g *Gate) job(r *Request, op *config.Operation, phase runner.Phase, step config.Step) runner.Job {
	job := runner.Job{
		Phase: phase, Step: step, Dir: g.cfg.Dir, Site: g.cfg.Site, Request: string(r.ID),
		Operation: op, Params: r.Params, Reason: r.Reason, Requester: string(r.Requester),
	}
	for _, approval := range r.Approvals {
		job.Approvers = append(job.Approvers, approval.User)
	}
	return job
}

// conclude records the result of a run, also one that comes late.
func (c *change) conclude(r *Request, by author, state State, ending Ending) error {
	if r.State != Running && (r.State != Unknown || !r.Ending.Overdue) {
		return refuse(Conflict, "The request is not running: its state is "+string(r.State)+".")
	}
	c.end(r, state, by, ending)
	// A caller's word for a failure is not taken: it could make a grant permanent.
	grantedNothing := state == Failed && r.Command == ""
	switch {
	case r.Grant == nil:
	case r.Grant.State == GrantActive && grantedNothing:
		r.Grant = nil
	case r.Grant.State != GrantActive && !grantedNothing:
		r.Grant.Tries++ // a revert that is still under way no longer counts
		r.Grant.Ended, r.Grant.Settler = time.Time{}, ""
		c.stick(r, "the run was reported after its revert had started, so the grant may be in force")
	}
	return nil
}

func (c *change) keepOutput(r *Request, result runner.Result) {
	if strings.TrimSpace(string(result.Output)) != "" {
		c.fail(c.tx.SaveOutput(r.ID, Output{result.Output, result.Truncated}))
	}
}

// report stores the result of a step that has run. It outlasts a database
// outage, and makes a last try at shutdown, since the result exists nowhere else.
func (g *Gate) report(ctx context.Context, id RequestID, fn func(*change, *Request) error) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		err := g.updateRequest(try, id, fn)
		cancel()
		if err == nil || KindOf(err) != "" || errors.Is(err, ErrWrongMasterKey) || ctx.Err() != nil {
			return err
		}
		g.opt.Log.Error("cannot record a result; will try again", "request", id, "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
