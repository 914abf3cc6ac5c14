package tests

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

const restartByTheHour = `
  restart:
    title: Restart a service
    requesters: ops
    params: {service: {pattern: '[a-z]+'}}
    rules:
      - {during: office, approvals: {supervisors: 1}}
      - approvals: {supervisors: 1, admins: 1}
    run: {command: [./record, restart, '{service}']}
  deploy:
    title: Deploy
    requesters: ops
    rules:
      - {during: office, approvals: {supervisors: 1}}
      - approvals: {ops: 1}
    run: {command: [./record, deploy]}
`

// officeUntil is a schedule that closes at the given minute, after two hours.
func officeUntil(closing time.Time) string {
	return fmt.Sprintf("schedules: {office: {zone: UTC, from: '%s', to: '%s'}}", closing.UTC().Add(-2*time.Hour).Format("15:04"), closing.UTC().Format("15:04"))
}

func TestASecondApproverIsNeededOutOfHours(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{operations: restartByTheHour, edit: withSettings(officeUntil(time.Now()))}.lenient())
	closing := time.Now().Add(80 * time.Second).Truncate(time.Minute) // at least 20 seconds away
	s.configure(withSettings(officeUntil(closing)))
	s.start()

	const stricter = "the rules ask for 1 of supervisors and 1 of admins, so it would be cancelled."
	s.requester.slash("restart service=late reason=slow")
	s.requester.modal("Needs 1 of supervisors", "It should start before", stricter)
	late := s.requester.answer()
	inBothGroups, inOneGroup := s.requester.ask("deploy reason=one"), s.requester.ask("deploy reason=two")
	inTime := s.requester.ask("restart service=early reason=slow")
	s.super2.approve(inTime)
	s.requester.hears(inTime, "Succeeded")
	s.bystander.sees(late, "It should start before", stricter)
	s.super2.hears(late, "It should start before", stricter)
	s.bystander.sees(inOneGroup, "1 of ops, so it would be cancelled unless those who approve it meet that too")

	time.Sleep(time.Until(closing))
	s.super2.click(s.super2.hears(late, "[Approve]"), "Approve")
	s.super2.modal("Another rule applies", stricter)
	s.super2.answer()
	s.requester.hears(late, "Cancelled", "the rules were stricter")
	s.super2.approve(inOneGroup)
	s.requester.hears(inOneGroup, "Cancelled", "the rules were stricter")
	s.super1.approve(inBothGroups)
	s.requester.hears(inBothGroups, "Succeeded")

	again := s.requester.ask("restart service=again reason=slow")
	s.super2.approve(again)
	wantAbsent(t, s.bystander.sees(again, "supervisors: approved", "admins: waiting"), "cancelled")
	s.admin2.approve(again)
	s.requester.hears(again, "Succeeded")
	s.wantRuns("restart early", "deploy", "restart again")
}

func TestExecutorGoesByTheRuleOfTheMoment(t *testing.T) {
	t.Parallel()
	const configuration = `
site: test-site
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST], supervisors: [U0ANN, U0BOB]}
include: [restart.yaml]
`
	const restart = `
operations:
  restart:
    title: Restart
    requesters: ops
    start_at: '{start}'
    params: {start: {time: true}}
    rules: [{during: office, approvals: {supervisors: 1}}, {approvals: {supervisors: 2}}]
    run: {command: [./record, restart]}
`
	// The signed start is within office hours in both cases, so only the executor's clock tells them apart.
	start := time.Now().Add(-40 * time.Minute).UTC().Format(time.RFC3339)
	for _, open := range []bool{true, false} {
		closing, status, text := time.Now().Add(time.Hour), http.StatusOK, "done"
		if !open {
			closing, status, text = time.Now().Add(-time.Minute), http.StatusForbidden, "too few approvers have signed: 1 of 2"
		}
		s := executorHost(t, configuration, everySigner)
		s.write("restart.yaml", officeUntil(closing)+restart)
		executor := s.startExecutor()
		draft(t, "restart", "start", start).signedBy(asker, ann).gets(executor, status, text)
		draft(t, "restart", "start", start).signedBy(asker, ann, bob).gets(executor, http.StatusOK, "done")
	}
}
