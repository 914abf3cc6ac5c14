package gate

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

const (
	maxWorkers      = 64
	checkpointEvery = 24 * time.Hour
)

// Work does whatever falls due until ctx ends. It then gives running commands
// up to drain to finish, and kills the rest. Any number of replicas may work.
func (g *Gate) Work(ctx context.Context, drain time.Duration) {
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	workers := &pool{busy: map[RequestID]bool{}}
	for ; ctx.Err() == nil; g.work.wait(ctx) {
		due, err := g.findWork(ctx)
		if err != nil && ctx.Err() == nil {
			g.opt.Log.Error("cannot look for due work", "error", err)
		}
		for _, id := range due {
			if !workers.reserve(id) {
				continue
			}
			workers.Go(func() {
				err := g.handle(running, id)
				workers.release(id)
				if err == nil {
					g.work.raise() // its next step, or another request, may be waiting
				} else if KindOf(err) == "" { // a refusal means that somebody else got there first
					g.opt.Log.Error("cannot move a request on", "request", id, "error", err)
				}
			})
		}
	}
	defer time.AfterFunc(drain, kill).Stop()
	workers.Wait()
}

// A pool handles each request in at most one goroutine of this process.
type pool struct {
	sync.WaitGroup
	mu   sync.Mutex
	busy map[RequestID]bool
}

func (p *pool) reserve(id RequestID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy[id] || len(p.busy) >= maxWorkers {
		return false
	}
	p.busy[id] = true
	return true
}

func (p *pool) release(id RequestID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, id)
}

// findWork does the chores, and returns the requests that are due.
func (g *Gate) findWork(ctx context.Context) (due []RequestID, err error) {
	var chores bool
	err = g.view(ctx, func(v *view) (err error) {
		chores = len(v.duePeople()) > 0 || v.checkpointDue(v.installation())
		due, err = v.db.DueRequests(v.now, 2*maxWorkers)
		return err
	})
	if err == nil && chores {
		err = g.update(ctx, (*change).doChores)
	}
	return due, err
}

// handle takes the one step that is due for a request.
func (g *Gate) handle(ctx context.Context, id RequestID) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	var r *Request
	var open, frozen bool
	err = g.view(ctx, func(v *view) (err error) {
		if r, err = v.request(id); err == nil {
			open, frozen = v.stillOpen(r) == nil, v.installation().Freeze != nil
		}
		return err
	})
	switch {
	case err != nil || !r.dueAt(g.Now()):
		return err
	case open && r.State == Pending && r.AwaitsPreview():
		return g.firstPreview(ctx, r, frozen)
	case open && r.State == Scheduled && r.Command == "":
		return g.run(ctx, id)
	case r.State.Open() || r.State == Running:
		return g.updateRequest(ctx, id, (*change).passTime)
	}
	return g.revert(ctx, id)
}

// passTime applies the rules that need nothing but the clock.
func (c *change) passTime(r *Request) error {
	over := !c.now.Before(r.Expires)
	switch {
	case r.State == Running && over:
		c.end(r, Unknown, server, Ending{Detail: "no result was recorded in time", Overdue: true})
	case !r.State.Open():
	case over:
		c.end(r, Expired, server, Ending{})
	case c.redefined(r):
		c.void(r, whyRedefined)
	case r.Hold != nil && !c.now.Before(r.Hold.Until):
		r.Hold = nil // the caller, not this server, tries again
		c.redraw(r)
	case r.State == Pending && !r.RemindAt.IsZero() && !c.now.Before(r.RemindAt):
		r.RemindAt = time.Time{}
		c.saveRequest(r)
		c.notify(Notice{Kind: ApproversNotice, Request: r.ID, Reminder: true})
	}
	return nil
}

func (v *view) duePeople() []*Person {
	people, err := v.db.DuePeople(v.now)
	v.fail(err)
	return people
}

func (v *view) checkpointDue(site Installation) bool {
	if v.now.Sub(site.Posted.At) < checkpointEvery {
		return false
	}
	size, err := v.db.LogSize()
	v.fail(err)
	return size > site.Posted.Size
}

func (c *change) doChores() error {
	for _, p := range c.duePeople() {
		c.sumRefusals(c.person(p.ID))
	}
	if c.checkpointDue(c.site) {
		c.postCheckpoint()
	}
	return nil
}

// postCheckpoint puts a copy of the log's state out of the database's reach.
func (c *change) postCheckpoint() {
	checkpoint, err := c.signer.Seal(c.tx)
	c.fail(err)
	c.site.Posted = Posted{c.now, checkpoint.Size}
	c.saveSite()
	c.notify(Notice{Kind: CheckpointNotice, Checkpoint: string(checkpoint.Note)})
}
