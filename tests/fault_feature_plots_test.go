//go:build unix

package tests

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// These plots use links, superseding, break glass, look-ups, previews and long texts.

// byLinks has nobody type a code.
func (s *story) byLinks() {
	s.postAnswer(s.requester, s.read(s.begin()))
	s.postAnswer(s.approvers[0], s.openLink(s.approvers[0]))
}

// deniedOnPage has another approver answer from a dialog that was open at the time.
func (s *story) deniedOnPage() {
	s.ask()
	view := s.challengeFor(s.approvers[0])
	s.denyOnPage(s.approvers[1], s.openLink(s.approvers[1]), s.d.anyURL)
	s.giveCode(s.approvers[0], view)
}

// outcome waits for the request to end.
func (s *story) outcome() request.State {
	return s.follow(s.challenge, "an outcome", func(now api.Status) bool { return now.Ending != nil }).State
}

// superseded asks for a short grant in place of a long one, until that succeeds.
func (s *story) superseded() {
	short := plot{name: "superseding", operation: "lease for=1s", endings: ran, grants: leased}
	s.approved()
	s.outcome()
	for done := false; !done; {
		next := s.again(short)
		next.approved()
		done = next.outcome() == request.Succeeded
	}
}

func (s *story) glassBroken() {
	s.ask()
	form := s.openModal(s.requester, "Breaking glass skips", func(window *person) (slacksim.Ack, error) { return s.press(window, "Break glass") })
	view := s.fillIn(s.requester, form, slacksim.Form{"Reason": "nobody answers"})
	s.note(glassSent, s.requester)
	s.confirmAside(s.requester, view)

	reviewer := s.approvers[0]
	call := s.message(reviewer, "Accept")
	s.confirmAside(reviewer, s.openModal(reviewer, "cs1.", func(window *person) (slacksim.Ack, error) { return window.ClickStale(s.ctx, call, "Accept") }))
	s.note(reviewAccepted, reviewer)
}

// setOwner has the story's look-up print a person, and then exit with a status.
func (s *story) setOwner(p *person, status int) {
	s.setFile("owner", fmt.Sprint(p.id, " ", status))
}

// askOwner returns the challenge of the first approver, whom the look-up lists.
func (s *story) askOwner() slacksim.View {
	s.setOwner(s.approvers[0], 0)
	s.ask()
	return s.challengeFor(s.approvers[0])
}

// ownerChanges has the former owner approve, whom the look-up listed when the request was made but lists no longer.
func (s *story) ownerChanges() {
	former, present := s.approvers[0], s.approvers[1]
	view := s.askOwner()
	s.note(ownerNamed, present)
	s.setOwner(present, 0)
	s.giveCode(former, view)
	now := s.follow(s.challenge, "the approval to lapse", func(now api.Status) bool { return now.State != request.Scheduled })
	if now.State == request.Pending { // otherwise the verdict says what went wrong
		s.giveCode(present, s.challengeFor(present))
	}
}

// lookUpFails mends the look-up once it has held up the start.
func (s *story) lookUpFails() {
	owner := s.approvers[0]
	view := s.askOwner()
	s.note(lookUpBroken, owner)
	s.setOwner(owner, 1)
	allAtOnce(func() { s.giveCode(owner, view) }, func() {
		s.follow(s.challenge, "a hold", func(now api.Status) bool {
			return now.Ending != nil || (now.Hold == request.Unconfirmed && s.did(lookUpFailed))
		})
		s.note(ownerNamed, owner)
		s.setOwner(owner, 0)
	})
}

const saysPreviewFailed = "The preview failed"

// previewed plays on from an approver's challenge. People ask again if the preview fails, as it does when the executor is killed.
func previewed(play func(s *story, approval slacksim.View)) func(*story) {
	return func(s *story) {
		for ; ; s = s.again(s.plot) {
			s.preview = fmt.Sprintf("story %d\naffects Zoë's <b>account</b>", s.number)
			s.setFile("affected", s.preview)
			s.ask()
			if view := s.challengeFor(s.approvers[0], s.shows(saysPreviewFailed)); strings.Contains(view.String(), "cs1.") {
				play(s, view)
			}
			if s.outcome() != request.Cancelled {
				return
			}
			s.persist("the card to say why", func(int) (bool, string) { return s.shows("Cancelled")(), "" })
			if !s.shows(saysPreviewFailed)() {
				return
			}
		}
	}
}

func (s *story) signs(approval slacksim.View) { s.postAnswer(s.approvers[0], s.read(approval)) }

func (s *story) executorCutOff(approval slacksim.View) {
	s.giveCode(s.approvers[0], approval)
	s.killRunner()
}

func (s *story) previewChanges(approval slacksim.View) {
	s.setFile("affected", "everything")
	s.note(previewChanged, s.approvers[0])
	s.signs(approval)
}

// longText fills Slack's form with what is easily changed on the way, until a run succeeds.
func (s *story) longText() {
	for line := 1; utf8.RuneCountInString(s.text) < 2900; line++ {
		s.text += fmt.Sprintf("  update t\tset name = '“Zoë” <@U0ADMIN> &amp; 語 $HOME \\n' where id = %d%d;  \n\n", s.number, line)
	}
	if s.approved(); s.outcome() != request.Succeeded {
		s.again(s.plot).longText()
	}
}
