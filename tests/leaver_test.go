package tests

import "testing"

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

	// The configured operation keeps its word.
	s.bystander.sees(s.requester.ask("offboard reason=mine"), "0 of 1")
	s.admin.ask("countersign.offboard @u0super1")
	s.admin.hears("@u0super1 was offboarded by @u0admin", "ended: device", "left: a place in groups.")
}
