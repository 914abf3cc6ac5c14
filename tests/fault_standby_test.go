//go:build unix

package tests

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

func TestPromotingAStandbyThatLags(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	database, proxy := proxiedDatabase(t, primary)
	s := newSite(t, siteOptions{
		database: database, edit: withMetrics, files: undoFiles,
		operations: grantOf("day", "after: 24h") + supervised("slow", "delay: 1h, run: {command: [./record, slow]}"),
	})
	srv := s.start()
	grant, vetoed, other := s.approved("day reason=incident"), s.approved("slow reason=tidy"), s.requester.ask(deletionOf("1"))
	s.requester.hears(grant, "Succeeded")
	s.allSent()

	standby := primary.Standby(t)
	check(t, standby.Stop())
	s.super2.click(s.super2.hears(vetoed, "[Deny]"), "Deny")
	s.super2.modal("will not start before")
	s.super2.submit(slacksim.Form{})
	s.admin.ask("suspend @u0super1")
	s.requester.hears(vetoed, "Denied")
	s.super1.hears("suspended")
	s.allSent()

	check(t, primary.Crash())
	check(t, standby.Restart())
	check(t, standby.Promote())
	proxy.leadTo(standby.Addr())

	lost := []string{"has lost its latest changes", "request.denied " + vetoed, "U0SUPER1", "admin void"}
	s.admin2.hears(lost...)
	s.bystander.sees(lost...)
	srv.awaitReadiness(false)
	wantText(t, printed(srv.scrape()), "countersign_commits_lost 1")
	wantText(t, s.cliFails(1, "doctor"), "lost commits", "admin void")
	wantText(t, printed(s.cli("audit", "list", "--person", "server")), "request.denied "+vetoed)

	// Neither a restart nor somebody whose suspension was lost starts anything, but stops and reverts go on.
	s.stopAll()
	s.amend(vetoed, func(r *request.Request) { r.RunAt, r.Veto = time.Now(), nil })
	s.timeIsUp(grant)
	srv = s.start()
	s.requester.hears(grant, "Reverted")
	s.super1.approve(other)
	s.bystander.sees(other, "On hold", "lost")
	s.requester.click(s.requester.sees(other, "[Cancel]"), "Cancel")
	s.requester.sees(other, "Cancelled")
	srv.awaitReadiness(false)

	wantText(t, printed(s.cli("admin", "void")), vetoed)
	srv.awaitReadiness(true)
	s.bystander.sees("Requests can start again")
	s.requester.hears(vetoed, "Outcome not known here")
	s.requester.hears(s.approved(deletionOf("2")), "Succeeded")
	s.wantRuns("grant", "undo", "delete 2")
	wantText(t, printed(s.cli("audit", "verify")), "WARNING", "lost commits")
}
