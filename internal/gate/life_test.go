package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

func TestLifeOfARequest(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("DELETE", " 4521 "))
	id := prompt.Ticket.Request
	w.work()
	w.wantMail() // a Slack account alone puts nothing before anybody
	w.refused(w.approve(sam, id), gate.NotFound)

	w.ok(w.answer(rae, prompt))
	w.work()
	w.wantMail("card", "review UADA", "review USAM", "review USUE")
	w.wantStarts("run", 0)

	review := w.challenge(sam, id)
	shown := payload(review)
	equal(w, "the payload", fmt.Sprintln(shown.Site, shown.Role, shown.User, shown.Requester, shown.Operation, shown.Params, shown.Reason),
		"sample approve USAM URAE delete map[id:4521] ticket 88\n")
	w.ok(w.answer(sam, review))
	w.work()
	w.wantState(id, request.Succeeded)
	equal(w, "the journal", fmt.Sprint(w.journal()), fmt.Sprint([]start{{"run", id, "4521"}}))
	w.wantMail("card", "outcome URAE")

	var story []string
	for _, e := range w.entries() {
		if e.Request == string(id) {
			story = append(story, strings.TrimSpace(fmt.Sprint(e.Event, " ", e.Actor, " ", e.Group)))
		}
	}
	equal(w, "the log", strings.Join(story, ", "), "request.created URAE ops, refusal USAM, request.verified URAE ops, "+
		"request.approved USAM supervisors, request.scheduled server, request.started server, request.succeeded server")
	approval := w.entries(audit.Approved)[0]
	equal(w, "the approver's device", approval.Device, verify.Fingerprint(fingerprint(sam)))
	equal(w, "the approver's name", approval.Name, "Sample USAM")
}

func TestApproversAreDistinctAndNeverTheRequester(t *testing.T) {
	w := newWorld(t)
	id := w.submit(ada, draft("pair", "1"))
	for _, user := range []gate.UserID{ada, abe, rae, bystander} {
		w.refused(w.approve(user, id), gate.Forbidden)
	}
	w.ok(w.host.Enroll(ctx, sam, publicKey("spare")))
	w.ok(w.approve(sam, id))
	w.refused(w.approve(sam, id), gate.Conflict)
	w.work()
	w.wantState(id, request.Pending)
	w.ok(w.approve(sue, id))
	w.work()
	w.wantStarts("run", 1)
}

func TestDenyAndCancel(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("delete", "1"))
	w.mail()
	w.refused(errOf(w.BeginDenial(ctx, as(bystander), id)), gate.Forbidden)
	w.refused(w.Deny(ctx, as(bystander), id, ""), gate.Forbidden)
	w.refused(w.Deny(ctx, as(rae), id, ""), gate.Forbidden)
	w.refused(w.Cancel(ctx, as(sam), id), gate.Forbidden)
	review := w.challenge(sue, id)
	w.ok(errOf(w.BeginDenial(ctx, as(sam), id)))
	w.ok(w.Deny(ctx, as(sam), id, "wrong account"))
	w.refused(w.answer(sue, review), gate.Conflict)
	equal(w, "the note", w.entries(audit.Denied)[0].Note, "wrong account")
	w.wantMail("card", "outcome URAE")

	for _, user := range []gate.UserID{rae, abe} {
		id := w.approved("delete")
		w.ok(w.Cancel(ctx, as(user), id))
		w.work()
		w.wantState(id, request.Cancelled)
	}
	w.wantStarts("run", 0)
}

func TestVetoWindow(t *testing.T) {
	w := newWorld(t)
	kept, vetoed := w.approved("delayed"), w.approved("delayed")
	w.pass(10*time.Minute - 1)
	w.wantStarts("run", 0)
	w.ok(w.Deny(ctx, as(sue), vetoed, ""))
	w.restart(0)
	w.pass(1)
	w.wantState(kept, request.Succeeded)
	w.wantStarts("run", 1)
	w.refused(w.Cancel(ctx, as(rae), kept), gate.Conflict)
}

func TestOneReminderThenExpiry(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("pair", "1"))
	w.ok(w.approve(sam, id))
	w.mail()
	w.pass(45*time.Minute - 1)
	w.wantMail()
	w.pass(1)
	w.wantMail("reminder UADA", "reminder USUE")
	review := w.challenge(sue, id)
	w.pass(14 * time.Minute)
	review = w.challenge(sue, review.Ticket.Request)
	equal(w, "the last challenge's end", review.Expires, noon.Add(time.Hour))
	w.pass(time.Minute - 1)
	w.wantMail()
	w.wantState(id, request.Pending)

	w.clock.Advance(1)
	w.refused(w.answer(sue, review), gate.Conflict) // before the worker has noticed
	w.work()
	w.wantState(id, request.Expired)
	w.wantMail("card", "outcome URAE")
}

func TestAnApprovalDoesNotWaitOutALongOutage(t *testing.T) {
	w := newWorld(t)
	unverified, id := w.ask(ray, draft("solo", "1")).Ticket.Request, w.approved("delete")
	w.pass(time.Hour)
	w.wantState(id, request.Expired)
	w.wantState(unverified, request.Expired)
	w.wantStarts("run", 0)
}

func TestAChangedDefinitionVoidsRequests(t *testing.T) {
	otherCommand := editOperation("delayed", func(op *config.Operation) { op.Run.Command = []string{"/bin/sh", "step.sh", "run", "all"} })
	for name, edit := range map[string]func(*config.Config){
		"command":   otherCommand,
		"approvals": editOperation("delayed", func(op *config.Operation) { op.Approvals = 0 }),
		"removed":   editOperation("delayed", func(op *config.Operation) { op.Name = "renamed" }),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			scheduled, pending, other := w.approved("delayed"), w.submit(ray, draft("delayed", "1")), w.submit(ray, draft("pair", "1"))
			w.ok(w.AdoptConfig(ctx))
			w.restart(0, edit)
			w.refused(w.approve(sam, pending), gate.Conflict)
			w.pass(10 * time.Minute)
			w.wantState(scheduled, request.Cancelled)
			w.ok(w.AdoptConfig(ctx))
			w.ok(w.AdoptConfig(ctx))
			w.wantState(pending, request.Cancelled)
			w.wantState(other, request.Pending)
			w.wantStarts("run", 0)
			equal(w, "recorded configurations", len(w.entries(audit.ConfigChanged)), 2)
		})
	}
}

func TestOutcomes(t *testing.T) {
	w := newWorld(t, editOperation("pair", func(op *config.Operation) { op.Approvals, op.Run.Timeout = 1, time.Second }))
	w.script("run", "exit 3")
	w.wantState(w.ran("delete"), request.Failed)
	w.script("run", "exec sleep 600")
	id := w.approved("pair")
	w.mail()
	w.work()
	w.wantState(id, request.Unknown)
	w.wantMail("card", "outcome", "outcome UABE", "outcome UADA", "outcome URAE")
}

func TestOutputGoesToTheRequesterAlone(t *testing.T) {
	w := newWorld(t)
	id := w.ran("delete")
	outputFor := func(user gate.UserID) string {
		shown := must(w.Show(ctx, user, id)).Output
		sent, err := w.Subject(ctx, outbox.Message{Kind: outbox.Outcome, Request: id, To: user})
		w.ok(err)
		equal(w, "the output sent", string(sent.Output.Text), string(shown.Text))
		return string(shown.Text)
	}
	equal(w, "the requester's", outputFor(rae), "run of 4521\n")
	equal(w, "an approver's", outputFor(sam), "")
	equal(w, "an admin's", outputFor(abe), "")
	w.refused(errOf(w.Show(ctx, bystander, id)), gate.NotFound)
	w.ok(w.SuspendOwn(ctx, as(rae)))
	equal(w, "a suspended requester's", outputFor(rae), "")
}

func TestWhatAPersonSees(t *testing.T) {
	w := newWorld(t)
	granted, pending := w.ran("grant"), w.submit(ada, draft("pair", "1"))
	w.ask(ray, draft("pair", "2"))
	for user, want := range map[gate.UserID]string{
		rae: "7 offered, 1 own, 0 to approve, 1 grants", sam: "0 offered, 0 own, 1 to approve, 1 grants",
		ada: "7 offered, 1 own, 0 to approve, 1 grants", bystander: "0 offered, 0 own, 0 to approve, 0 grants",
	} {
		o := must(w.Overview(ctx, user))
		wanted, grants := 0, 0
		for _, v := range slices.Concat(o.Requests, o.Others) {
			if v.Status.Part == request.Wanted {
				wanted++
			} else if v.Status.Access == request.InForce {
				grants++
			}
		}
		equal(w, string(user), fmt.Sprintf("%d offered, %d own, %d to approve, %d grants", len(o.Operations), len(o.Requests), wanted, grants), want)
	}
	equal(w, "to approve", must(w.Show(ctx, sue, pending)).Status.Part, request.Wanted)
	equal(w, "own request", must(w.Affairs(ctx, rae)).Requests[0].ID, granted)
	equal(w, "devices", len(must(w.Devices(ctx, abe, rae)).Devices), 1)
	w.refused(errOf(w.Devices(ctx, sam, rae)), gate.Forbidden)
}
