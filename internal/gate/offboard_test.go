package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func (w *world) wantHoldings(got []gate.Holding, want ...gate.HoldingKind) {
	w.t.Helper()
	if !slices.EqualFunc(got, want, func(h gate.Holding, kind gate.HoldingKind) bool { return h.Kind == kind }) {
		w.t.Errorf("the holdings are %v, want the kinds %v", got, want)
	}
}

func TestOffboardingEndsWhatALeaverHolds(t *testing.T) {
	w := newWorld(t)
	token := func(name string, holders ...gate.UserID) string {
		return must(w.host.CreateToken(ctx, name, []config.OperationName{"solo"}, holders, 0)).Reveal()
	}
	own, shared := token("own", rae), token("shared", rae, ray)
	grant := w.ran("grant")
	named, others := w.submit(ray, draft("grant", string(rae))), w.submit(ray, draft("grant", string(ray)))
	w.ok(w.approve(sam, named))
	w.ok(w.approve(sam, others))
	w.work()
	open, piped := w.submit(rae, draft("delete", "1")), w.pipelineAsks(must(w.bearer(own)), "solo")
	mention := w.submit(ray, draft("delete", string(rae)))

	_, _, err := w.host.Invite(ctx, []gate.UserID{rae}, time.Hour)
	w.ok(err)

	before := must(w.host.Holdings(ctx, rae))
	w.wantHoldings(before, gate.HeldAccount, gate.HeldRequest, gate.HeldRequest, gate.HeldInvitation, gate.HeldDevice, gate.HeldToken, gate.HeldGrant, gate.HeldGrant,
		gate.HeldSharedToken, gate.HeldMention, gate.HeldSetting)
	equal(w, "the dry run is what is done", slices.Equal(must(w.host.Offboard(ctx, rae)), before), true)
	w.work()
	w.wantGrant(grant, request.GrantReverted)
	w.wantGrant(named, request.GrantReverted)
	w.wantGrant(others, request.GrantActive)
	w.wantState(open, request.Cancelled)
	w.wantState(piped, request.Cancelled)
	w.wantState(mention, request.Pending)
	w.wantHoldings(must(w.host.Offboard(ctx, rae)), gate.HeldSharedToken, gate.HeldMention, gate.HeldSetting)

	w.ok(w.host.Restore(ctx, rae))
	w.refused(errOf(w.bearer(own)), gate.Unauthenticated)
	w.ok(errOf(w.bearer(shared)))
	w.refused(w.tryAsk(rae, draft("solo", "1")), gate.NoDevice)
}

func TestAnAdminOffboardsWithACode(t *testing.T) {
	w := newWorld(t)
	w.script("revert", "exit 1")
	grant := w.ran("grant")
	w.ok(w.host.Freeze(ctx, ""))
	w.mail()
	w.perform(abe, builtin(policy.Offboard, policy.PersonParam, string(rae)))
	w.wantGrant(grant, request.GrantStuck)
	equal(w, "the entry's actor", w.entries(audit.Offboarded)[0].Actor, audit.Actor(abe))
	mail := w.mail()
	equal(w, "the admin gets the list", slices.Contains(mail, "person.offboarded UABE"), true)
	equal(w, "the leaver gets the list", slices.Contains(mail, "person.offboarded URAE"), false)

	w.perform(abe, builtin(policy.Offboard, policy.PersonParam, string(rae)))
	w.wantStarts("revert", 1)
	w.wantHoldings(must(w.host.Holdings(ctx, rae)), gate.HeldFailedRevert, gate.HeldSetting)
}

func TestNobodySuspendsTheirWayRoundAGuard(t *testing.T) {
	for _, op := range []config.OperationName{policy.Suspend, policy.Offboard} {
		t.Run(string(op), func(t *testing.T) {
			w := newWorld(t)
			on := func(id gate.UserID) policy.Draft { return builtin(op, policy.PersonParam, string(id)) }
			w.refused(w.tryAsk(rae, on(sam)), gate.Forbidden)
			w.refused(w.tryAsk(ada, on(ada)), gate.Forbidden)

			early := w.ask(ada, on(sam))
			delayed := w.submit(ada, draft("delayed", "1"))
			w.ok(w.approve(sue, delayed))
			w.refused(w.tryAsk(ada, on(sam)), gate.Forbidden)
			w.ok(w.answer(ada, early))
			w.work()
			w.wantState(early.Ticket.Request, request.Cancelled)

			w.perform(abe, on(sue))
			equal(w, "suspended", w.person(sue).Suspended, true)
			w.wantState(delayed, request.Pending)
		})
	}
}
