package tests

import (
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestFreezeHoldsEveryNewRun(t *testing.T) {
	s := servedSite(t, siteOptions{})
	id := s.requester.ask("account_deletion account_id=1 reason=erasure")

	wantText(t, s.super1.slash("freeze"), "admins")
	wantText(t, s.admin.slash("freeze laptop stolen"), "Frozen.")
	s.bystander.sees("frozen by @u0admin.", "laptop stolen")
	wantText(t, s.requester.slash("account_deletion account_id=2 reason=erasure"), "frozen")
	s.super1.approve(id)
	s.bystander.sees(id, "On hold", "frozen")

	s.restart()
	wantText(t, s.requester.slash("status"), "Frozen by @u0admin", "/countersign unfreeze")
	s.requester.homeTab("Frozen by @u0admin")
	wantText(t, s.super1.slash("unfreeze"), "admins")
	s.admin2.slash("unfreeze")
	s.admin2.modal("End the freeze")
	wantText(t, s.requester.slash("status"), "Frozen")
	s.wantRuns()
	s.admin2.answer()
	s.bystander.sees("The freeze was ended by @u0admin2")
	s.requester.hears(id, "Succeeded")
	s.wantRuns("delete 1")
}

func TestThisWasNotMe(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("slow", "delay: 1h, run: {command: [./record, slow]}")})
	p := s.super1

	// On the message about a new device.
	theirs, approved := p.ask("slow reason=mine"), s.approved("slow reason=other")
	s.bystander.sees(approved, "Scheduled")
	p.click(p.hears("was enrolled for"), "This wasn't me")
	p.hears("Your account is suspended")
	s.bystander.sees("@u0super1 was suspended by @u0super1.", "devices stay enrolled")
	s.bystander.sees(theirs, "Cancelled", "suspended")
	card := s.bystander.sees(approved, "0 of 1")
	wantAbsent(t, card, "Approved by")
	wantText(t, p.slash("slow reason=again"), "suspended")
	p.click(card, "Approve")
	p.sees("⚠️", "suspended")

	wantText(t, s.super2.slash("restore @u0super1"), "admins")
	s.admin.ask("restore @u0super1")
	p.hears("was restored by @u0admin")
	p.approve(approved)

	// On the message about a lock.
	p = s.admin2
	p.slash("freeze")
	p.slash("unfreeze")
	code, _ := p.challenge()
	for range 3 {
		p.submit(slacksim.Form{"Code": otherCode(code)})
	}
	wantAbsent(t, s.bystander.sees("@u0admin2 was locked out"), "This wasn't me")
	p.click(p.hears("was locked out"), "This wasn't me")
	s.bystander.sees("@u0admin2 was suspended")
	wantText(t, p.slash("restore @u0admin2"), "suspended")
	s.wantRuns()
}
