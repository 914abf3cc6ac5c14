package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// quietSite has Slack's real rate limits, and no enrolments to announce. Unless approvers is 0,
// the supervisors are that many enrolled people, among them super1.
func quietSite(t testing.TB, opt siteOptions, approvers int) *site {
	opt.sim.RateScale = 1
	s := newSite(t, opt.lenient())
	if approvers > 0 {
		ids := []slacksim.UserID{s.super1.id}
		var crowd []*person
		for i := range approvers - 1 {
			p := s.addPerson(slacksim.User{ID: slacksim.UserID(fmt.Sprintf("U0APPROVER%03d", i))})
			crowd, ids = append(crowd, p), append(ids, p.id)
		}
		s.enrol(crowd...)
		s.sim.SetGroup(supervisorsGroup, ids...)
	}
	s.dropQueued()
	return s
}

func (s *site) dropQueued() {
	s.inStore(func(tx gate.Tx) error {
		queued, err := gatetest.Queued(tx)
		for _, item := range queued {
			_, err := tx.RemoveMessage(item)
			check(s.t, err)
		}
		return err
	})
}

func (s *site) linkTo(m slacksim.Message) string {
	return strings.TrimSuffix(s.sim.APIURL(), "api/") + "archives/" + string(m.Channel) + "/p" + strings.ReplaceAll(m.TS, ".", "")
}

// rateLimited counts the calls that Slack answered with a 429.
func (s *site) rateLimited() int {
	return len(slices.DeleteFunc(s.sim.Traffic(), func(r slacksim.Record) bool { return !strings.Contains(r.Body, `"ratelimited"`) }))
}

// askMany makes requests as fast as it can. It fails if one is refused.
func (s *site) askMany(n int) (ids []string) {
	for i := range n {
		ids = append(ids, s.requester.ask(deletionOf(fmt.Sprint(i+1))))
	}
	return ids
}

func TestABurstStaysWithinSlacksLimits(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{}, 110) // more than users.info allows at once
	s.start()
	ids := s.askMany(12) // more than a channel allows at once
	s.admin.slash("freeze")
	s.bystander.sees("was frozen")
	for _, id := range ids {
		s.bystander.sees(id, "[Approve]")
	}
	s.super1.approve(ids[0]) // who is last in the queue of calls
	if n := s.rateLimited(); n > 0 {
		t.Errorf("Slack limited %d calls", n)
	}
}

// BenchmarkManyApprovers is 20 requests for 200 approvers, and then a freeze, under Slack's real limits.
func BenchmarkManyApprovers(b *testing.B) {
	for b.Loop() {
		s := quietSite(b, siteOptions{}, 200)
		s.start()
		start := time.Now()
		ids := s.askMany(20)
		asked := time.Now()
		s.admin.slash("freeze")
		s.bystander.sees("was frozen")
		b.ReportMetric(asked.Sub(start).Seconds(), "asking-s")
		b.ReportMetric(time.Since(asked).Seconds(), "freeze-s")
		for _, id := range ids {
			s.bystander.sees(id, "[Approve]")
		}
		b.ReportMetric(time.Since(start).Seconds(), "cards-s")
		s.super1.approve(ids[0])
		b.ReportMetric(float64(s.rateLimited()), "429s")
		b.ReportMetric(float64(len(s.sim.Calls("users.info"))), "look-ups")
		s.stopAll()
	}
}

func TestACallFollowsItsRequest(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{edit: strings.NewReplacer("approvals: 1", "approvals: 2").Replace}, 0)
	s.start()
	id := s.requester.ask(deletionOf("1"))
	call := s.super1.hears(id, "[Approve]")
	if link := s.linkTo(s.bystander.sees(id, "0 of 2")); !strings.Contains(fmt.Sprint(call.Reading.Live), link) {
		t.Errorf("the call does not link to %s: %v", link, call.Reading.Live)
	}
	s.super2.hears(id, "[Approve]")
	s.super1.approve(id)
	wantAbsent(t, s.super1.hears(id, saysYouApproved, "[Deny]"), "[Approve]")

	s.amend(id, func(r *request.Request) { r.RemindAt = time.Now() })
	s.super2.hears(id, "Reminder", "[Approve]", "[Deny]")
	s.requester.click(s.requester.sees(id, "1 of 2"), "Cancel")
	wantAbsent(t, s.super1.hears(id, "Cancelled", "by @u0requester", "You approved it"), "[")
	s.allSent()
	s.super2.wantMessages(s.super2.DM(), "Cancelled: Delete an account", 2) // the call and the reminder
	if edits := s.super1.hears(id).Edits + s.super2.hears(id).Edits; edits != 3 {
		t.Errorf("two messages with three changes between them took %d updates", edits)
	}
	s.super1.wantMessages(s.super1.DM(), id, 1)
	s.newcomer.wantMessages(s.newcomer.DM(), id, 0) // who has no device
}

func TestACallThatIsNoLongerWantedIsDropped(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{}, 0)
	s.sim.Fail("users.list", slacksim.Lost, 1000)
	s.start()
	s.requester.slash("help")
	s.sim.Fail("users.info", slacksim.Lost, 1000)
	id := s.requester.ask(deletionOf("1"))
	s.eventually("a call to be tried", func() bool { return len(s.sim.Calls("users.info")) > 1 })
	s.requester.click(s.requester.sees(id, "0 of 1"), "Cancel")
	s.bystander.sees(id, "Cancelled")
	s.sim.Recover("users.info")
	s.allSent()
	s.super1.wantMessages(s.super1.DM(), id, 0)
}

func TestAClosedChannelIsReportedUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{}, 0)
	s.sim.Fail("users.list", slacksim.Lost, 1000)
	s.start()
	s.requester.slash(deletionOf("1"))
	s.requester.challenge()
	s.sim.Fail("users.info", slacksim.Lost, 1000) // an alarm does without
	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals", Archived: true})
	id := s.requester.answer()
	s.cli("admin", "backup", "copy.db") // a notice, which is given up
	s.admin2.hears("could not post to #approvals", "is_archived")
	s.sim.Recover("users.info")
	s.super1.hears(id, "[Approve]", "#approvals")
	s.admin.homeTab("could not post to #approvals")
	wantAbsent(t, s.super1.homeTab(id), "could not post")

	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals"})
	s.bystander.sees(id, "[Approve]")
	s.bystander.sees("can post here again")
	check(t, s.sim.Wait(s.ctx(), func() bool {
		home, _ := s.admin.Home()
		return !strings.Contains(home.String(), "could not post")
	}))
	s.allSent()
	s.admin.wantMessages(s.admin.DM(), "could not post", 1)
}

func TestARefusedMessageIsGivenUpCountedAndReported(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{edit: withMetrics}, 0)
	s.inStore(func(tx gate.Tx) error {
		return outbox.Queue(tx, outbox.Message{Kind: outbox.Checkpoint, Checkpoint: "first"}, nil, time.Now())
	})
	s.sim.Fail("chat.postMessage", "invalid_blocks", 3) // the admins' reports too, which must not breed more
	server := s.start()
	s.allSent()
	if posts := len(s.sim.Calls("chat.postMessage")); posts != 3 {
		t.Errorf("%d posts, want the checkpoint and two reports", posts)
	}
	s.admin.homeTab("Slack refused a message", "invalid_blocks")
	wantText(t, printed(server.scrape()), "countersign_outbox_abandoned_total 3")
}

func TestHomeRefreshesWhenWhatItShowsChanges(t *testing.T) {
	t.Parallel()
	s := quietSite(t, siteOptions{}, 0)
	s.start()
	s.super1.homeTab(saysNothingWaits)
	s.bystander.homeTab(saysNothingWaits)
	id := s.requester.ask(deletionOf("1"))
	_, err := s.super1.WaitHome(s.ctx(), id)
	check(t, err)
	s.stopAll()
	if n := len(s.sim.Calls("views.publish")); n != 3 {
		t.Errorf("Home was published %d times, want twice on opening and once for the approver", n)
	}
}

func TestEachMessageGoesToItsOwnChannel(t *testing.T) {
	t.Parallel()
	const private, notices slacksim.ChannelID = "C0PRIVATE", "C0NOTICES"
	s := quietSite(t, siteOptions{
		edit: strings.NewReplacer("channel: C0APPROVALS", "channel: C0APPROVALS, notices: C0NOTICES").Replace,
		operations: `
  payroll: {title: Payroll, requesters: ops, approvals: 0, channel: C0PRIVATE, run: {command: [./record]}, revert: {after: 1h, command: [./fail]}}
`, files: map[string]string{"fail": "#!/bin/sh\nexit 1\n"},
	}, 0)
	await := func(in slacksim.ChannelID, texts ...string) {
		_, err := s.admin.WaitMessage(s.ctx(), in, texts...)
		check(t, err)
	}
	for _, id := range []slacksim.ChannelID{private, notices} {
		s.sim.SetChannel(slacksim.Channel{ID: id})
		s.sim.Join(id, slacksim.BotUserID, s.admin.id)
	}
	s.start()
	id := s.requester.ask("payroll reason=confidential")
	await(private, id, "Succeeded")

	s.configure(func(text string) string { return strings.Replace(s.opt.edit(text), "channel: C0PRIVATE, ", "", 1) })
	s.restart()
	early := s.requester.ask("revert " + id)
	await(private, id, saysRevertFailed, "[Settle]")
	s.amend(early, func(r *request.Request) {
		if string(r.Channel) != string(private) {
			t.Errorf("the request to revert it has the channel %q", r.Channel)
		}
	})
	s.admin.ask("settle " + id + " outcome=reverted reason=undone")
	await(private, id, "was settled")
	await(approvals, "configuration changed")
	s.cli("admin", "backup", "copy.db")
	await(notices, "backup")
	s.admin.slash("freeze")
	await(approvals, "was frozen")
	s.allSent()
	s.admin.wantMessages(private, id, 3) // the card, the alarm and the settlement
	s.admin.wantMessages(approvals, id, 0)
	s.admin.wantMessages(notices, id, 0)
	s.admin.wantMessages(approvals, "backup", 0)
}
