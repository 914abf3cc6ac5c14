package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func TestTheAdminsHearOnceOfEachDeactivation(t *testing.T) {
	w := newWorld(t)
	grant := w.ran("grant")
	const invited = "UINVITED" // holds no access yet
	_, _, err := w.host.Invite(ctx, []gate.UserID{invited}, time.Hour)
	w.ok(err)
	check := func(deactivations, reactivations int) {
		t.Helper()
		w.ok(w.CheckLeavers(ctx))
		w.ok(w.replica(0).CheckLeavers(ctx))
		equal(w, "deactivations", len(w.entries(audit.Deactivated)), deactivations)
		equal(w, "reactivations", len(w.entries(audit.Reactivated)), reactivations)
	}
	offboard := func(by gate.UserID) error { return errOf(w.OffboardLeaver(ctx, gate.Actor{User: by}, rae)) }

	w.slack.SetStatus(rae, directory.Outsider) // as for an id that Slack does not find
	check(0, 0)
	w.slack.SetStatus(rae, directory.Deactivated)
	w.slack.SetStatus(invited, directory.Deactivated)
	w.slack.SetOutage(gatetest.Down)
	check(0, 0)
	w.slack.SetOutage(gatetest.Up)
	check(1, 0)
	w.restart(0)
	check(1, 0)
	equal(w, "the news names the grant", slices.Contains(w.entries(audit.Deactivated)[0].Changes, "grant "+string(grant)), true)
	w.wantGrant(grant, request.GrantActive)
	w.refused(offboard(ray), gate.Forbidden)

	w.slack.SetStatus(rae, directory.FullMember)
	check(1, 0)
	w.pass(time.Minute)
	check(1, 1)
	w.refused(offboard(abe), gate.Conflict)
	w.slack.SetStatus(rae, directory.Deactivated)
	check(2, 1)
	w.ok(offboard(abe))
}
