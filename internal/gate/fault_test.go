package gate_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/screening"
)

// snapshot returns all that is stored about people, requests and the site.
func (w *world) snapshot() string {
	return read(w, func(db gate.Reader) (string, error) {
		data, err := json.Marshal([]any{
			must(db.Installation()), must(db.People()), must(db.LiveRequests("")), must(db.Tokens()), must(db.Inbox()),
			must(db.LogSize()), w.outbox(), len(w.journal()),
		})
		return string(data), err
	})
}

// failingStep does one round of work, which a planned fault must break.
func (w *world) failingStep() {
	w.t.Helper()
	w.failsWith(errOf(w.Step(ctx)), gatetest.ErrInjected)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	for name, fault := range map[string]gatetest.Fault{"audit": gatetest.NoAudit, "outbox": gatetest.NoOutbox, "commit": gatetest.Lost} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			twice := func(act func() error) {
				t.Helper()
				before := w.snapshot()
				w.faults.Plan(fault)
				w.failsWith(act(), gatetest.ErrInjected)
				equal(w, "the state", w.snapshot(), before)
				w.ok(act())
			}
			step := func() error { return errOf(w.Step(ctx)) }
			prompt, other := w.ask(rae, draft("grant", "1")), w.submit(ray, draft("pair", "2"))
			twice(func() error { return w.answer(rae, prompt) })
			review := w.challenge(sam, prompt.Ticket.Request)
			twice(func() error { return w.answer(sam, review) })
			twice(step)
			twice(func() error { return w.Deny(ctx, as(sam), other, "") })
			w.clock.Advance(2 * time.Hour)
			twice(step)
			twice(func() error { return w.Freeze(ctx, as(abe), "") })
			twice(func() error { return w.host.Unfreeze(ctx) })
			twice(func() error { return errOf(w.SetPolicy(ctx, as(rae), screening.DefaultPolicy(), screening.Policy{})) })
			twice(func() error {
				return errOf(w.host.CreateToken(ctx, "ci", []config.OperationName{"solo"}, []gate.UserID{rae}, 0))
			})
			twice(func() error { return w.host.Enroll(ctx, rae, publicKey("spare")) })
			twice(func() error { return w.RevokeOwn(ctx, as(rae), fingerprint(rae)) })
			twice(func() error { return w.SuspendOwn(ctx, as(rae)) })
			w.wantStarts("run", 1)
			w.wantStarts("revert", 1)
		})
	}
}

func TestAGuessThatCannotBeChargedLearnsNothing(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("solo", "1"))
	w.faults.Plan(gatetest.Lost, gatetest.Lost)
	equal(w, "replies to a wrong and a right code", fmt.Sprint(w.guess(rae, prompt)), fmt.Sprint(w.answer(rae, prompt)))
}

func TestAnUncertainCommitStartsNothingEver(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delete")
	w.faults.Plan(gatetest.Unacknowledged)
	w.failingStep()
	w.restart(0)
	w.mail()
	w.pass(75*time.Second - 1) // the timeout, and the time to report
	w.wantState(id, request.Running)
	w.pass(1)
	w.wantState(id, request.Unknown)
	w.wantMail("card", "outcome", "outcome UABE", "outcome UADA", "outcome URAE")
	w.pass(1000 * time.Hour)
	w.wantStarts("run", 0)
}

func TestAResultOutlastsFailedWrites(t *testing.T) {
	w := newWorld(t)
	id := w.approved("grant")
	flaky := []gatetest.Fault{gatetest.Sound, gatetest.Lost, gatetest.NoAudit, gatetest.Unacknowledged}
	w.faults.Plan(flaky...)
	w.work()
	w.faults.Plan(flaky...)
	w.pass(2 * time.Hour)
	w.wantState(id, request.Succeeded)
	w.wantGrant(id, request.GrantReverted)
	equal(w, "results recorded", len(w.entries(audit.Succeeded, audit.Reverted)), 2)
	equal(w, "commands started", len(w.journal()), 2)
}

func TestTheSlowerServerStartsNothing(t *testing.T) {
	w := newWorld(t)
	other := w.replica(0)
	w.approved("grant")
	w.beforeTheStart(func() { other.work() })
	w.work()
	w.beforeTheStart(func() { other.work() })
	w.pass(2 * time.Hour)
	w.wantStarts("run", 1)
	w.wantStarts("revert", 1)
}

func TestALateResultStillCounts(t *testing.T) {
	w := newWorld(t)
	id, ahead := w.approved("delete"), w.replica(10*time.Minute)
	w.beforeTheResult(func() {
		ahead.work()
		w.wantState(id, request.Unknown)
	})
	w.work()
	w.wantState(id, request.Succeeded)
	w.wantStarts("run", 1)
}
