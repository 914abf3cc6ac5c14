package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// lookUpScript runs the shell commands in the file that its first argument names. A test rewrites that file to change the answer.
const lookUpScript = "#!/bin/sh\n. ./$1\n"

// withLookUps makes a site with more groups, each line indented by two, and the files that their look-ups follow.
func withLookUps(t *testing.T, groups, operations string, answers map[string]string) *site {
	answers["look-up"] = lookUpScript
	t.Parallel()
	s := newSite(t, siteOptions{edit: strings.NewReplacer("  supervisors:", groups+"\n  supervisors:").Replace, operations: operations, files: answers, sim: withAddresses()})
	s.start()
	return s
}

func approvedBy(approvals, more string) string {
	return "  restart: {title: Restart, requesters: ops, approvals: " + approvals + ", " + more + "}\n"
}

const (
	plainRestart   = "run: {command: [./record, restart]}"
	serviceRestart = "params: {service: {pattern: '[a-z0-9-]+'}}, run: {command: [./record, restart, '{service}']}"
)

func (s *site) wantListed(source string, answers ...string) {
	s.t.Helper()
	var got []string
	for _, e := range s.logged(audit.MembersListed) {
		if e.Detail == source {
			got = append(got, e.Params["members"])
		}
	}
	if !slices.Equal(got, answers) {
		s.t.Errorf("the log has %q for %s, want %q", got, source, answers)
	}
}

func TestWhoeverIsOnCallApproves(t *testing.T) {
	s := withLookUps(t, "  oncall: [{command: [./look-up, rota]}]", approvedBy("{oncall: 1}", plainRestart),
		map[string]string{"rota": `printf '\357\273\277U0Super1@Example.com\r\n\r\ngone@example.com\r\n'`})
	id := s.requester.ask("restart reason=stuck")
	s.super1.hears(id, "[Approve]")
	s.super2.pressRefused(s.super2.sees(id, "[Approve]"), "Approve", "Only members of oncall")
	wantText(t, printed(s.cli("admin", "people")), "oncall")
	wantText(t, printed(s.cli("doctor")), "gone@example.com")

	// The shift ends between the approval and the start.
	s.write("rota", "echo U0SUPER2")
	s.super1.approve(id)
	s.super2.hears(id, "[Approve]")
	s.wantRuns()
	s.super2.approve(id)
	s.requester.hears(id, "Succeeded")
	s.wantRuns("restart")
	s.wantListed("groups.oncall[0]", "U0SUPER1", "U0SUPER2")
}

func TestTheRequestersManagerApproves(t *testing.T) {
	s := withLookUps(t, "  manager: [{command: [./look-up, managers, '{email}']}]", approvedBy("{manager: 1}", "params: {email: {requester: email}}, "+plainRestart),
		map[string]string{"managers": `case $2 in u0requester@example.com) echo u0bystander@example.com;; esac`})
	id := s.requester.ask("restart reason=stuck")
	s.bystander.hears(id, "[Approve]")
	s.bystander.homeTab(id, "[Approve]")
	s.bystander.approve(id)
	s.requester.hears(id, "Succeeded")
	s.wantRuns("restart")
	wantText(t, printed(s.cli("audit", "list", "--request", id)), "group.members", "U0BYSTANDER")

	s.write("managers", "")
	s.requester.hears(s.requester.ask("restart reason=again"), "cannot be approved as things stand")
}

func TestTheOwnersOfOneServiceApprove(t *testing.T) {
	owners := "case $2 in\n"
	for n := range 40 {
		owners += fmt.Sprintf("service-%d) echo U0SUPER%d;;\n", n, n%2+1)
	}
	s := withLookUps(t, "  owners: [{command: [./look-up, owners, '{service}']}]", approvedBy("{owners: 1}", serviceRestart), map[string]string{"owners": owners + "esac"})
	even, odd := s.requester.ask("restart service=service-38 reason=stuck"), s.requester.ask("restart service=service-39 reason=stuck")
	s.super1.hears(even, "[Approve]")
	s.super2.hears(odd, "[Approve]")
	s.super1.pressRefused(s.super1.sees(odd, "[Approve]"), "Approve", "Only members of owners")
	s.super2.approve(odd)
	s.requester.hears(odd, "Succeeded")
	s.wantRuns("restart service-39")
	s.super1.wantMessages(s.super1.DM(), odd, 0)

	// At the reminder the look-up runs again.
	s.write("owners", "echo U0SUPER2")
	s.amend(even, func(r *request.Request) { r.RemindAt = time.Now() })
	s.super2.hears(even, "[Approve]")
	s.super1.hears(even, "no longer needed")
}

func TestAFallbackIsCalledLater(t *testing.T) {
	const groups = "  second: [U0SUPER2]\n  board: [U0ADMIN2]\n" +
		"  owners: [{command: [./look-up, owners, '{service}']}, {group: second, call_after: 15m}, {group: board, call_after: never}]"
	s := withLookUps(t, groups, approvedBy("{owners: 1}", serviceRestart), map[string]string{"owners": "sleep 1; [ $2 = orphan ] || echo U0SUPER1"})
	id := s.requester.ask("restart service=shop reason=stuck")
	s.super1.hears(id, "[Approve]")
	s.bystander.sees(id, "Next, second is called")
	s.allSent()
	s.super2.wantMessages(s.super2.DM(), id, 0)
	s.amend(id, func(r *request.Request) {
		r.Calls.First, r.Calls.Again = r.Calls.First.Add(-15*time.Minute), time.Now()
	})
	s.super2.hears(id, "[Approve]")
	s.allSent()
	wantAbsent(t, s.bystander.sees(id), "Next")
	s.admin2.approve(id) // who is never called, but may
	s.requester.hears(id, "Succeeded")

	orphan := s.requester.ask("restart service=orphan reason=stuck")
	s.super2.hears(orphan, "[Approve]")
	s.cli("admin", "suspend", "U0SUPER2")
	s.requester.hears(orphan, "never calls", "Ask one of them yourself: @u0admin2")
	s.allSent()
	s.admin2.wantMessages(s.admin2.DM(), "Restart", 0)
	s.wantRuns("restart shop")
}

func TestALookUpThatFails(t *testing.T) {
	for cause, script := range map[string]string{
		"exit status 3": "echo U0SUPER1; exit 3", "timed out": "echo U0SUPER1; exec sleep 60",
		"neither a Slack user id": "echo U0SUPER1; echo '<html>'", "over 1000 lines": "yes U0SUPER1 | head -n 1001",
	} {
		t.Run(cause, func(t *testing.T) {
			timeout := "10s" // which a slow machine does not reach before the real cause
			if cause == "timed out" {
				timeout = "2s"
			}
			groups := "  second: [U0SUPER2]\n  owners: [{command: [./look-up, owners, '{service}'], timeout: " + timeout + "}, {group: second, call_after: 15m}]"
			s := withLookUps(t, groups, approvedBy("{owners: 1, admins: 1}", serviceRestart), map[string]string{"owners": script})
			id := s.requester.ask("restart service=shop reason=stuck")
			s.super2.hears(id, "[Approve]")
			s.super1.pressRefused(s.super1.sees(id, "could not find out everybody who is in owners"), "Approve", "could not confirm")
			s.eventually("the admins to be told", func() bool {
				s.amend(id, func(r *request.Request) { r.LookUpAt = request.Earlier(r.LookUpAt, time.Now()) })
				return len(s.logged(audit.LookUpFailing)) > 0
			})
			s.admin.hears("groups.owners[0]", "times in a row", cause)
			s.super2.approve(id)
			s.admin.approve(id)
			s.requester.hears(id, "Succeeded")
			s.wantRuns("restart shop")
		})
	}
}

func TestALookUpThatFailsAtTheStartHoldsIt(t *testing.T) {
	s := withLookUps(t, "  owners: [{command: [./look-up, owners, '{service}']}]", approvedBy("{owners: 1}", serviceRestart), map[string]string{"owners": "echo U0SUPER1; echo U0SUPER2"})
	held, denied := s.requester.ask("restart service=a reason=stuck"), s.requester.ask("restart service=b reason=stuck")
	s.super1.hears(held, "[Approve]")
	s.super1.hears(denied, "[Approve]")
	s.write("owners", "exit 1")
	s.super1.approve(held)
	s.bystander.sees(held, "On hold")

	// A stop does not wait for a command that hangs.
	s.write("owners", "until [ -e go-on ] || [ ! -e owners ]; do sleep 0.1; done; echo U0SUPER1")
	s.super1.approve(denied)
	s.super2.click(s.super2.hears(denied, "[Deny]"), "Deny")
	s.super2.modal("Deny this request")
	wantText(t, s.super2.submit(slacksim.Form{}), "You denied")
	s.wantRuns()
	s.write("go-on", "")
	s.requester.hears(held, "Succeeded")
	s.wantRuns("restart a")
}

func TestADenialByWhomALookUpOmits(t *testing.T) {
	s := withLookUps(t, "  oncall: [{command: [./look-up, rota]}]", approvedBy("{oncall: 1}", plainRestart), map[string]string{"rota": "echo U0SUPER1"})
	id := s.requester.ask("restart reason=stuck")
	s.super1.hears(id, "[Approve]")
	object := func(p *person) {
		p.click(p.sees(id, "[Deny]"), "Deny")
		wantAbsent(t, p.modal("Deny this request"), "stuck")
		wantText(t, p.submit(slacksim.Form{"Note": "not now"}), "will not start until")
	}
	object(s.bystander)
	s.eventually("the objection to be overruled", func() (overruled bool) {
		s.amend(id, func(r *request.Request) { overruled = len(r.Overruled) > 0 })
		return overruled
	})
	s.bystander.pressRefused(s.bystander.sees(id, "[Deny]"), "Deny", "Only members of oncall")

	s.write("rota", "echo U0SUPER2") // a shift has begun, which no server knows yet
	object(s.super2)
	s.requester.hears(id, "Denied", "by @u0super2", "not now")
}
