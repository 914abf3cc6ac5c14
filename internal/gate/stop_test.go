package gate_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func TestStopsNeedNoDirectory(t *testing.T) {
	for _, outage := range []gatetest.Outage{gatetest.Down, gatetest.Hanging} {
		t.Run(fmt.Sprint(outage), func(t *testing.T) {
			w := newWorld(t)
			listed, lastKnown, own, admins := w.approved("delayed"), w.approved("delayed"), w.approved("delayed"), w.approved("delayed")
			w.ok(errOf(w.BeginDenial(ctx, as(sue), lastKnown)))
			w.slack.SetOutage(outage)
			w.ok(w.Deny(ctx, as(sam), listed, ""))
			w.ok(w.Deny(ctx, as(sue), lastKnown, ""))
			w.ok(w.Cancel(ctx, as(rae), own))
			w.ok(w.Cancel(ctx, as(abe), admins))
			w.ok(w.RevokeOwn(ctx, as(ray), string(must(w.Devices(ctx, ray, ray)).Devices[0].Fingerprint)))
			w.ok(w.SuspendOwn(ctx, as(ray)))
			w.refused(w.Freeze(ctx, as(rae), ""), gate.Forbidden)
			w.ok(w.Freeze(ctx, as(abe), ""))
			equal(w, "stopped", len(w.entries(audit.Denied, audit.Cancelled, audit.Revoked, audit.Suspended, audit.Frozen)), 7)
		})
	}
}

func TestADenialThatCannotBeCheckedHoldsTheRequest(t *testing.T) {
	for user, want := range map[gate.UserID]request.State{sue: request.Denied, bystander: request.Succeeded} {
		t.Run(string(user), func(t *testing.T) {
			w := newWorld(t)
			id := w.approved("delayed")
			w.slack.Forget()
			w.slack.SetOutage(gatetest.GroupsDown) // those who gave codes are listed, so only the objector is in doubt
			w.ok(errOf(w.BeginDenial(ctx, as(user), id)))
			w.refused(w.Deny(ctx, as(user), id, "wrong account"), gate.Held)
			w.pass(20 * time.Minute)
			w.wantState(id, request.Scheduled)
			w.slack.SetOutage(gatetest.Up)
			w.pass(5 * time.Second)
			w.wantState(id, want)
			if result := w.request(id).Result; want == request.Denied {
				equal(w, "the denial", string(result.By)+" "+result.Note, "USUE wrong account")
			}
		})
	}
}

func TestAHeldDenialCountsWithoutWaitingForApprovals(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("pair", "1"))
	w.slack.Forget()
	w.slack.SetOutage(gatetest.Down)
	w.refused(w.Deny(ctx, as(sue), id, ""), gate.Held)
	w.work()
	w.slack.SetOutage(gatetest.Up)
	w.pass(5 * time.Second)
	w.wantState(id, request.Denied)
}

func TestAVetoWindowBeginsWhenItsCardIsShown(t *testing.T) {
	w := newWorld(t)
	id := w.submit(rae, draft("delayed", "1"))
	pending := w.request(id)
	w.ok(w.approve(sam, id))
	w.ok(w.CardShown(ctx, pending))
	w.pass(30 * time.Minute)
	equal(w, "the hold", w.request(id).Hold.Cause, request.Unseen)
	shown := w.request(id)
	w.ok(w.CardShown(ctx, shown))
	w.pass(10*time.Minute - 1)
	w.ok(w.CardShown(ctx, shown))
	w.wantStarts("run", 0)
	w.pass(1)
	w.wantStarts("run", 1)
}

func TestTheHostStops(t *testing.T) {
	w := newWorld(t)
	cancelled, held := w.approved("pair"), w.approved("delete")
	w.ok(w.host.Cancel(ctx, cancelled))
	w.refused(w.host.Cancel(ctx, cancelled), gate.Conflict)
	w.ok(w.host.Freeze(ctx, "incident"))
	w.work()
	equal(w, "cancelled by", w.request(cancelled).Result.By, "host:root")
	equal(w, "the hold", w.request(held).Hold.Cause, request.Frozen)
}

func TestLongCommandsBlockNeitherRevertsNorRevocations(t *testing.T) {
	w := newWorld(t)
	granted := w.ran("grant")
	w.script("run", "exec sleep 600")
	w.clock.Advance(2*time.Hour - time.Second)
	for i := range gate.MaxCommands + 2 {
		w.submit([]gate.UserID{rae, ray, ada}[i%3], draft("solo", strconv.Itoa(i)))
		if i == 40 { // nobody may have more than 20 open
			w.serve(0)
			w.await("the first starts", func() bool { return len(w.journal()) == 42 })
		}
	}
	w.await("all slots to fill", func() bool { return len(w.journal()) == gate.MaxCommands+1 })
	w.clock.Advance(time.Second)
	revocation := w.submit(abe, builtin(policy.Revoke, policy.PersonParam, string(sam), policy.FingerprintParam, fingerprint(sam)))
	w.await("the revert and the revocation", func() bool {
		return w.request(granted).Grant.Is(request.GrantReverted) && w.request(revocation).State == request.Succeeded
	})
	w.wantStarts("run", gate.MaxCommands+1)
}
