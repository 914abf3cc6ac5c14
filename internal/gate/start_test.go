package gate_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// beforeTheStart lets something happen after the lookups for the next start.
func (w *world) beforeTheStart(meanwhile func()) { w.faults.Plan(gatetest.After(meanwhile)) }

// beforeTheResult lets something happen while the next command counts as running.
func (w *world) beforeTheResult(meanwhile func()) {
	w.faults.Plan(gatetest.Sound, gatetest.After(meanwhile))
}

func TestOnlyFullMembersCanDoAnything(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("delete", "1"))
	review := w.challenge(ada, id)
	for _, standing := range []directory.Status{directory.Guest, directory.Bot, directory.Deactivated, directory.Outsider} {
		w.slack.SetStatus(ada, standing)
		for _, err := range []error{
			w.tryAsk(ada, draft("solo", "1")), w.answer(ada, review), w.Deny(ctx, as(ada), id, ""), w.Cancel(ctx, as(ada), id),
			w.Freeze(ctx, as(ada), ""), errOf(w.Overview(ctx, ada)), errOf(w.Offer(ctx, ada)), errOf(w.Inbox(ctx, ada)),
		} {
			w.refused(err, gate.Forbidden)
		}
	}
}

func TestMembershipAtAnInteraction(t *testing.T) {
	w := newWorld(t)
	review := w.challenge(sue, w.submit(ray, draft("pair", "1")))
	w.slack.SetMembers("SLEADS")
	w.refused(w.answer(sue, review), gate.Forbidden)
	w.slack.SetMembers("SLEADS", sue)

	w.slack.SetOutage(gatetest.GroupsDown)
	w.refused(w.answer(sue, review), gate.Unconfirmed)
	equal(w, "a partial offer", must(w.Offer(ctx, ray)).Partial != nil, true)
	w.ok(w.approve(sam, review.Ticket.Request)) // named in the configuration itself
	for _, outage := range []gatetest.Outage{gatetest.Down, gatetest.Hanging} {
		w.slack.SetOutage(outage)
		w.refused(w.tryAsk(rae, draft("solo", "1")), gate.Unconfirmed)
	}
	w.slack.SetOutage(gatetest.Up)
	w.ok(w.answer(sue, review))
	equal(w, "the oldest answer allowed", slices.Max(w.slack.TakeMaxAges()), time.Minute)
	w.work()
	equal(w, "the oldest answer allowed at a start", slices.Max(w.slack.TakeMaxAges()), 5*time.Second)
}

func TestMembershipAtTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		want   request.State
	}{
		"approver left":         {func(w *world) { w.slack.SetMembers("SLEADS") }, request.Pending},
		"approver deactivated":  {func(w *world) { w.slack.SetStatus(sue, directory.Deactivated) }, request.Pending},
		"requester left":        {func(w *world) { w.slack.SetMembers("SOPS") }, request.Cancelled},
		"requester now a guest": {func(w *world) { w.slack.SetStatus(ray, directory.Guest) }, request.Cancelled},
		"groups emptied":        {func(w *world) { w.restart(0, func(cfg *config.Config) { cfg.Groups = nil }) }, request.Cancelled},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.submit(ray, draft("delete", "1"))
			w.ok(w.approve(sue, id))
			c.change(w)
			w.work()
			w.wantState(id, c.want)
			w.wantStarts("run", 0)
		})
	}
}

func TestAStartWaitsUntilSlackConfirms(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delete")
	w.slack.SetOutage(gatetest.Down)
	w.work()
	w.pass(time.Minute)
	w.wantState(id, request.Scheduled)
	equal(w, "entries about the hold", len(w.entries(audit.Held)), 1)
	w.slack.SetOutage(gatetest.Up)
	w.pass(5 * time.Second)
	w.wantStarts("run", 1)
}

func TestWhatHappensAfterTheLookupsStillStopsAStart(t *testing.T) {
	for name, meanwhile := range map[string]func(*world, request.ID){
		"cancel":  func(w *world, id request.ID) { w.ok(w.Cancel(ctx, as(rae), id)) },
		"freeze":  func(w *world, _ request.ID) { w.ok(w.Freeze(ctx, as(abe), "")) },
		"revoke":  func(w *world, _ request.ID) { w.ok(w.host.Revoke(ctx, sam, fingerprint(sam))) },
		"suspend": func(w *world, _ request.ID) { w.ok(w.host.Suspend(ctx, rae)) },
		"expiry":  func(w *world, _ request.ID) { w.clock.Advance(time.Hour) },
		"a long wait for the database": func(w *world, _ request.ID) {
			w.slack.SetStatus(sam, directory.Deactivated)
			w.clock.Advance(time.Minute)
		},
		"an approver who was not looked up": func(w *world, id request.ID) {
			w.ok(w.host.Suspend(ctx, sam))
			w.ok(w.approve(sue, id))
			w.slack.SetMembers("SLEADS")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.approved("delete")
			w.beforeTheStart(func() { meanwhile(w, id) })
			w.work()
			w.pass(5 * time.Second)
			w.wantStarts("run", 0)
		})
	}
}

func TestPreview(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("previewed", "4521"))
	id := prompt.Ticket.Request
	w.work()
	w.wantStarts("preview", 0)
	w.ok(w.answer(rae, prompt))
	w.refused(w.approve(sam, id), gate.Conflict)
	w.wantMail("card")
	w.work()
	w.wantMail("card", "review UADA", "review USAM", "review USUE")
	equal(w, "what approvers vouch for", payload(w.challenge(sam, id)).Preview, "preview of 4521")
	w.ok(w.approve(sam, id))
	w.work()
	w.wantStarts("preview", 2)
	w.wantStarts("run", 1)
}

func TestAPreviewThatChangesOrFailsStopsTheRequest(t *testing.T) {
	w := newWorld(t)
	long := "echo " + strings.Repeat("x", 400)
	for _, second := range []string{long + "y", long + "; exit 1"} { // both look the same on the card
		w.script("preview", long)
		id := w.approved("previewed")
		w.script("preview", second)
		w.work()
		w.wantState(id, request.Cancelled)
	}
	for _, first := range []string{"exit 1", "yes | head -n 40000"} {
		w.script("preview", first)
		id := w.submit(rae, draft("previewed", "1"))
		w.work()
		w.wantState(id, request.Cancelled)
	}
	w.wantStarts("run", 0)
}

// serve runs the real worker until stop is called.
func (w *world) serve(drain time.Duration) (stop func()) {
	serving, cancel := context.WithCancel(ctx)
	running, kill := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { w.Work(serving, running) })
	stop = func() {
		cancel()
		defer time.AfterFunc(drain, kill).Stop()
		worker.Wait()
	}
	w.t.Cleanup(stop)
	return stop
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestTwoServersAndDoubleClicksRunEachCommandOnce(t *testing.T) {
	w := newWorld(t)
	replicas := []*world{w, w.replica(0)}
	stopOne, stopOther := replicas[0].serve(time.Minute), replicas[1].serve(time.Minute)
	const requests = 5
	var clicks sync.WaitGroup
	for i := range requests {
		id := w.submit(rae, draft("grant", strconv.Itoa(i)))
		for user, prompt := range map[gate.UserID]gate.Prompt{sam: w.challenge(sam, id), sue: w.challenge(sue, id)} {
			code := w.code(user, prompt)
			for _, replica := range replicas {
				clicks.Go(func() { _ = replica.enter(user, prompt, code) }) // the log says which won
			}
		}
	}
	clicks.Wait()
	w.await("the runs", func() bool { return len(w.entries(audit.Succeeded)) == requests })
	w.clock.Advance(2 * time.Hour)
	w.await("the reverts", func() bool { return len(w.entries(audit.Reverted)) == requests })
	stopOne()
	stopOther()
	equal(w, "approvals", len(w.entries(audit.Approved)), requests)
	w.wantStarts("run", requests)
	w.wantStarts("revert", requests)
}

func TestShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		drain  time.Duration
		want   request.State
	}{
		"lets a command finish":     {"sleep 0.2", time.Hour, request.Succeeded},
		"kills one that takes long": {"exec sleep 600", 0, request.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.script("run", c.script)
			id, stop := w.approved("delete"), w.serve(c.drain)
			w.await("the start", func() bool { return len(w.journal()) > 0 })
			stop()
			w.wantState(id, c.want)
		})
	}
}

// Each of these is caught only by the last check before the start, since the
// record changes behind the gate's back.
func TestTheStartChecksTheStoredFacts(t *testing.T) {
	for name, tamper := range map[string]func(*request.Request, *gate.Person){
		"suspended":    func(_ *request.Request, p *gate.Person) { p.Suspended = true },
		"revoked":      func(_ *request.Request, p *gate.Person) { p.Devices = nil },
		"no approval":  func(r *request.Request, _ *gate.Person) { r.Approvals = nil },
		"no requester": func(r *request.Request, _ *gate.Person) { r.Proof = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r, p := w.request(w.approved("delete")), w.person(sam)
			tamper(r, p)
			w.ok(w.db.Update(ctx, func(tx gate.Tx) error { return errors.Join(tx.SaveRequest(r), tx.SavePerson(p)) }))
			must(w.Step(ctx))
			w.wantStarts("run", 0)
		})
	}
}
