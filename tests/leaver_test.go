package tests

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestRunbookForALeaver(t *testing.T) {
	s := servedSite(t, siteOptions{})
	id := s.requester.ask(aDeletion)
	wantText(t, s.followPage("people.md", "Somebody leaves", 0, "USER", string(s.requester.id)), "Would end:", "Ended:", id, s.requester.fingerprint())
	s.bystander.sees(id, "Cancelled")
	s.bystander.sees("was offboarded by host:")
}

func TestAnAdminSuspendsAndOffboardsFromSlack(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("offboard", "run: {command: [./record, theirs]}")})
	wantText(t, s.super2.slash("suspend @u0super1"), "admins")
	s.admin.ask("suspend @u0super1 laptop stolen")
	s.bystander.sees("@u0super1 was suspended by @u0admin", "laptop stolen")

	// The word offboard still means the configured operation, so the built-in one needs its full name.
	s.bystander.sees(s.requester.ask("offboard reason=mine"), "0 of 1")
	s.admin.ask("countersign.offboard @u0super1")
	s.admin.hears("@u0super1 was offboarded by @u0admin", "ended: device", "left: a place in groups.")
}

func TestTheAdminsOffboardSomebodyWhoIsDeactivated(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("access", `run: {command: [./record, add, '{request.requester}']},
    revert: {after: 8h, command: [./record, remove, '{request.requester}']}`)})
	id := s.requester.ask("access reason=incident")
	s.super1.approve(id)
	s.requester.hears(id, "done:")
	s.stopAll()
	s.sim.SetUser(slacksim.User{ID: s.requester.id, Deactivated: true})
	// A change of the groups makes a server list everybody at once, and not after ten minutes.
	s.configure(func(text string) string { return strings.Replace(text, "U0REQUESTER, ", "", 1) })
	s.start()
	s.start() // Two servers notice, and only one may tell the admins.

	news := s.admin.hears("@u0requester as deactivated", "device "+s.requester.fingerprint(), "grant "+id)
	s.wantRuns("add U0REQUESTER")
	s.admin.click(news, "Offboard")
	s.admin.answer()
	s.eventually("the revert", func() bool { return len(s.runs()) == 2 })
	s.wantRuns("add U0REQUESTER", "remove U0REQUESTER")

	s.admin2.hears("@u0requester was offboarded by @u0admin")
	s.admin2.click(s.admin2.hears("as deactivated"), "Offboard")
	s.admin2.hears("nothing to offboard now")
	if told := len(s.logged(audit.Deactivated)); told != 1 {
		t.Errorf("the admins were told %d times", told)
	}
}
