package tests

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// These read what each person in a story sees, once the story has moved on.

func TestEveryCallSaysHowItsRequestEnded(t *testing.T) {
	seats := strings.NewReplacer("  supervisors:", "  security: [U0ADMIN2]\n  supervisors:", "approvers: supervisors\n    approvals: 1\n    params", "approvals: {supervisors: 1, security: 1}\n    params")
	s := servedSite(t, siteOptions{edit: seats.Replace})
	id := s.requester.ask(deletionOf("1"))
	s.super2.hears(id, "[Approve]")
	s.super1.click(s.super1.hears(id, "[Approve]"), "Approve")
	s.super1.answer()
	wantAbsent(t, s.super2.hears(id, "no longer needed", "waits for approval from others"), "[Approve]")

	s.admin2.click(s.admin2.hears(id, saysApprovalWanted), "Deny")
	s.admin2.modal("account_id 1", "will not start before")
	wantText(t, s.admin2.submit(slacksim.Form{"Note": "wrong account " + strings.Repeat("x", 600)}), "You denied", "cut to 500")
	s.super1.hears(id, "Denied", "by @u0admin2", "wrong account", "You approved it")
	wantAbsent(t, s.super2.hears(id, "Denied", "by @u0admin2", "wrong account"), "[", "You approved")

	s.requester.click(s.requester.hears(id, "Denied", "account_id 1"), "Ask again")
	s.requester.modal("new request, with the values of " + id)
	s.requester.submit(slacksim.Form{})
	again := s.requester.answer()
	s.super2.hears(again, "account_id 1", "erasure ticket")
	s.amend(again, func(r *request.Request) { r.RemindAt = time.Now() })
	s.super2.hears(again, "Reminder")
	s.amend(again, func(r *request.Request) { r.Expires = time.Now() })
	s.requester.hears(again, "Expired")
	s.allSent()
	s.super2.wantMessages(s.super2.DM(), "Expired: Delete an account", 2)
}

func TestTheCommandWaitsWhileAVetoIsTyped(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("slow", "delay: 1h, run: {command: [./record, slow]}")})
	for _, vetoed := range []bool{true, false} {
		id := s.approved("slow reason=incident")
		s.allSent()
		s.super2.click(s.super2.hears(id, "You can still deny it", saysWaitsUntil), "Deny")
		s.super2.modal("will not start before")
		s.amend(id, func(r *request.Request) { r.RunAt = time.Now() })
		s.bystander.sees(id, "On hold", "opened the Deny dialog")
		s.wantRuns()
		if vetoed {
			s.super2.submit(slacksim.Form{"Note": "not today"})
			s.requester.hears(id, "Denied", "not today")
		} else {
			s.super2.closeModals()
			s.requester.hears(id, "Succeeded")
		}
	}
	s.wantRuns("slow")
}

func TestBreakGlassInACooldownAndItsFlag(t *testing.T) {
	const settings = "cooldown: 30m, params: {for: {duration: {min: 1h, max: 8h}}}, run: {command: [./record, grant]}, " +
		"revert: {command: [./record, undo], after: '{for}', supersede: true}, break_glass: {requesters: ops, reviewers: supervisors, review_within: 24h}"
	s := servedSite(t, siteOptions{operations: supervised("access", settings)})
	p := s.requester
	breakGlass := func(id string, warnings ...string) {
		p.click(*p.slash("status " + id).Message, "Break glass")
		p.modal(append(warnings, "for 2h")...)
		p.submit(slacksim.Form{"Reason": "incident 7"})
		code, _ := p.challenge()
		wantAbsent(t, p.modal(append(warnings, id, "for 2h")...), "countersign.break_glass", "params.")
		wantAbsent(t, p.submit(slacksim.Form{"Code": code}), "about to run")
	}
	second, first := p.ask("access for=2h reason=second"), p.ask("access for=2h reason=first")
	breakGlass(first)
	wantAbsent(t, p.modal(first, "Succeeded"), "exit status")
	breakGlass(second, "it will not start at once", "cooldown")
	p.modal(second, "On hold", "cooldown")
	wantAbsent(t, p.hears(second, "Glass was broken", "On hold"), "Succeeded")
	p.click(p.hears(second, "[Cancel]"), "Cancel")

	p.click(p.hears(first, "[Extend]"), "Extend")
	p.modal("cooldown", "The new one replaces it")

	s.super1.click(s.super1.hears(first, "Glass was broken", "[Flag]"), "Flag")
	s.super1.modal("Flag break glass", "for 2h")
	s.super1.submit(slacksim.Form{"Note": "no such incident"})
	p.hears(first, "was flagged", "Flagged by @u0super1", "no such incident")
	wantAbsent(t, s.super2.hears(first, "was flagged"), "[Accept]", "[Flag]")
	s.admin2.click(s.admin2.hears(first, "Flagged by @u0super1", "It is in force"), "Revert now")
	s.admin2.modal("Revert a grant now", "for 2h")
	s.admin2.answer()
	s.admin2.hears(first, "Reverted", "as @u0admin2 asked")
	s.allSent()
	for _, m := range slices.Concat(p.Messages(p.DM()), s.admin.Messages(s.admin.DM()), p.Messages(approvals)) {
		wantAbsent(t, m, "in force", "[Revert now]", "[Extend]", "countersign.", "exit status")
	}
	s.wantRuns("grant", "undo")
}

func TestExtendingAGrant(t *testing.T) {
	s := servedSite(t, siteOptions{operations: grantOf("day", "after: 24h, supersede: true") + grantOf("plain", "after: 24h"), files: undoFiles})
	first := s.approved("day reason=incident")
	s.requester.click(s.requester.hears(first, "[Extend]"), "Extend")
	s.requester.modal("The new one replaces it")
	s.requester.submit(slacksim.Form{})
	s.requester.modal("Replaces " + first)
	second := s.requester.answer()
	s.super1.approve(second)
	s.requester.hears(second, "in place of "+first)
	wantAbsent(t, s.requester.hears(first, "Superseded by "+second), "[")

	s.requester.click(s.requester.hears(s.approved("plain reason=incident"), "Test plain", "[Extend]"), "Extend")
	s.requester.modal("does not replace grants")
}

func TestSomebodyWhoIsLockedOutSeesWhatWaits(t *testing.T) {
	s := servedSite(t, siteOptions{})
	id := s.requester.ask(deletionOf("4521"))
	p := s.super1
	p.click(p.hears(id, "[Approve]"), "Approve")
	code, _ := p.challenge()
	for range 3 {
		p.typeCode(otherCode(code))
	}
	s.admin2.hears("@u0super1 was locked out")
	wantAbsent(t, p.hears(id, "while you are locked out"), "[Approve]")
	wantAbsent(t, p.homeTab(id, "account_id 4521", "while you are locked out"), saysNothingWaits, "[Approve]")

	s.admin.slash("unlock @u0super1")
	s.admin.answer()
	p.hears(saysWasUnlocked)
	s.allSent()
	p.wantMessages(p.DM(), saysApprovalWanted, 2) // the first call, redrawn, and a new one
}

func TestARestoreLeavesTheCardOfARunAlone(t *testing.T) {
	s := servedSite(t, siteOptions{})
	id := s.requester.ask(deletionOf("1"))
	s.allSent()
	s.write("audit.pub", s.cli("audit", "key"))
	s.cli("admin", "backup", "backup.db")
	s.super1.approve(id)
	s.requester.hears(id, "Succeeded")
	s.allSent()
	s.stopAll()

	s.follow("Restore a backup", 0)
	s.start()
	wantAbsent(t, s.requester.hears(id, "Outcome not known here"), "[Ask again]")
	s.admin.hears(id, "Outcome not known here", "[Settle]")
	s.allSent()
	s.bystander.sees(id, "Succeeded")
	s.super1.hears(id, "Succeeded")
	s.wantRuns("delete 1")
}
