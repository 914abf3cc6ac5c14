package tests

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// grantOf defines an operation whose revert leaves a line, and fails while the file "broken" says so.
func grantOf(name, revert string) string {
	return supervised(name, "run: {command: [./record, grant]}, revert: {command: [./undo], "+revert+"}")
}

var undoFiles = map[string]string{"broken": "", "undo": "#!/bin/sh\n./record undo\n! test -s broken\n"}

func TestTimedGrants(t *testing.T) {
	s := servedSite(t, siteOptions{operations: grantOf("moment", "after: 1s") + grantOf("day", "after: 24h"), files: undoFiles})

	id := s.approved("moment reason=incident")
	s.requester.hears(id, "Reverted")
	s.bystander.sees(id, "Succeeded", "Reverted")
	s.wantRuns("grant", "undo")

	// Early, with the code of the requester or an approver.
	id = s.requester.ask("day reason=incident")
	s.super1.hears(id, "Lasts 1d, and is then reverted")
	s.super1.approve(id)
	card := s.bystander.sees(id, "Succeeded", "Timed grant: reverts")
	outcome := s.requester.hears(id, "Succeeded", "[Revert now]")
	wantText(t, s.requester.slash("status"), id+" day: ✅ Succeeded, and its grant is in force")
	s.bystander.click(card, "Revert now")
	s.bystander.sees("revert somebody else's grant")
	s.super2.click(card, "Revert now")
	s.super2.modal("Revert a grant now", id)
	s.wantRuns("grant", "undo", "grant")
	s.super2.answer()
	wantAbsent(t, s.bystander.sees(id, "Reverted"), "Revert now")
	wantText(t, s.requester.slash("revert "+id), "no active grant")
	s.requester.clickStale(outcome, "Revert now")
	s.requester.hears("nothing to revert", id, "Reverted")

	// Due while the server is down, and in a freeze.
	id = s.approved("day reason=incident")
	s.requester.hears(id, "Succeeded")
	s.admin.slash("freeze")
	s.stopAll()
	s.amend(id, func(r *request.Request) { r.Grant.Due = r.Grant.Due.Add(-25 * time.Hour) })
	s.start()
	s.requester.hears(id, "Reverted")
	s.wantRuns("grant", "undo", "grant", "undo", "grant", "undo")
}

func TestTheButtonOfASupersededGrantLeadsToItsSuccessor(t *testing.T) {
	s := servedSite(t, siteOptions{operations: grantOf("day", "after: 24h, supersede: true"), files: undoFiles})
	first := s.approved("day reason=incident")
	outcome := s.requester.hears(first, "[Revert now]")
	second := s.approved("day reason=longer")
	s.requester.hears(second, "Succeeded")

	wantText(t, s.requester.slash("revert "+first), "superseded by "+second)
	s.requester.clickStale(outcome, "Revert now")
	s.requester.click(s.requester.hears("nothing to revert", "Superseded by "+second), "Revert "+second)
	s.requester.modal("Revert a grant now", second)
	s.requester.answer()
	s.requester.hears(second, "Reverted")
	s.wantRuns("grant", "grant", "undo")
}

func TestFailedRevertIsRaisedUntilSettled(t *testing.T) {
	s := servedSite(t, siteOptions{operations: grantOf("once", "after: 1s"), files: undoFiles})
	s.write("broken", "yes")
	id := s.approved("once reason=incident")
	s.bystander.sees(id, saysRevertFailed, "will not be tried again")
	s.allSent()
	s.bystander.wantMessages(approvals, saysRevertFailed, 2) // the card, and the alarm
	wantAbsent(t, s.requester.homeTab(saysRevertFailed), "[Settle]")

	s.amend(id, func(r *request.Request) {
		r.Grant.Due, r.Grant.Alerted = r.Grant.Alerted, r.Grant.Alerted.Add(-time.Hour)
	})
	s.eventually("the next hour's alarm", func() (raised bool) {
		s.amend(id, func(r *request.Request) { raised = r.Grant.Due.After(time.Now()) })
		return raised
	})
	s.allSent()
	s.bystander.wantMessages(approvals, saysRevertFailed, 3)

	s.admin.click(s.admin.sees(id, saysRevertFailed), "Settle")
	s.admin.modal("Choose reverted once the grant is undone")
	s.admin.submit(slacksim.Form{"What really happened": "reverted", "Reason": "Removed by hand."})
	s.admin.answer()
	wantAbsent(t, s.bystander.sees(id, "Revert settled by @u0admin"), "[Settle]")
	s.wantRuns("grant", "undo")
}

func TestIdempotentRevertIsRetried(t *testing.T) {
	// The first try fails, and the second lasts until the test lets it go.
	const undo = `#!/bin/sh
./record undo
test -e tried || { touch tried; exit 1; }
touch retrying
until test -e fixed || ! test -e retrying; do sleep 0.05; done
`
	s := servedSite(t, siteOptions{operations: grantOf("again", "after: 24h, idempotent: true, timeout: 5m"), files: map[string]string{"undo": undo}})
	id := s.approved("again reason=incident")
	s.requester.hears(id, "Succeeded")
	s.allSent()

	// Slack takes no post until the retry is under way, and the alarm is raised all the same.
	s.sim.Fail("chat.postMessage", slacksim.RateLimited, 2)
	s.timeIsUp(id)
	s.eventually("the retry", func() bool {
		s.amend(id, func(r *request.Request) {
			if r.Grant.State == request.GrantStuck {
				r.Grant.Due = time.Now()
			}
		})
		return len(s.runs()) == 3
	})
	s.admin.hears(id, saysRevertFailed, "It is being tried again now")

	s.write("fixed", "")
	wantAbsent(t, s.admin.hears(id, "Reverted"), saysRevertFailed)
	s.wantRuns("grant", "undo", "undo")
}
