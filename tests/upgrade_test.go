package tests

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// upgradeConfig must stay a file that every release accepts. Its first operation
// has many settings, since a request is void if their digest changes.
const upgradeConfig = `
  wipe:
    title: Wipe disks
    risk: high
    requesters: ops
    approvers: supervisors
    approvals: 2
    expires: 2h
    cooldown: 1m
    params:
      disks: {pattern: 'sd[a-z]', list: true}
      passes: {min: 1, max: 9}
      owner: {user: true}
    preview: {command: [echo, holds, '{disks}']}
    run: {command: [./record, wipe, '{disks}', '{passes}', '{owner}'], timeout: 5m}
  soon: {title: Soon, ` + oneApproval + `, delay: 3s, run: {command: [./record, soon]}}
  later: {title: Later, ` + oneApproval + `, delay: 1d, run: {command: [./record, later]}}
  deploy: {title: Deploy, ` + oneApproval + `, run: {caller: true}}
  day: {title: A day, ` + oneApproval + `, run: {command: [./record, grant]}, revert: {command: [./record, ungrant], after: 1d}}
  linger: {title: Linger, requesters: ops, approvals: 0, run: {command: [./linger], timeout: 10m}, revert: {command: [./record, unlinger], after: 1s}}
verification: {challenge_ttl: 1h, lockout: 1d}
`

const oneApproval = "requesters: ops, approvers: supervisors, approvals: 1"

// An upgrade is a site that a release leaves in the middle of everything. It
// is driven from outside only: through Slack, the commands and the API.
type upgrade struct {
	*site
	release string
	backend atomic.Pointer[url.URL] // of the address that pipelines know

	locked, keyHolder *person
	token, auditKey   string
	waiting           pipelineRun

	// The ids of requests.
	finished, granted, overdue, halfApproved, held, soon, later, enrolment, unannounced string

	ran []string
}

func TestUpgradeFromEachRelease(t *testing.T) {
	t.Parallel()
	forEachRelease(t, firstRelease, func(t *testing.T, from release) {
		t.Parallel()
		runSideBySide(t, map[string]func(*testing.T){
			"sqlite": func(t *testing.T) { testUpgrade(t, from, siteOptions{mode: config.HTTPMode}) },
			"postgres": func(t *testing.T) {
				testUpgrade(t, from, siteOptions{mode: config.SocketMode, database: pgtest.Start(t, "fsync = off").Database(t)})
			},
		})
	})
}

// A release knows nothing of later reasons to hold a start, so a migration has to stop it.
func TestAReleasedReplicaThatIsLeftRunningStartsNothing(t *testing.T) {
	t.Parallel()
	forEachRelease(t, firstRelease, func(t *testing.T, from release) {
		t.Parallel()
		s := newSite(t, siteOptions{program: from.binary(t), operations: "  alone: {title: Alone, requesters: ops, approvals: 0, run: {command: [./record, alone]}}\n"}.lenient())
		s.start()
		s.requester.slash("alone reason=1")
		code, _ := s.requester.challenge()
		s.program = binary(t)
		s.cli("admin", "suspend", string(s.bystander.id)) // which migrates
		s.requester.typeCode(code, "database")            // it cannot use it, or is no longer its version
		s.wantRuns()
	})
}

func testUpgrade(t *testing.T, from release, opt siteOptions) {
	opt.program, opt.operations, opt.files = from.binary(t), upgradeConfig, lingering.files
	opt.edit = strings.NewReplacer("ops: [", "ops: [U0BYSTANDER, U0KEYFILE, ").Replace
	opt.env = []string{"COUNTERSIGN_KEY_PASSPHRASE=some sample words"}
	u := &upgrade{site: newSite(t, opt.lenient()), release: opt.program}
	u.locked, u.keyHolder = u.bystander, u.addPerson(slacksim.User{ID: "U0KEYFILE"})
	u.sim.SetGroup(supervisorsGroup, u.super1.id, u.super2.id, u.newcomer.id, u.keyHolder.id)
	u.openProxy()

	u.serve()
	u.makeCredentials()
	u.beginRequests()
	u.stopWithWorkLeft()

	u.program = binary(t)
	u.serve()
	u.wantWorkResumed()
	u.finishRequests()
	u.wantCredentialsToWork()
	u.wantEvidenceToVerify()
}

// openProxy gives pipelines an address that outlasts a server.
func (u *upgrade) openProxy() {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(u.backend.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	u.t.Cleanup(proxy.Close)
	u.proxyURL = proxy.URL
}

func (u *upgrade) serve() {
	address, err := url.Parse(u.start().url)
	check(u.t, err)
	u.backend.Store(address)
}

func (u *upgrade) makeCredentials() {
	u.token = strings.TrimSpace(u.cli("admin", "token", "create", "ci", "--operation", "deploy,account_deletion", "--holder", string(u.admin2.id)))
	u.auditKey = strings.TrimSpace(u.cli("audit", "key"))
	u.cli("admin", "enroll", string(u.keyHolder.id), publicKeyText.FindString(u.cli("key", "new", "--key", "device.key")))

	u.locked.slash(deletionOf("9"))
	code, _ := u.locked.challenge()
	for range 3 {
		u.locked.submit(slacksim.Form{"Code": otherCode(code)})
	}
	u.locked.hears("locked")
}

func (u *upgrade) beginRequests() {
	u.finished = u.approved(deletionOf("1"))
	u.requester.hears(u.finished, "Succeeded")
	u.granted = u.approved("day reason=incident")
	u.requester.hears(u.granted, "Succeeded")
	u.wantNewRuns("delete 1", "grant")

	u.later = u.approved("later reason=tidy")
	u.held, u.soon = u.requester.ask(deletionOf("2")), u.requester.ask("soon reason=tidy")
	u.waiting = u.runAs(u.token, "deploy", "--", "./record", "deploy")
	u.newcomer.slash("enroll " + u.newcomer.key.Public().String())
	u.enrolment = u.newcomer.answer()

	// These two people's dialogs stay open.
	u.halfApproved = u.approved("wipe disks=sda,sdb passes=3 owner=@u0admin reason=retired")
	u.super2.click(u.super2.sees(u.halfApproved, "1 of 2"), "Approve")
	u.super2.challenge()
	u.importInbox(inboxStart + inboxEnd)
	u.admin.setPolicy(slacksim.Form{"Lanes on temporary hold": "South"})
	u.admin.setPolicy(slacksim.Form{"Lanes on temporary hold": ""})
	u.admin.challenge()

	for _, id := range []string{u.held, u.soon, u.waiting.id, u.enrolment} {
		u.super1.sees(id, saysWaitingForApproval)
	}
}

// stopWithWorkLeft does not race the release's timers. The freeze keeps it from
// starting what is approved, and one grant begins only as the server drains.
func (u *upgrade) stopWithWorkLeft() {
	u.sim.Fail("chat.postMessage", slacksim.Lost, 10_000)
	u.unannounced = u.requester.ask(deletionOf("3"))
	u.overdue, _ = u.startLingering()
	u.admin2.slash("freeze for the upgrade")
	u.super1.approve(u.held)
	u.super1.approve(u.soon)

	old := u.running()[0]
	check(u.t, old.cmd.Process.Signal(syscall.SIGTERM))
	u.eventually("the drain to begin", func() bool { return len(old.records("stopping")) > 0 })
	u.write("release", "")
	u.eventually("the release to stop", func() bool { return !old.alive() && u.sim.Connections() == 0 })
	u.wantNewRuns("linger")
	u.super1.wantMessages(approvals, u.unannounced, 0)
	u.sim.Recover("chat.postMessage")

	u.write("old-export.jsonl", u.cli("audit", "export"))
	u.write("old-receipt.jsonl", u.cli("audit", "receipt", u.finished))
}

func (u *upgrade) wantWorkResumed() {
	u.super1.sees("for the upgrade")
	u.super1.sees(u.unannounced, "[Approve]")
	u.super1.hears(u.unannounced, "[Approve]")
	u.requester.hears(u.overdue, "released")
	u.requester.hears(u.overdue, "Reverted")
	u.wantNewRuns("unlinger") // and nothing that the freeze holds

	u.admin2.ask("unfreeze")
	u.requester.hears(u.held, "Succeeded")
	u.requester.hears(u.soon, "Succeeded")
	u.wantNewRuns("delete 2", "soon")
}

func (u *upgrade) finishRequests() {
	u.super2.answer()
	u.requester.hears(u.halfApproved, "Succeeded")
	u.super1.sees(u.halfApproved, "Succeeded")
	u.super1.wantMessages(approvals, u.halfApproved, 1) // the release's card, redrawn
	u.wantNewRuns("wipe sda sdb 3 U0ADMIN")

	u.admin.hears(u.admin.answer(), "Succeeded")
	u.admin.openInbox("south allowed", "Spare keys.")

	u.admin.click(u.admin.sees(u.enrolment), "Approve")
	u.admin.modal("Fingerprint")
	u.admin.submit(slacksim.Form{"Fingerprint": u.newcomer.fingerprint()})
	u.admin.answer()
	u.newcomer.hears(saysWasEnrolled)
	u.newcomer.approve(u.unannounced)
	u.requester.hears(u.unannounced, "Succeeded")
	u.wantNewRuns("delete 3")

	u.super1.approve(u.waiting.id)
	u.waiting.exits(0)
	u.super1.sees(u.waiting.id, "Succeeded")
	u.wantNewRuns("deploy")

	u.requester.click(u.requester.sees(u.granted, "[Revert now]"), "Revert now")
	u.requester.answer()
	u.requester.hears(u.granted, "Reverted")
	u.requester.click(u.requester.sees(u.later, "Scheduled"), "Cancel")
	u.requester.sees(u.later, "Cancelled")
	u.wantNewRuns("ungrant")
}

func (u *upgrade) wantCredentialsToWork() {
	wantText(u.t, u.locked.slash(deletionOf("4")), "locked")
	u.admin.ask("unlock @u0bystander")
	u.locked.hears(saysWasUnlocked)
	id := u.locked.ask(deletionOf("4"))
	u.keyHolder.click(u.keyHolder.sees(id, "[Approve]"), "Approve")
	u.keyHolder.answerWithKeyFile()
	u.locked.hears(id, "Succeeded")

	u.using(u.release, func() {
		run := u.runAs(u.token, "account_deletion", "account_id=5")
		u.keyHolder.click(u.keyHolder.sees(run.id, "[Approve]"), "Approve")
		u.keyHolder.answerWithKeyFile()
		run.exits(0)
		wantText(u.t, run.printed(), "done: delete 5")

		u.keyHolder.slash(deletionOf("6"))
		id = u.keyHolder.answerWithKeyFile()
	})
	u.super1.approve(id)
	u.keyHolder.hears(id, "Succeeded")
	u.wantNewRuns("delete 4", "delete 5", "delete 6")
}

func (u *upgrade) wantEvidenceToVerify() {
	u.cli("audit", "verify", "--public-key", u.auditKey)
	u.write("new-export.jsonl", u.cli("audit", "export"))
	u.write("new-receipt.jsonl", u.cli("audit", "receipt", u.halfApproved))
	for _, program := range []string{u.program, u.release} {
		u.using(program, func() {
			for _, file := range []string{"old-export.jsonl", "old-receipt.jsonl", "new-export.jsonl", "new-receipt.jsonl"} {
				u.cli("audit", "verify", "--file", file, "--public-key", u.auditKey)
			}
		})
	}

	steps := slices.DeleteFunc(u.logged(audit.Scheduled, audit.Started), func(e audit.Entry) bool { return e.Request != u.soon })
	if len(steps) != 2 || steps[1].Time.Before(steps[0].Until) {
		u.t.Fatalf("want one veto window and a start after it, got %+v", steps)
	}
}

// wantNewRuns fails unless just these commands have started since its last call, in any order.
func (u *upgrade) wantNewRuns(want ...string) {
	u.t.Helper()
	all := u.runs()
	if got := all[len(u.ran):]; !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		u.t.Fatalf("after %q the commands that ran are %q, want %q", u.ran, got, want)
	}
	u.ran = all
}
