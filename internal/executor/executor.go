// Package executor runs an operation's commands away from the server, and
// believes only signatures. What may start is for package signed to say; this
// one makes sure that it starts once, and that grants end.
package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/signed"
)

// A refusal is an error that the server is told, with a 403.
type refusal struct{ error }

// errWaited means that a request must be checked again. While it waited for its
// turn, its window may have closed, or a signature or key may have expired.
var errWaited = errors.New("the request had to wait")

type executor struct {
	// A reload replaces these two.
	cfg     atomic.Pointer[config.Executor]
	webhook atomic.Pointer[standardwebhooks.Webhook]

	db  ledger
	log *slog.Logger
	now func() time.Time
	// commands ends only after a shutdown's drain: a caller that hangs up stops nothing.
	commands context.Context

	webhooks chan struct{} // holds a value for each that is being acted on
	starting sync.Mutex    // held from checking a cooldown until the new run is recorded
	turns    sync.Map      // a *sync.Mutex for each grant that can be superseded, and each other request
	previews sync.Map      // a *rate.Limiter for each requester

	reverts   sync.WaitGroup // the reverts that startDueReverts has started
	reverting sync.Map       // the ids of their requests, until they end
}

func newExecutor(commands context.Context, cfg *config.Executor, db ledger, log *slog.Logger, now func() time.Time) *executor {
	e := &executor{db: db, log: log, now: now, commands: commands, webhooks: make(chan struct{}, maxWebhooks)}
	e.cfg.Store(cfg)
	return e
}

// turn returns the lock that a request's run and revert hold. Grants that can supersede
// each other share one, so that none of their commands overlap.
func (e *executor) turn(r *record) *sync.Mutex {
	turn, _ := e.turns.LoadOrStore(cmp.Or(string(r.SameGrant), r.ID), new(sync.Mutex))
	return turn.(*sync.Mutex)
}

func (e *executor) takeTurn(r *record) (release func()) {
	e.turn(r).Lock()
	return e.turn(r).Unlock
}

// receive acts on a webhook's body.
func (e *executor) receive(ctx context.Context, claim runner.Body, body []byte) (runner.Result, error) {
	select {
	case e.webhooks <- struct{}{}:
		defer func() { <-e.webhooks }()
	default:
		return runner.Result{}, errors.New("too many webhooks are under way")
	}
	for {
		if result, err := e.act(ctx, claim, body); !errors.Is(err, errWaited) {
			return result, err
		}
	}
}

// act answers a webhook from the record if there is one, and otherwise checks its signatures.
func (e *executor) act(ctx context.Context, claim runner.Body, body []byte) (runner.Result, error) {
	r, err := e.db.find(claim.Request)
	if err != nil {
		return runner.Result{}, err
	}
	// A repeat is answered from the record, whatever has become of its signatures.
	if r != nil {
		claim.Approvers = r.Approvers // the record leaves out those who filled no seat
		if err := claim.Describes(e.job(r, claim.Phase, config.Step{})); err != nil {
			return runner.Result{}, refusal{err}
		}
	}
	switch {
	case claim.Phase == runner.PreviewPhase && r != nil:
		return runner.Result{}, refusal{errors.New("that request has been started or refused, and has no more previews")}
	case claim.Phase == runner.PreviewPhase:
		return e.preview(ctx, body)
	case claim.Phase == runner.RevertPhase && r == nil:
		return runner.Result{}, refusal{errors.New("that request did not run here")}
	case claim.Phase == runner.RevertPhase:
		return e.revert(r)
	case r != nil:
		return r.answer()
	}
	cfg := e.cfg.Load()
	req, err := signed.Check(ctx, cfg, body, e.now())
	var obstacle error
	if notNow, ok := errors.AsType[*signed.NotNowError](err); ok {
		req, obstacle = notNow.Request, notNow
	} else if err != nil {
		return runner.Result{}, refusal{err}
	}
	if req.Expired.Before(e.db.created) {
		return runner.Result{}, refusal{errors.New("it was signed before this executor's database was made, so it may have run already; ask again")}
	}
	return e.run(ctx, req, cfg.Operations[req.Operation].Operation, obstacle)
}

// run acts on a request that enough people have signed, unless an earlier webhook has. If
// there is an obstacle, it records a refusal, so that the request cannot run once that has passed.
func (e *executor) run(ctx context.Context, req signed.Request, op config.Operation, obstacle error) (runner.Result, error) {
	asked := request.Request{ID: request.ID(req.ID), Terms: request.Terms{Requester: config.UserID(req.Requester), Params: req.Params}}
	r := &record{Request: req, Approved: op, SameGrant: asked.SameGrant(&op)}
	if !e.turn(r).TryLock() {
		e.log.Info("waiting for an earlier command", "request", r.ID)
		e.takeTurn(r)()
		return runner.Result{}, cmp.Or(ctx.Err(), errWaited)
	}
	defer e.turn(r).Unlock()
	if earlier, err := e.db.find(r.ID); err != nil {
		return runner.Result{}, err
	} else if earlier != nil {
		return earlier.answer()
	}
	if ctx.Err() != nil { // the server has stopped waiting
		return runner.Result{}, ctx.Err()
	}
	if err := e.begin(r, obstacle); err != nil {
		return runner.Result{}, err
	}
	if r.Run.Refused {
		return r.answer()
	}
	r.Run = e.perform(r, runner.RunPhase, op.Run)
	aftermath := request.AfterRun(request.GrantActive, r.Run.Status.State(), request.Server)
	if aftermath == request.GrantNeverMade {
		r.Due = time.Time{}
	}
	changed := []*record{r}
	var err error
	if aftermath == request.GrantMade && r.SameGrant != "" {
		var earlier []*record
		earlier, err = e.db.sameGrants(r)
		earlier = slices.DeleteFunc(earlier, func(old *record) bool { return old.mayStillRun(e.now()) })
		for _, old := range earlier {
			old.Due, old.Revert = time.Time{}, &attempt{Result: runner.Result{Status: runner.Succeeded, Summary: runner.SupersededPrefix + r.ID}}
		}
		changed = append(changed, earlier...)
	}
	e.logUnrecorded(r, errors.Join(err, e.db.update(changed...)))
	return r.Run.Result, nil
}

// begin records the request, as started or as refused. Only its nil error allows the command to start.
func (e *executor) begin(r *record, obstacle error) error {
	e.starting.Lock()
	defer e.starting.Unlock()
	last, err := e.db.lastLike(r)
	if err != nil {
		return err
	}
	now := e.now()
	if last != nil && r.Approved.Cooldown > 0 && last.Run.Status != runner.Failed && now.Before(last.Run.Ended.Add(r.Approved.Cooldown)) {
		obstacle = fmt.Errorf("the cooldown of %s has not passed", last.ID)
	}
	if obstacle != nil {
		r.Run = attempt{Result: runner.Result{Status: runner.Failed, Summary: obstacle.Error(), Refused: true}, Ended: now}
	} else if r.Run = underWay(r.Approved.Run, now); r.Approved.Revert != nil {
		r.Due = now.Add(r.Grant)
	}
	return e.db.insert(r)
}

func (e *executor) perform(r *record, phase runner.Phase, step config.Step) attempt {
	log := e.log.With("request", r.ID, "operation", r.Operation, "phase", phase)
	log.Info("starting", "requester", r.Requester, "approvers", r.Approvers)
	result := runner.Run(e.commands, e.job(r, phase, step))
	if result.Status == runner.Succeeded {
		log.Info("succeeded")
	} else {
		log.Error("did not succeed", "status", result.Status, "summary", result.Summary)
	}
	return attempt{Result: result, Ended: e.now()}
}

// logUnrecorded only logs a failure to record a result, since the server must
// still hear how the command ended.
func (e *executor) logUnrecorded(r *record, err error) {
	if err != nil {
		e.log.Error("cannot record a result", "request", r.ID, "error", err)
	}
}

func (e *executor) job(r *record, phase runner.Phase, step config.Step) runner.Job {
	cfg := e.cfg.Load()
	return runner.Job{
		Phase: phase, Step: step, Dir: cfg.Dir, Site: cfg.Site, Request: r.ID, Operation: &r.Approved,
		Params: r.Params, Texts: r.Texts, Reason: r.Reason, Requester: r.Requester, Approvers: r.Approvers,
	}
}
