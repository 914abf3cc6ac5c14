package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/runner"
)

const (
	// timeToReport is how long after its timeout a step may still be recorded
	// as its runner saw it, before any replica calls it unknown.
	timeToReport = 15 * time.Second
	// recheckAfter is the pause before Slack is asked about membership again.
	recheckAfter = 5 * time.Second
	// clearanceLasts bounds the wait for the database after Slack has answered.
	clearanceLasts = 10 * time.Second
)

// A clearance is what was learned outside the transaction, just before a start.
type clearance struct {
	people  map[UserID]error // nil for each person who is still entitled
	preview *runner.Result
	at      time.Time // zero if nothing was looked up
}

// start moves a scheduled request to running, and returns it only after that
// has certainly been committed. Whoever gets it, and nobody else ever, may
// start its command. A nil request without an error means that the request was
// held, sent back, stopped, or was a built-in operation and is done.
func (g *Gate) start(ctx context.Context, id RequestID) (*Request, error) {
	cleared, err := g.clear(ctx, id)
	if err != nil {
		return nil, err
	}
	var started *Request
	err = g.updateRequest(ctx, id, func(c *change, r *Request) error {
		if err := c.mayStart(r); err != nil {
			return err
		}
		op, err := c.Operation(r.Operation)
		if err != nil {
			return err
		}
		if !c.confirm(r, op, cleared) {
			return nil
		}
		if b, ok := builtins[r.Operation]; ok {
			c.perform(b, r)
			return nil
		}
		c.begin(r, op)
		started = r
		return nil
	})
	if err != nil {
		return nil, err
	}
	return started, nil
}

func (v *view) mayStart(r *Request) error {
	if err := v.stillOpen(r); err != nil {
		return err
	}
	if r.State != Scheduled || len(r.Approvals) < r.Needed || !r.verified() {
		return refuse(Conflict, "The request does not have its approvals yet.")
	}
	if v.now.Before(r.RunAt) {
		return refuse(TooSoon, "The request is in its veto window.").until(r.RunAt)
	}
	return nil
}

// clear runs the preview again and looks everybody up afresh.
func (g *Gate) clear(ctx context.Context, id RequestID) (cleared clearance, err error) {
	var r *Request
	var frozen bool
	err = g.view(ctx, func(v *view) error {
		if r, err = v.request(id); err != nil {
			return err
		}
		frozen = v.installation().Freeze.stops(r.Operation)
		return v.mayStart(r)
	})
	if err != nil || frozen {
		return clearance{}, err
	}
	if r.Preview != nil {
		cleared.preview = new(g.runPreview(ctx, r))
	}
	cleared.people, cleared.at = map[UserID]error{}, g.Now()
	var lookups sync.WaitGroup
	var mu sync.Mutex
	for _, proof := range r.proofs() {
		lookups.Go(func() {
			who, err := g.identify(ctx, proof.User, afresh, proof.Group)
			if err == nil && proof.Group != "" {
				err = who.require(proof.Group, "take part")
			}
			mu.Lock()
			defer mu.Unlock()
			cleared.people[proof.User] = err
		})
	}
	lookups.Wait()
	return cleared, ctx.Err()
}

func (r *Request) proofs() []Proof {
	if r.Proof == nil {
		return r.Approvals
	}
	return append([]Proof{*r.Proof}, r.Approvals...)
}

// confirm reports whether everything that the request rests on still holds.
// If not, it holds the request, sends it back for approval, or cancels it.
func (c *change) confirm(r *Request, op *config.Operation, cleared clearance) bool {
	err := c.mayRun(c.person(r.Requester), op, c.site)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if refusal.Kind == Frozen {
			c.hold(r, whyFrozen, never)
		} else {
			c.void(r, refusal.Error())
		}
		return false
	}
	unchecked := func(p Proof) bool {
		err, checked := cleared.people[p.User]
		return !checked || KindOf(err) == Unconfirmed
	}
	if c.now.Sub(cleared.at) > clearanceLasts || slices.ContainsFunc(r.proofs(), unchecked) {
		c.hold(r, "Waiting for Slack to confirm that everybody is still entitled.", c.now.Add(recheckAfter))
		return false
	}
	lapsed := func(p Proof) bool {
		person := c.person(p.User)
		candidate := r.Operation == Enroll && p == *r.Proof
		return cleared.people[p.User] != nil || person.Suspended || (!candidate && !person.hasDevice(p.Device))
	}
	if c.withdraw(r, "The person or device that gave the code is no longer entitled to.", lapsed) {
		return false
	}
	return r.Preview == nil || c.previewStands(r, *cleared.preview)
}

func (c *change) hold(r *Request, why string, until time.Time) {
	if r.Hold == nil || r.Hold.Why != why {
		c.advance(r, server, audit.Entry{Event: audit.Held, Detail: why})
	}
	r.Hold = &Hold{why, until}
	c.saveRequest(r)
}

// begin marks a request as running, starts its cooldown and schedules its revert.
func (c *change) begin(r *Request, op *config.Operation) {
	r.State, r.Started, r.Expires, r.Hold = Running, c.now, c.now.Add(op.Run.Timeout+timeToReport), nil
	entry := audit.Entry{Event: audit.Started}
	if op.Revert != nil {
		r.Grant = &Grant{State: GrantActive, Due: c.now.Add(op.Revert.After)}
		entry.Until = r.Grant.Due
	}
	p := c.person(r.Requester)
	if p.LastRun == nil {
		p.LastRun = map[config.OperationName]RequestID{}
	}
	p.LastRun[r.Operation] = r.ID
	c.savePerson(p)
	c.advance(r, server, entry)
}
