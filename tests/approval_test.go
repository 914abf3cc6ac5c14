package tests

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestWhoMayApprove(t *testing.T) {
	opt := siteOptions{operations: twoApprovalsOperation, sim: slacksim.Options{Grid: true}}
	onBothTransports(t, opt.lenient(), func(t *testing.T, s *site) {
		colleague := s.addPerson(slacksim.User{ID: "W0COLLEAGUE", Kind: slacksim.Colleague})
		visitor := s.addPerson(slacksim.User{ID: "U0VISITOR", Kind: slacksim.SingleChannelGuest})
		robot := s.addPerson(slacksim.User{ID: "U0ROBOT", Kind: slacksim.Bot})
		leaver := s.addPerson(slacksim.User{ID: "U0LEAVER", Deactivated: true})
		s.enrol(colleague, visitor, robot, leaver)
		s.sim.SetGroup(supervisorsGroup, s.super1.id, s.super2.id, s.newcomer.id, s.guest.id, s.outsider.id, colleague.id, visitor.id, robot.id, leaver.id)
		s.restart() // it had listed the group already

		id := s.super1.ask("wipe reason=retired") // a supervisor, and so an approver of other people's
		card := s.super1.sees(id, "0 of 2")
		for p, why := range map[*person]string{
			s.bystander: "Only members of supervisors", s.admin: "Only members of supervisors", s.super1: "your own request",
			s.guest: "is a guest", visitor: "is a guest", s.outsider: "another organisation", robot: "is a bot", leaver: "is deactivated",
		} {
			p.pressRefused(card, "Approve", why)
			p.pressRefused(card, "Deny", why)
		}
		s.newcomer.pressRefused(card, "Approve", "device")
		for _, command := range []string{"", "help", "status", "status " + id, "devices", "enroll", "account_deletion", "account_deletion what=else"} {
			wantText(t, s.guest.slash(command), "is a guest")
		}

		// An approver's modal is of no use to somebody else.
		s.super2.click(s.super2.hears(id, saysApprovalWanted), "Approve")
		code, _ := s.super2.challenge()
		wantText(t, s.bystander.must(s.bystander.SubmitStale(s.ctx(), s.super2.modal(), slacksim.Form{"Code": code})), "Only members of supervisors")
		s.super2.answer()
		s.super2.pressRefused(s.super2.sees(id, "1 of 2"), "Approve", "already")
		s.wantRuns()

		colleague.approve(id)
		s.bystander.sees(id, "Succeeded", "Approved by @u0super2, @w0colleague")
		s.wantRuns("wipe")
		s.allSent()
		for _, p := range []*person{s.super1, s.bystander, s.guest, visitor, s.outsider} {
			for _, message := range p.Messages(p.DM()) {
				wantAbsent(t, message, saysApprovalWanted)
			}
		}
	})
}

const cooldownOperation = `
  rotate:
    title: Rotate a key
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 1h
    run:
      command: [./record, rotate]
`

// answerAtOnce submits each person's right code at the same moment, and counts
// those that were accepted. Somebody named twice clicks twice.
func answerAtOnce(people ...*person) (accepted int) {
	t := people[0].site.t
	start, acks := make(chan struct{}), make([]slacksim.Ack, len(people))
	var all sync.WaitGroup
	for i, p := range people {
		code, _ := p.challenge()
		view := p.modal()
		all.Go(func() {
			<-start
			var err error
			if acks[i], err = p.SubmitStale(t.Context(), view, slacksim.Form{"Code": code}); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	all.Wait()
	for _, ack := range acks {
		accepted += strings.Count(ack.String(), saysCodeAccepted)
	}
	return accepted
}

func TestACommandRunsOnce(t *testing.T) {
	onBothTransports(t, siteOptions{operations: cooldownOperation}.lenient(), func(t *testing.T, s *site) {
		for account, approvers := range map[string][]*person{"1": {s.super1, s.super2}, "2": {s.super1, s.super1}} {
			id := s.requester.ask(deletionOf(account))
			card := s.super1.sees(id, saysWaitingForApproval)
			for _, p := range approvers {
				p.click(card, "Approve")
				p.challenge()
			}
			if accepted := answerAtOnce(approvers...); accepted != 1 {
				t.Fatalf("%d codes were accepted for account %s, want 1", accepted, account)
			}
			s.requester.hears(id, "Succeeded")
			s.wantRuns("delete " + account)
			s.write("runs.log", "")
		}

		s.sim.SetRepeats(2)
		s.admin.slash(deletionOf("3"))
		code, _ := s.admin.challenge()
		s.admin.typeCode(otherCode(code), "2 tries left")
		s.admin.typeCode(otherCode(code), "1 try left")
		id := s.admin.answer()
		s.super1.approve(id)
		s.admin.hears(id, "Succeeded")
		s.sim.SetRepeats(0)
		if status := s.admin.slash("status"); strings.Count(status.String(), "account_deletion") != 1 {
			t.Errorf("one command made several requests:\n%s", status)
		}

		// Two requests under one cooldown, approved at the same moment.
		ids := []string{s.requester.ask("rotate reason=first"), s.requester.ask("rotate reason=second")}
		s.super1.click(s.super1.sees(ids[0], saysWaitingForApproval), "Approve")
		s.super2.click(s.super2.sees(ids[1], saysWaitingForApproval), "Approve")
		if accepted := answerAtOnce(s.super1, s.super2); accepted != 2 {
			t.Fatalf("%d approvals were accepted, want 2", accepted)
		}
		s.requester.sees("Rotate a key", "On hold", "in its cooldown")
		s.requester.hears("Rotate a key", "Succeeded")
		s.wantRuns("delete 3", "rotate")

		refusal := s.requester.slash("rotate")
		wantText(t, refusal, "in its cooldown")
		_, after, _ := strings.Cut(refusal.String(), "Try again ")
		if end, err := time.Parse(time.DateTime+" MST.", after); err != nil || time.Until(end).Round(20*time.Minute) != time.Hour {
			t.Errorf("the cooldown does not end in an hour: %s", refusal)
		}
		s.requester.slash("")
		s.requester.must(s.requester.Select(s.ctx(), s.requester.modal(saysChooseOperation), "choose", "Rotate a key"))
		s.requester.modal("in its cooldown", after, saysChooseOperation)
		s.admin.slash("rotate") // the cooldown is the requester's alone
		s.admin.modal("Rotate a key", "Reason")
	})
}

const briefOperation = `
  brief:
    title: Decide quickly
    requesters: ops
    approvers: supervisors
    approvals: 1
    expires: 1s
    run:
      command: [./record, brief]
`

func TestARequestThatEndsWithoutRunning(t *testing.T) {
	onBothTransports(t, siteOptions{operations: briefOperation + cooldownOperation}.lenient(), func(t *testing.T, s *site) {
		expiring := s.requester.ask("brief reason=soon")
		open := func(command string) (string, slacksim.Message) {
			id := s.requester.ask(command)
			return id, s.super1.sees(id, saysWaitingForApproval)
		}

		id, card := open(deletionOf("1"))
		s.super2.click(card, "Approve")
		code, _ := s.super2.challenge()
		s.super1.click(card, "Deny")
		s.super1.modal("Note")
		wantText(t, s.super1.submit(slacksim.Form{"Note": "wrong <!here> account"}), "You denied")
		wantAbsent(t, s.bystander.sees(id, "Denied", "by @u0super1", "wrong <!here> account"), "[Approve]")
		s.requester.hears(id, "Denied", "wrong <!here> account")
		s.super2.typeCode(code, "no longer open")

		id, card = open(deletionOf("2"))
		s.super1.pressRefused(card, "Cancel", "Only the requester or an admin")
		s.requester.click(card, "Cancel")
		s.bystander.sees(id, "Cancelled", "by @u0requester")
		s.super1.pressRefused(card, "Approve", "no longer open")

		wantAbsent(t, s.bystander.sees(expiring, "Expired"), "[Approve]")
		s.requester.hears(expiring, "Expired")

		id, card = open(deletionOf("3"))
		untouched, _ := open("rotate reason=yearly")
		s.configure(strings.NewReplacer("[./record, delete,", "[./record, purge,").Replace)
		s.restart()
		s.bystander.sees(id, "Cancelled", "definition")
		s.super1.pressRefused(card, "Approve", "no longer open")
		s.super1.approve(untouched)
		s.requester.hears(untouched, "Succeeded")
		s.wantRuns("rotate")
	})
}

func TestRequestRateLimits(t *testing.T) {
	// One request a minute leaves a slow machine no time to earn another.
	limits := func(user, site string) func(string) string {
		return strings.NewReplacer("user_requests_per_minute: 1000", "user_requests_per_minute: "+user, " requests_per_minute: 1000", " requests_per_minute: "+site).Replace
	}
	onBothTransports(t, siteOptions{edit: limits("1", "2")}.lenient(), func(t *testing.T, s *site) {
		id := s.requester.ask(deletionOf("1"))
		wantText(t, s.requester.slash(deletionOf("2")), "too quickly", "Try again 20")
		s.admin.ask(deletionOf("3"))
		wantText(t, s.super1.slash(deletionOf("4")), "too many requests", "Try again 20")

		s.requester.slash("account_deletion")
		s.requester.modal("Reason")
		wantText(t, s.requester.submit(slacksim.Form{"account_id": "5", "Reason": "by the form"}), "too quickly", "Try again in")

		s.super1.approve(id) // only new requests are limited
		s.requester.hears(id, "Succeeded")
	})
}

func TestAnApproverWhoLeavesTheUserGroup(t *testing.T) {
	onBothTransports(t, siteOptions{operations: twoApprovalsOperation}.lenient(), func(_ *testing.T, s *site) {
		id := s.requester.ask("wipe reason=retired")
		s.super1.approve(id)
		s.sim.SetGroup(supervisorsGroup, s.super2.id, s.bystander.id)
		time.Sleep(5 * time.Second) // too old for a start, though not for an approval
		s.super2.approve(id)

		card := s.bystander.sees(id, "1 of 2", "Approved by @u0super2")
		s.wantRuns()
		s.super1.pressRefused(card, "Approve", "Only members of supervisors")
		s.bystander.approve(id)
		s.requester.hears(id, "Succeeded", "Approved by @u0super2, @u0bystander")
		s.wantRuns("wipe")
	})
}
