package gate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func settlement(id request.ID, outcome string) policy.Draft {
	return builtin(policy.Settle, policy.RequestParam, string(id), "outcome", outcome)
}

func earlyRevert(id request.ID) policy.Draft {
	return builtin(policy.Revert, policy.RequestParam, string(id))
}

func TestAGrantIsRevertedWhenDue(t *testing.T) {
	w := newWorld(t)
	id := w.ran("grant")
	w.pass(2*time.Hour - 1)
	w.wantStarts("revert", 0)
	w.mail()
	w.pass(1)
	w.wantGrant(id, request.GrantReverted)
	equal(w, "the revert", w.journal()[1], start{"revert", id, "4521"})
	w.wantMail("card", "revert URAE")
}

func TestNothingKeepsAGrantFromBeingReverted(t *testing.T) {
	w := newWorld(t)
	id := w.ran("grant")
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.ok(w.SuspendOwn(ctx, as(rae)))
	w.slack.SetOutage(gatetest.Down)
	w.clock.Advance(100 * time.Hour) // with the server down
	w.restart(0, editOperation("grant", func(op *config.Operation) { op.Title = "Changed" }))
	w.ok(w.AdoptConfig(ctx))
	w.work()
	w.wantGrant(id, request.GrantReverted)
	w.wantStarts("revert", 1)
}

func TestEarlyRevert(t *testing.T) {
	w := newWorld(t)
	for _, user := range []gate.UserID{rae, sue} {
		id := w.ran("grant")
		w.refused(w.tryAsk(ray, earlyRevert(id)), gate.Forbidden)
		w.ask(user, earlyRevert(id))
		w.work()
		w.wantGrant(id, request.GrantActive) // it takes a code
		w.perform(user, earlyRevert(id))
		w.wantGrant(id, request.GrantReverted)
		w.refused(w.tryAsk(user, earlyRevert(id)), gate.Conflict)
	}
	w.pass(3 * time.Hour)
	w.wantStarts("revert", 2)
}

func TestOnlyAPlainFailureGrantsNothing(t *testing.T) {
	w := newWorld(t)
	w.script("run", "exit 1")
	w.ran("grant")
	w.script("run", "kill -9 $$")
	unknown := w.ran("grant")
	w.perform(abe, settlement(unknown, "failed")) // one admin's word does not call a revert off
	w.pass(2 * time.Hour)
	w.wantStarts("revert", 1)
	w.wantGrant(unknown, request.GrantReverted)
}

func TestAFailedRevertIsRaisedUntilSettled(t *testing.T) {
	w := newWorld(t)
	w.script("revert", "exit 1")
	id := w.ran("grant")
	w.refused(w.tryAsk(abe, settlement(id, "reverted")), gate.Conflict)
	w.mail()
	w.pass(2 * time.Hour)
	w.wantMail("card", "revert", "revert UABE", "revert UADA")
	w.pass(time.Hour - 1)
	w.wantMail()
	w.pass(1)
	w.wantMail("revert", "revert UABE", "revert UADA")
	equal(w, "to settle", must(w.Overview(ctx, abe)).Others[0].ID, id)
	w.perform(abe, settlement(id, "reverted"))
	w.wantGrant(id, request.GrantSettled)
	w.wantMail("card", "revert.settled")
	w.pass(5 * time.Hour)
	w.wantMail()
	w.wantStarts("revert", 1)
}

func TestAnIdempotentRevertIsRetried(t *testing.T) {
	w := newWorld(t)
	w.script("revert", "exit 1")
	id := w.ran("lend")
	w.pass(2 * time.Hour)
	w.mail()
	for i, pause := range []time.Duration{5 * time.Second, 10 * time.Second} {
		w.pass(pause - 1)
		w.wantStarts("revert", i+1)
		w.pass(1)
		w.wantStarts("revert", i+2)
	}
	w.wantMail("card") // the channel is not told of each try
	w.script("revert", "true")
	w.pass(20 * time.Second)
	w.wantGrant(id, request.GrantReverted)
}

func TestAnOverdueRevert(t *testing.T) {
	for op, want := range map[config.OperationName]request.GrantState{"grant": request.GrantStuck, "lend": request.GrantReverted} {
		t.Run(string(op), func(t *testing.T) {
			w := newWorld(t)
			id := w.ran(op)
			w.clock.Advance(2 * time.Hour)
			w.faults.Plan(gatetest.Unacknowledged)
			w.failingStep()
			w.pass(75 * time.Second)
			w.wantStarts("revert", 0)
			w.wantGrant(id, request.GrantStuck)
			w.pass(2 * time.Hour)
			w.wantGrant(id, want)
		})
	}
}

func otherRevert(cfg *config.Config) {
	editOperation("grant", func(op *config.Operation) {
		revert := *op.Revert
		revert.Command = []string{"/bin/sh", "step.sh", "revert", "staging"}
		op.Revert = &revert
	})(cfg)
}

func (w *world) tamper(id request.ID, edit func(*request.Request)) {
	r := w.request(id)
	edit(r)
	w.ok(w.db.Update(ctx, func(tx gate.Tx) error { return tx.SaveRequest(r) }))
}

func TestTheApprovedRevertRuns(t *testing.T) {
	for name, edit := range map[string]func(*config.Config){
		"changed": otherRevert,
		"gone":    editOperation("grant", func(op *config.Operation) { op.Name = "renamed" }),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.ran("grant")
			w.restart(0, edit)
			w.pass(2 * time.Hour)
			w.wantGrant(id, request.GrantReverted)
			equal(w, "the revert", w.journal()[1], start{"revert", id, "4521"})
		})
	}
}

func TestTheApprovedRevertKeepsItsVariables(t *testing.T) {
	w := newWorld(t)
	without := w.cfg.Operations
	w.restart(0, editOperation("grant", func(op *config.Operation) {
		op.Revert = new(*op.Revert)
		op.Revert.SetEnv = []config.Variable{{Name: "A", Value: "plain"}, {Name: "B", From: "PATH"}}
	}))
	w.script("revert", `test "$A $B" = "plain $PATH"`)
	id := w.ran("grant")
	w.restart(0, func(cfg *config.Config) { cfg.Operations = without })
	w.pass(2 * time.Hour)
	w.wantGrant(id, request.GrantReverted)
}

func TestARevertThatCannotBeAuthenticatedIsStuckUntilAnAdminRetriesIt(t *testing.T) {
	for name, edit := range map[string]func(r, other *request.Request){
		"made by the first release": func(r, _ *request.Request) { r.Grant.Revert = nil },
		"altered":                   func(r, _ *request.Request) { r.Grant.Revert[20] ^= 1 },
		"another request's":         func(r, other *request.Request) { r.Grant.Revert = other.Grant.Revert },
		"with other values":         func(r, _ *request.Request) { r.Params["id"] = "1" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id, other := w.ran("grant"), w.ran("grant")
			w.tamper(id, func(r *request.Request) { edit(r, w.request(other)) })
			w.restart(0, otherRevert)
			w.pass(2 * time.Hour)
			w.wantGrant(id, request.GrantStuck)
			w.wantStarts("revert", 1)

			w.refused(w.tryAsk(rae, earlyRevert(id)), gate.Forbidden)
			w.refused(w.tryAsk(sam, earlyRevert(id)), gate.Forbidden)
			w.perform(abe, earlyRevert(id))
			w.wantGrant(id, request.GrantReverted)
			equal(w, "the retry", w.journal()[3], start{"revert", id, "staging"})
		})
	}
}

func TestNoAdminSettlesForTheirOwnBenefit(t *testing.T) {
	w := newWorld(t)
	w.script("revert", "exit 1")
	id := w.submit(ada, draft("grant", "U0OTHER,"+string(abe)))
	w.ok(w.approve(sam, id))
	w.work()
	w.pass(2 * time.Hour)
	w.restart(0, otherRevert)
	for _, admin := range []gate.UserID{ada, abe} {
		w.refused(w.tryAsk(admin, settlement(id, "reverted")), gate.Forbidden)
		w.refused(w.tryAsk(admin, earlyRevert(id)), gate.Forbidden)
	}
	w.mail()
	w.refused(w.host.Settle(ctx, id, "running", "by hand"), gate.Invalid)
	w.ok(w.host.Settle(ctx, id, "reverted", "by hand"))
	equal(w, "the settler", w.request(id).Grant.Settler, "host:root")
	w.wantMail("card", "revert.settled")
}

func TestARevertThatOvertookItsRunDoesNotCount(t *testing.T) {
	for op, want := range map[config.OperationName]request.GrantState{"grant": request.GrantStuck, "lend": request.GrantReverted} {
		t.Run(string(op), func(t *testing.T) {
			w := newWorld(t)
			id := w.approved(op)
			w.beforeTheResult(func() { w.replica(3 * time.Hour).work() })
			w.work()
			w.wantState(id, request.Succeeded)
			w.wantGrant(id, request.GrantStuck)
			w.pass(time.Minute)
			w.wantGrant(id, want)
		})
	}
}

func TestSettlingAnUnknownOutcome(t *testing.T) {
	w := newWorld(t)
	w.script("run", "kill -9 $$")
	id := w.ran("delete")
	w.refused(w.tryAsk(rae, settlement(id, "failed")), gate.Forbidden)
	silent := settlement(id, "failed")
	silent.Reason = ""
	w.refused(w.tryAsk(abe, silent), gate.Invalid)
	second := w.ask(ada, settlement(id, "succeeded"))
	w.perform(abe, settlement(id, "failed"))
	w.ok(w.answer(ada, second))
	w.work()
	w.wantState(second.Ticket.Request, request.Cancelled)
	w.wantState(id, request.Failed)
	settled := w.entries(audit.Settled)[0]
	equal(w, "the entry", fmt.Sprintln(settled.Request, settled.Actor, settled.Note), string(id)+" UABE checked by hand\n")
	w.wantStarts("run", 1)
	w.ask(rae, draft("delete", "4521")) // no cooldown after a failure
}

func TestAnIDCopiedFromSlackNamesItsRequest(t *testing.T) {
	w := newWorld(t)
	id := w.ran("grant")
	w.perform(rae, earlyRevert("`"+id+"`"))
	w.wantGrant(id, request.GrantReverted)
}
