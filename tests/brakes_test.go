package tests

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestStopsWorkWhileSlacksAPIIsDown(t *testing.T) {
	opt := siteOptions{operations: supervised("slow", "delay: 1h, run: {command: [./record, slow]}")}.lenient()
	opt.sim.RateScale = 1
	s := servedSite(t, opt)
	denied, cancelled, byHost := s.approved("slow reason=1"), s.approved("slow reason=2"), s.approved("slow reason=3")
	deniedCard, cancelledCard := s.bystander.sees(denied, "Scheduled"), s.bystander.sees(cancelled, "Scheduled")
	enrolled := s.admin2.hears("was enrolled for")
	s.stopAll()
	s.inStore(func(tx gate.Tx) error { return tx.SaveDirectory(nil) }) // so that nobody is known any more
	s.sim.Fail("users.info", slacksim.RateLimited, 10_000)
	s.sim.Fail("users.list", slacksim.RateLimited, 10_000)
	s.sim.Fail("views.open", slacksim.Lost, 10_000)
	s.start()

	s.super2.click(deniedCard, "Deny")
	s.super2.sees("You denied")
	s.requester.click(cancelledCard, "Cancel")
	s.cli("admin", "cancel", byHost)
	s.admin2.click(enrolled, "This wasn't me")
	s.requester.slash("revoke " + s.requester.fingerprint())
	wantText(t, s.admin.slash("freeze "+strings.Repeat("why ", 200)), "Frozen.", "note was cut to 500 characters")
	s.bystander.sees(denied, "Denied")
	s.bystander.sees(cancelled, "Cancelled", "@u0requester")
	s.bystander.sees(byHost, "Cancelled", "host:")
	if !s.admin2.record().Suspended || len(s.requester.record().Devices) > 0 {
		t.Error("the suspension or the revocation was refused")
	}
	s.cli("admin", "unfreeze")
	s.cli("admin", "freeze", "from the host")
	s.bystander.sees("frozen by host:", "from the host")
}

func TestAVetoWindowDoesNotPassUnseen(t *testing.T) {
	s := servedSite(t, siteOptions{operations: supervised("slow", "delay: 1s, run: {command: [./record, slow]}")})
	id := s.requester.ask("slow reason=1")
	card := s.super1.sees(id, "Waiting for approval")
	s.super1.click(card, "Approve")
	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals", Archived: true})
	s.super1.answer()
	s.eventually("the hold", func() bool { return strings.Contains(s.cli("audit", "export"), string(audit.Held)) })
	s.wantRuns()
	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals"})
	s.requester.hears(id, "Succeeded")
}
