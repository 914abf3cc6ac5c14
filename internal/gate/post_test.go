package gate_test

import (
	"context"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func public(cfg *config.Config) {
	cfg.PublicURL, cfg.ResponderURL = "https://example.com", "https://example.com/respond"
}

func (w *world) link(user gate.UserID, id request.ID) string {
	return path.Base(w.ApprovalLink(w.request(id), user))
}

// follow returns the challenge that a link shows, if any.
func (w *world) follow(link string) gate.Prompt {
	return gate.Prompt{Challenge: must(w.OpenLink(ctx, link)).Challenge}
}

func (w *world) post(device gate.UserID, p gate.Prompt) error {
	return errOf(w.PostAnswer(ctx, w.long(device, p)))
}

// withoutWrites fails the test if fn takes the writers' lock.
func (w *world) withoutWrites(fn func()) {
	w.faults.Plan(func(context.Context, gate.Store, func(gate.Tx) error) error {
		w.t.Error("something was written")
		return gatetest.ErrInjected
	})
	fn()
	w.faults.Plan()
}

func TestAPostedAnswerCountsOnce(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	long := w.long(sam, w.follow(w.link(sam, id)))
	w.faults.Plan(gatetest.After(func() { must(w.replica(0).PostAnswer(ctx, long)) }))
	equal(w, "the state", must(w.PostAnswer(ctx, long)).State, request.Pending)
	equal(w, "the link after approving", w.follow(w.link(sam, id)).Challenge, "")
	w.ok(w.post(sue, w.follow(w.link(sue, id))))
	w.work()
	w.withoutWrites(func() { equal(w, "the state", must(w.PostAnswer(ctx, long)).State, request.Succeeded) })
	equal(w, "approvals", len(w.entries(audit.Approved)), 2)
	equal(w, "runs", len(w.journal()), 1)
}

func TestALinkSpoilsNoAnswer(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	link, dialog := w.link(sam, id), w.challenge(sue, id)
	page := w.follow(link)
	w.clock.Advance(4 * time.Minute)
	w.withoutWrites(func() { equal(w, "opened again", w.follow(link).Challenge, page.Challenge) })
	w.ok(w.enter(sam, w.challenge(sam, id), w.code(sam, page)))
	equal(w, "opened beside a dialog", w.follow(w.link(sue, id)).Challenge, dialog.Challenge)
	w.clock.Advance(time.Minute)
	w.refused(w.post(sue, dialog), gate.StaleChallenge)
	w.ok(w.post(sue, w.follow(w.link(sue, id))))
}

func TestALinkIsForOnePersonAndRequest(t *testing.T) {
	w := newWorld(t, public)
	id, other := w.submit(rae, draft("pair", "1")), w.submit(rae, draft("pair", "2"))
	link := w.link(sam, id)
	w.ok(w.host.Suspend(ctx, sue))
	entries := len(w.entries())
	for _, forged := range []string{"", link[:len(link)-1], strings.Replace(link, string(sam), string(ada), 1), strings.Replace(link, string(id), string(other), 1)} {
		w.refused(errOf(w.OpenLink(ctx, forged)), gate.NotFound)
	}
	w.withoutWrites(func() {
		for _, user := range []gate.UserID{rae, bystander, sue} {
			equal(w, "the challenge of "+string(user), w.follow(w.link(user, id)).Challenge, "")
		}
	})
	equal(w, "entries", len(w.entries()), entries)
	w.ok(w.Cancel(ctx, as(rae), id))
	visit := must(w.OpenLink(ctx, link))
	equal(w, "a dead link", string(visit.State)+visit.Challenge, "cancelled")
}

func TestOnlyApprovalsOfConfiguredOperationsCanBePosted(t *testing.T) {
	w := newWorld(t, public)
	own, enrol := w.ask(rae, draft("solo", "1")), w.ask(sam, enrolment("spare"))
	w.refused(w.post(rae, own), gate.Unproven)
	w.refused(w.post("spare", enrol), gate.Unproven)
	id := enrol.Ticket.Request
	w.ok(w.enter(sam, enrol, w.code("spare", enrol)))
	w.refused(w.post(sam, w.challenge(sam, id)), gate.Unproven)
	w.refused(w.post(ada, must(w.Challenge(ctx, as(ada), id, fingerprint("spare")))), gate.Unproven)
	equal(w, "an enrolment's link", w.ApprovalLink(w.request(id), ada), "")
	w.wantState(id, request.Pending)
}

func TestAFloodOfWrongAnswersLocksNobodyOut(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	entries, replicas := len(w.entries()), []*world{w, w.replica(0)}
	flood := func(p gate.Prompt, n int) {
		for i := range n {
			w.refused(replicas[i%2].post("thief", p), gate.Unproven)
		}
	}
	page := w.follow(w.link(sam, id))
	flood(page, 10)
	w.withoutWrites(func() {
		flood(page, 4)
		w.refused(w.post(sam, page), gate.Unproven)
	})
	page, dialog := w.follow(w.link(sam, id)), w.challenge(sue, id)
	flood(page, 9)
	flood(dialog, 10)
	w.refused(w.post(sue, dialog), gate.Unproven)
	equal(w, "the link to a flooded dialog", w.follow(w.link(sue, id)).Challenge, "")
	equal(w, "entries", len(w.entries()), entries)
	equal(w, "tries charged", w.person(sam).Attempts.Wrong+w.person(sue).Attempts.Wrong, 0)
	w.ok(w.post(sam, page))
	w.ok(w.answer(sue, dialog))
}

func TestOnlyAProvedCallerHearsTheReason(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	for _, c := range []struct {
		user  gate.UserID
		upset func()
		want  gate.RefusalKind
	}{
		{ada, func() { w.lockOut(ada, w.ask(ada, draft("solo", "1"))) }, gate.Locked},
		{sam, func() { w.ok(w.host.Suspend(ctx, sam)) }, gate.Forbidden},
		{sue, func() { w.slack.SetMembers("SLEADS"); w.clock.Advance(2 * time.Minute) }, gate.Forbidden},
	} {
		page := w.follow(w.link(c.user, id))
		c.upset()
		w.refused(w.post("thief", page), gate.Unproven)
		w.refused(w.post(c.user, page), c.want)
	}
	equal(w, "approvals", len(w.request(id).Approvals), 0)
}
