package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func (w *world) status(user gate.UserID, id request.ID) request.Status {
	return must(w.Show(ctx, user, id)).Status
}

func TestOpeningDenyHoldsTheStartForABoundedTime(t *testing.T) {
	w := newWorld(t)
	id, dropped := w.approved("delayed"), w.approved("delayed")
	w.pass(10*time.Minute - time.Second)
	w.refused(errOf(w.BeginDenial(ctx, as(bystander), id)), gate.Forbidden)
	must(w.BeginDenial(ctx, as(sue), id))
	must(w.BeginDenial(ctx, as(sue), dropped))
	end := w.Now().Add(2 * time.Minute)
	w.pass(time.Minute)
	equal(w, "the hold", w.status(rae, id).Cause, request.Denying)

	w.ok(w.DropDenial(ctx, sam, dropped)) // who has no pause to end
	w.work()
	w.wantStarts("run", 0)
	w.ok(w.DropDenial(ctx, sue, dropped))
	w.work()
	w.wantState(dropped, request.Succeeded)

	must(w.BeginDenial(ctx, as(sam), id))
	equal(w, "the end, after another has opened it", w.status(rae, id).Until, end)
	w.pass(time.Minute)
	w.wantState(id, request.Succeeded)
}

func TestADenialsLongNoteIsCut(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("pair", "1"))
	w.ok(w.Deny(ctx, as(sam), id, strings.Repeat("é", 600)))
	equal(w, "the note", w.request(id).Result.Note, strings.Repeat("é", 499)+"…")
}

func TestThereIsAlwaysSomethingToBreakGlassOn(t *testing.T) {
	closed := editOperation("promote", func(op *config.Operation) {
		op.Window, op.Quorum, op.Approvals = new(*op.Window), nil, 0
		op.Window.Except = []config.Dates{{First: "2025-06-01", Last: "2025-08-01"}}
	})
	w := newWorld(t, policies, closed)
	w.refused(w.tryAsk(rae, draft("promote", "UNEW")), gate.Forbidden) // who is not on call
	shut := w.submit(ray, draft("promote", "UNEW"))
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.ok(w.host.Unfreeze(ctx))
	w.pass(time.Minute)
	equal(w, "the hold", w.status(ray, shut).Cause, request.OutsideWindow)

	w.slack.SetStatus(sam, directory.Deactivated)
	w.slack.SetStatus(sue, directory.Guest)
	w.refused(w.tryAsk(rae, draft("urgent", "1")), gate.Invalid)
	alone := w.submit(ray, draft("urgent", "1"))
	w.mail()
	equal(w, "why it waits", w.status(ray, alone).Cause, request.TooFewApprovers)

	w.wantStarts("run", 0)
	for _, id := range []request.ID{shut, alone} {
		w.perform(ray, about(policy.BreakGlass, id))
		w.wantState(id, request.Succeeded)
	}
}

func TestARequesterHearsWhenNobodyIsLeftToApprove(t *testing.T) {
	w := newWorld(t, policies)
	id := w.submit(rae, draft("urgent", "1"))
	w.mail()
	w.ok(w.SuspendOwn(ctx, as(sam)))
	w.mail()
	equal(w, "with one left", w.status(rae, id).Cause, "")

	w.slack.SetStatus(sue, directory.Deactivated)
	w.CheckMembers(ctx)
	w.wantMail("card", "outcome URAE")
	equal(w, "with none left", w.status(rae, id).Cause, request.TooFewApprovers)

	w.ok(w.host.Restore(ctx, sam))
	w.wantMail("card", "person.restored", "person.restored USAM", "review USAM")
	equal(w, "after the restoration", w.status(rae, id).Cause, "")
}

func TestSomebodyWhoseLockoutEndsIsCalled(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("delete", "1"))
	w.lockOut(sam, w.challenge(sam, id))
	w.mail()
	s := w.status(sam, id)
	equal(w, "what waits for them", [2]bool{s.Part == request.Wanted, s.Can(request.Approve)}, [2]bool{true, false})
	w.pass(15 * time.Minute)
	w.wantMail("review USAM")
}

func TestAHoldFollowsItsCooldown(t *testing.T) {
	w := newWorld(t, editOperation("delete", func(op *config.Operation) { op.Cooldown = 40 * time.Minute }))
	first, second := w.submit(rae, draft("delete", "1")), w.submit(rae, draft("delete", "2"))
	w.ok(w.approve(sam, first))
	w.faults.Plan(gatetest.Unacknowledged) // the start is saved, and no result ever comes
	w.failingStep()
	w.ok(w.approve(sam, second))
	w.mail()
	w.pass(10 * time.Minute)
	w.wantState(first, request.Unknown)
	equal(w, "the end of the hold", w.status(rae, second).Until, w.Now().Add(40*time.Minute))
	equal(w, "cards redrawn", strings.Count(strings.Join(w.mail(), " "), "card"), 2)

	w.ok(w.host.Settle(ctx, first, "failed", "It never ran."))
	w.work()
	w.wantState(second, request.Succeeded)
}

func TestAnEarlierRevertCutsAGrantShort(t *testing.T) {
	w := newWorld(t, policies)
	earlier := w.submit(rae, draft("role", "a"))
	w.pass(0)
	w.pass(30 * time.Minute)
	later, other := w.submit(ray, draft("role", "a")), w.submit(ray, draft("role", "b"))
	w.work()
	equal(w, "the warning", w.request(later).Overlap.Request, earlier)
	w.mail()

	w.pass(30 * time.Minute)
	equal(w, "the access", [2]request.Access{w.status(ray, later).Access, w.status(ray, other).Access}, [2]request.Access{request.AccessEnded, request.InForce})
	equal(w, "a warning left", w.request(later).Overlap, nil)
	equal(w, "logged", w.entries(audit.CutShort)[0].Request, string(later))
	w.wantMail("card", "card", "revert URAE", "revert URAY")
	w.pass(30 * time.Minute)
	w.wantGrant(later, request.GrantReverted)
}

func TestARequestForLaterReplacesNoGrantOfToday(t *testing.T) {
	w := newWorld(t, policies, editOperation("access", func(op *config.Operation) {
		op.StartAt, op.Params = "start", append(slices.Clip(op.Params), config.Param{Name: "start", Kind: config.TimeParam, Default: "now"})
	}))
	today := w.submit(rae, draft("access", "a"))
	w.work()
	at := func(d time.Duration) *request.Overlap {
		return w.ask(rae, with(draft("access", "a"), "start", noon.Add(d).Format(time.RFC3339))).Request.Overlap
	}
	equal(w, "within the hour", *at(30 * time.Minute), request.Overlap{Request: today, Due: noon.Add(time.Hour), Superseded: true})
	equal(w, "next week", at(7*24*time.Hour), nil)
}

func TestOnlyAProvedRequestKeepsAnAdminFromSuspending(t *testing.T) {
	w := newWorld(t, editOperation("delayed", func(op *config.Operation) { op.Params = []config.Param{{Name: "id", Kind: config.UserParam}} }))
	suspend := func(user gate.UserID) error {
		return w.tryAsk(abe, builtin(policy.Suspend, policy.PersonParam, string(user)))
	}
	naming := w.ask(ray, draft("delayed", string(abe)))
	w.ok(suspend(rae))

	p := must(w.Pipeline(ctx, must(w.host.CreateToken(ctx, "ci", []config.OperationName{"delayed"}, []gate.UserID{rae}, 0))))
	claiming := draft("delayed", "UOTHER")
	claiming.For = abe
	for _, d := range []policy.Draft{claiming, draft("delayed", string(abe))} {
		v, _, err := p.Ask(ctx, d, nil, "")
		w.ok(err)
		w.ok(suspend(sue))
		w.ok(w.approve(sam, v.ID))
		w.ok(suspend(rae)) // who holds the token
		if d.For == "" {
			w.refused(suspend(sue), gate.Forbidden)
		} else {
			w.ok(suspend(sue))
		}
		w.ok(p.Cancel(ctx, v.ID))
	}

	w.ok(w.answer(ray, naming))
	w.refused(suspend(rae), gate.Forbidden)
}
