package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func TestHomeTab(t *testing.T) {
	onBothTransports(t, siteOptions{operations: grantOf("day", "after: 24h"), files: undoFiles}, func(t *testing.T, s *site) {
		wantAbsent(t, s.newcomer.homeTab(saysNothingWaits, saysNoDevice, "Not locked"), "New request", "Screening inbox")

		id := s.requester.ask("day reason=incident")
		wantAbsent(t, s.requester.homeTab(id, "[Cancel]", "[Screening inbox]", s.requester.fingerprint()), "[Approve]", "[Deny]")
		wantAbsent(t, s.bystander.homeTab(saysNothingWaits), id)
		wantAbsent(t, s.guest.homeTab("⚠️"), id)

		home := s.super2.homeTab("Waiting for your approval\nTest day", id)
		wantAbsent(t, home, "[Cancel]")
		s.super2.click(home, "Details")
		s.super2.modal(id, "incident")
		s.super2.press("Approve")
		s.super2.answer()
		_, err := s.super2.WaitHome(s.ctx(), saysNothingWaits) // without a refresh
		check(t, err)

		s.requester.hears(id, "Succeeded")
		s.requester.click(s.requester.homeTab("Active grants\nTest day", "Timed grant: reverts"), "Revert now")
		s.requester.answer()
		s.requester.hears(id, "Reverted")
		s.requester.homeTab("No grant of yours", "Reverted")
	})
}

func TestHomeTabAtItsFullest(t *testing.T) {
	title := strings.Repeat("<&>", 25)
	s := servedSite(t, siteOptions{edit: func(text string) string {
		return strings.NewReplacer("Delete an account", `"`+title+`"`, "admins: [", "admins: [U0SUPER1, ").Replace(text)
	}})
	p := s.super1
	for range 4 {
		s.enrol(&person{id: p.id, key: newKey()})
	}
	// Copies of one real request fill every section, the oldest being the person's own grants.
	model := s.requester.ask("account_deletion account_id=1 reason=erasure")
	var ids, open []string
	s.inStore(func(tx gate.Tx) error {
		for i := range 15 + 16 + 17 + 18 { // each section's button then has a label of its own
			r, err := tx.Request(request.ID(model))
			check(t, err)
			r.ID = request.ID(fmt.Sprintf("r-copyof%c%c", 'a'+i/26, 'a'+i%26))
			r.Created = r.Created.Add(time.Duration(i) * time.Millisecond)
			switch {
			case i < 15:
				r.Requester, r.State, r.Result = p.id, request.Succeeded, &request.Result{At: r.Created}
				r.Grant = &request.Grant{State: request.GrantActive, Due: r.Expires}
			case i < 15+16:
				r.Requester, open = p.id, append(open, string(r.ID))
			case i < 15+16+17:
				r.State, r.Result = request.Unknown, &request.Result{At: r.Created}
			}
			ids = append(ids, string(r.ID))
			check(t, tx.SaveRequest(r))
		}
		return nil
	})
	p.slash("freeze")

	home := p.homeTab("Frozen", "To settle", "[Settle]", "[Revert now]", "[Approve]")
	var reached strings.Builder
	for _, block := range home.Blocks {
		for _, c := range block.Controls() {
			if c.ActionID == "list" {
				p.click(home, c.Text.Text)
				reached.WriteString(p.modal("These are").String())
			}
		}
	}
	reached.WriteString(home.String())
	wantText(t, &reached, ids...)
	wantText(t, home, "Your requests\n"+title+"\n@u0super1 asks for account_deletion · "+open[0])
	if n := strings.Count(home.String(), "[Revoke "); n != 5 {
		t.Fatalf("%d devices are shown, want 5", n)
	}
	wantText(t, p.slash("status"), append(ids[:25], "The Home tab has 6 more")...)
}

func TestOneReminder(t *testing.T) {
	s := servedSite(t, siteOptions{edit: func(text string) string { return strings.Replace(text, "approvals: 1", "approvals: 2", 1) }})
	id := s.requester.ask("account_deletion account_id=4521 reason=erasure")
	s.super1.approve(id)
	s.super2.hears(id, saysApprovalWanted, "4521", "erasure")
	s.amend(id, func(r *request.Request) {
		if ahead := r.Expires.Sub(r.RemindAt); ahead != 15*time.Minute {
			t.Errorf("the reminder is due %s before the end", ahead)
		}
		r.RemindAt, r.Expires = r.RemindAt.Add(-45*time.Minute), r.Expires.Add(-45*time.Minute)
	})
	reminder := s.super2.hears(id, "Reminder")
	s.allSent()
	s.restart()
	s.allSent()
	for p, want := range map[*person]int{s.super2: 1, s.super1: 0, s.requester: 0, s.guest: 0, s.bystander: 0} {
		p.wantMessages(p.DM(), "Reminder", want)
	}
	s.super2.click(reminder, "Details")
	s.super2.must(s.super2.Click(s.ctx(), s.super2.modal(id), "Approve"))
	s.super2.answer()
	s.requester.hears(id, "Succeeded")
}

func TestHomeTabEndsOnItsNewestState(t *testing.T) {
	s := servedSite(t, siteOptions{})
	id := s.requester.ask("account_deletion account_id=1 reason=erasure")
	home := s.requester.homeTab(id, "[Cancel]")

	const slow = time.Second
	s.sim.Delay("views.publish", slow)
	published := len(s.sim.Calls("views.publish"))
	s.requester.click(home, "Refresh")
	s.eventually("the slow drawing to start", func() bool { return len(s.sim.Calls("views.publish")) > published })
	s.sim.Delay("views.publish", 0)
	s.requester.click(home, "Cancel")
	time.Sleep(slow) // by now it has landed, on top of any that overtook it
	_, err := s.requester.WaitHome(s.ctx(), id, "Cancelled")
	check(t, err)
}
