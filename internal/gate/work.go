package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// maxCommands bounds the runs and previews under way, and separately the
// reverts. A task that starts no command needs no slot.
const maxCommands = 64

// Work does whatever falls due until ctx ends, and then waits for the commands
// under way, which are killed when running ends. Any number of replicas may work.
func (g *Gate) Work(ctx, running context.Context) {
	var workers sync.WaitGroup
	var busy sync.Map // each request is in at most one goroutine of this process
	workers.Go(func() { g.followChores(ctx) })
	workers.Go(func() { g.enforceRetention(ctx) })
	workers.Go(func() { g.followMembers(ctx) })
	workers.Go(func() { g.stayReachable(ctx) })
	for _, l := range g.policy.LookUps(g.policy.AllGroups()...) {
		if !l.PerRequest() {
			workers.Go(func() { g.followLookUp(ctx, l) })
		}
	}
	workers.Go(func() { g.watchLeavers(ctx) })
	for ; ctx.Err() == nil; g.work.wait(ctx) {
		due, err := g.findWork(ctx)
		if err != nil && KindOf(err) == "" && ctx.Err() == nil {
			g.opt.Log.Error("cannot look for due work", "error", err)
		}
		for _, id := range due {
			if _, taken := busy.LoadOrStore(id, true); taken {
				continue
			}
			workers.Go(func() {
				err := g.handle(ctx, running, id)
				busy.Delete(id)
				if err == nil {
					g.work.wake() // its next step may be due
				} else if KindOf(err) == "" && !errors.Is(err, context.Canceled) { // a refusal means that somebody else got there first
					g.opt.Log.Error("cannot move a request on", "request", id, "error", err)
				}
			})
		}
	}
	workers.Wait()
}

// findWork returns the requests that are due.
func (g *Gate) findWork(ctx context.Context) ([]request.ID, error) {
	return fetch(ctx, g, func(tx *readTx) ([]request.ID, error) {
		if err := tx.mayDecide(); err != nil {
			return nil, err
		}
		return tx.db.DueRequests(tx.now)
	})
}

// handle does the one task that is due for a request. When the context named waiting ends,
// it stops waiting for a free slot; a command that has begun goes on until ctx ends.
func (g *Gate) handle(waiting, ctx context.Context, id request.ID) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	r, err := g.load(ctx, id)
	if err != nil {
		return err
	}
	within := func(slots *semaphore.Weighted, step func(context.Context, request.ID) error) error {
		if err := slots.Acquire(waiting, 1); err != nil {
			return err
		}
		defer slots.Release(1)
		return step(ctx, id)
	}
	task := r.Next(g.Now(), g.policy.Redefined(r))
	// The quick tasks take one transaction, in which another replica may turn out to have been first.
	quick := func(do func(*writeTx, *request.Request)) error {
		return g.writeRequest(ctx, id, func(tx *writeTx, r *request.Request) error {
			if tx.next(r) == task {
				do(tx, r)
			}
			return nil
		})
	}
	switch task {
	case request.NoTask:
	case request.AlertOverdue:
		return quick((*writeTx).alertOverdueReview)
	case request.DiscardSecret:
		return quick((*writeTx).discardSecret)
	case request.Expire:
		return quick((*writeTx).expire)
	case request.Void:
		return quick((*writeTx).voidRedefined)
	case request.Release:
		return quick(func(tx *writeTx, r *request.Request) {
			tx.release(r.Hold.Cause, r)
			tx.recheckHolds(r)
		})
	case request.Remind:
		return quick((*writeTx).remind)
	case request.GiveUp:
		return quick((*writeTx).giveUp)
	case request.CheckObjections:
		return g.checkObjections(ctx, r)
	case request.FindApprovers:
		return within(g.runs, func(context.Context, request.ID) error { return g.findApprovers(waiting, r) })
	case request.CallAgain:
		return quick(func(tx *writeTx, r *request.Request) {
			r.Calls.Again = time.Time{}
			tx.saveRequest(r)
			tx.callAgain([]*request.Request{r})
		})
	case request.RunPreview:
		return within(g.runs, g.firstPreview)
	case request.TryStart:
		if policy.IsBuiltin(r.Operation) {
			return g.run(ctx, id)
		}
		return within(g.runs, g.run)
	case request.TendGrant:
		return within(g.reverts, g.revert)
	}
	return nil
}

func (tx *readTx) next(r *request.Request) request.Task {
	return r.Next(tx.now, tx.policy.Redefined(r))
}
