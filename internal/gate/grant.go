package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/runner"
)

// A Grant is the part of a run that must be undone.
type Grant struct {
	State GrantState `json:"state"`
	// Due is when to revert, when a revert becomes overdue, or when to retry
	// or raise a failed one.
	Due     time.Time `json:"due"`
	Tries   int       `json:"tries,omitempty"`
	Detail  string    `json:"detail,omitempty"` // how the last try ended
	Raised  time.Time `json:"raised,omitzero"`  // when the channel last heard of a failure
	Ended   time.Time `json:"ended,omitzero"`
	Settler UserID    `json:"settler,omitempty"`
}

// A GrantState is where a revert stands.
type GrantState string

// The states of a grant.
const (
	GrantActive    GrantState = "active"
	GrantReverting GrantState = "reverting"
	GrantReverted  GrantState = "reverted"
	GrantStuck     GrantState = "stuck" // the revert failed, or nobody knows
	GrantSettled   GrantState = "settled"
)

// Outstanding reports whether there is a grant that may still be in force.
func (g *Grant) Outstanding() bool {
	return g != nil && g.State != GrantReverted && g.State != GrantSettled
}

const (
	raiseEvery = time.Hour
	firstRetry = 5 * time.Second
)

// revert does what is due for a grant. It uses the operation's present revert
// step, so that mending a broken one in the configuration takes effect.
func (g *Gate) revert(ctx context.Context, id RequestID) error {
	var job *runner.Job
	var try int
	err := g.updateRequest(ctx, id, func(c *change, r *Request) error {
		if r.State == Running || !r.Grant.Outstanding() || !r.dueAt(c.now) {
			return nil
		}
		op, ok := c.cfg.Operation(r.Operation)
		switch {
		case r.Grant.State == GrantReverting:
			c.stick(r, "no result was recorded in time")
		case r.Grant.State == GrantStuck && !c.retriesRevert(r):
			c.raise(r)
		case !ok || op.Revert == nil:
			c.stick(r, "the operation no longer has a revert step")
		default:
			r.Grant.State, r.Grant.Due = GrantReverting, c.now.Add(op.Revert.Timeout+timeToReport)
			r.Grant.Tries++
			c.advance(r, server, audit.Entry{Event: audit.RevertStarted})
			job, try = new(g.job(r, op, runner.RevertPhase, op.Revert.Step)), r.Grant.Tries
		}
		return nil
	})
	if err != nil || job == nil {
		return err
	}
	result := runner.Run(ctx, *job)
	return g.report(ctx, id, func(c *change, r *Request) error {
		switch {
		case !r.Grant.Outstanding() || r.Grant.Tries != try:
		case result.Status == runner.Succeeded:
			r.Grant.State, r.Grant.Detail, r.Grant.Ended = GrantReverted, result.Summary, c.now
			c.advance(r, server, audit.Entry{Event: audit.Reverted, Detail: result.Summary})
			c.tellRequester(r, RevertNotice)
		case r.Grant.State == GrantReverting:
			c.stick(r, result.Summary)
		}
		return nil
	})
}

func (g *Gate) retriesRevert(r *Request) bool {
	op, ok := g.cfg.Operation(r.Operation)
	return ok && op.Revert != nil && op.Revert.Idempotent
}

// stick records a revert that did not plainly succeed.
func (c *change) stick(r *Request, detail string) {
	r.Grant.State, r.Grant.Detail = GrantStuck, detail
	c.advance(r, server, audit.Entry{Event: audit.RevertFailed, Detail: detail})
	c.raise(r)
	if c.retriesRevert(r) {
		r.Grant.Due = earlier(r.Grant.Due, c.now.Add(firstRetry<<min(r.Grant.Tries, 10)/2))
	}
}

// raise tells the channel about a stuck grant, at most once in raiseEvery.
func (c *change) raise(r *Request) {
	if c.now.Sub(r.Grant.Raised) >= raiseEvery {
		r.Grant.Raised = c.now
		c.notify(Notice{Kind: RevertNotice, Request: r.ID})
	}
	r.Grant.Due = r.Grant.Raised.Add(raiseEvery)
	c.saveRequest(r)
}
