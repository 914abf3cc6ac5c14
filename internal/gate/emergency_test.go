package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/screening"
)

func TestFreeze(t *testing.T) {
	w := newWorld(t)
	pending, previewed := w.submit(ray, draft("delete", "1")), w.ask(ray, draft("previewed", "1"))
	scheduled := w.approved("delete")
	w.refused(w.Freeze(ctx, as(sam), ""), gate.Forbidden)
	w.ok(w.Freeze(ctx, as(abe), "incident"))
	w.refused(w.Freeze(ctx, as(ada), ""), gate.Conflict)
	w.refused(w.tryAsk(ada, draft("solo", "1")), gate.Frozen)
	w.ok(w.approve(sam, pending))
	w.ok(w.answer(ray, previewed))
	w.refused(w.tryAsk(rae, builtin(policy.Unfreeze)), gate.Forbidden)
	w.refused(w.guess(abe, w.ask(abe, builtin(policy.Unfreeze))), gate.WrongCode)
	w.restart(0)
	w.pass(30 * time.Minute)
	equal(w, "commands started", len(w.journal()), 0)

	w.perform(ada, builtin(policy.Unfreeze))
	w.wantState(scheduled, request.Succeeded)
	w.wantState(pending, request.Succeeded)
	w.wantStarts("preview", 1)
}

func TestWhatAFreezeAllows(t *testing.T) {
	w := newWorld(t)
	granted := w.ran("grant")
	w.script("run", "kill -9 $$")
	unknown := w.ran("delete")
	w.lockOut(ray, w.ask(ray, draft("solo", "1")))
	w.ok(w.Freeze(ctx, as(abe), ""))

	w.ok(w.SuspendOwn(ctx, as(sue)))
	w.perform(abe, builtin(policy.Restore, policy.PersonParam, string(sue)))
	w.perform(abe, builtin(policy.Unlock, policy.PersonParam, string(ray)))
	w.perform(abe, builtin(policy.Revoke, policy.PersonParam, string(sam), policy.FingerprintParam, fingerprint(sam)))
	w.perform(abe, settlement(unknown, "succeeded"))
	w.perform(rae, earlyRevert(granted))
	w.ok(w.approve(rae, w.propose(rae, "spare")))
	w.work()
	equal(w, "devices", len(w.person(rae).Devices), 2)
	must(w.SetPolicy(ctx, as(rae), screening.DefaultPolicy(), screening.Policy{}))
	w.refused(w.tryAsk(rae, *must(w.SetPolicy(ctx, as(rae), screening.Policy{}, screening.DefaultPolicy()))), gate.Frozen)
}

func TestAFreezeNeitherShortensNorProlongs(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delayed")
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.ok(w.host.Unfreeze(ctx))
	w.pass(9 * time.Minute)
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.clock.Advance(61 * time.Minute)
	w.ok(w.host.Unfreeze(ctx))
	w.work()
	w.wantState(id, request.Expired)
	w.wantStarts("run", 0)
}

func TestACodeEndsOnlyTheFreezeThatItWasFor(t *testing.T) {
	w := newWorld(t)
	w.refused(w.tryAsk(abe, builtin(policy.Unfreeze)), gate.Conflict)
	w.ok(w.Freeze(ctx, as(abe), ""))
	prompt := w.ask(abe, builtin(policy.Unfreeze))
	w.ok(w.host.Unfreeze(ctx))
	w.clock.Advance(time.Second)
	w.ok(w.Freeze(ctx, as(ada), ""))
	w.ok(w.answer(abe, prompt))
	w.work()
	w.refused(w.tryAsk(rae, draft("solo", "1")), gate.Frozen)
}

func TestSuspension(t *testing.T) {
	w := newWorld(t)
	own, approved, other := w.submit(ada, draft("pair", "1")), w.submit(rae, draft("delete", "1")), w.submit(rae, draft("pair", "2"))
	w.ok(w.approve(ada, approved))
	open := w.challenge(ada, other)
	w.ok(w.SuspendOwn(ctx, as(ada)))
	w.wantState(own, request.Cancelled)
	w.wantState(approved, request.Pending)
	equal(w, "asked to review", slices.Contains(w.mail(), "review UADA"), false)
	w.refused(errOf(w.Show(ctx, ada, other)), gate.NotFound)
	equal(w, "other people's requests in Home", len(must(w.Overview(ctx, ada)).Others), 0)
	restore := builtin(policy.Restore, policy.PersonParam, string(ada))
	for _, err := range []error{
		w.answer(ada, open), w.tryAsk(ada, restore), w.tryAsk(ada, enrolment("thief")), w.Freeze(ctx, as(ada), ""),
		w.Deny(ctx, as(ada), other, ""), w.RevokeOwn(ctx, as(ada), fingerprint(ada)), errOf(w.Inbox(ctx, ada)), w.tryAsk(rae, restore),
	} {
		w.refused(err, gate.Forbidden)
	}
	w.perform(abe, restore)
	w.refused(w.host.Restore(ctx, ada), gate.Conflict)
	w.refused(w.answer(ada, open), gate.StaleChallenge)
	w.wantStarts("run", 0)
	w.ok(w.approve(ada, approved))
	w.work()
	w.wantStarts("run", 1)
}
