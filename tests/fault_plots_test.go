//go:build unix

package tests

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// A plot is what people do with a request, and how it may end.
type plot struct {
	name            string
	operation       string // with any parameter that chooses a rule
	seconds, status int    // how long the command takes, and how it exits
	locksOut        bool
	leaves          []mark               // what the audit log must show of it, beside its ending
	grants          []request.GrantState // how its grant may end, if it leaves one
	endings         []request.State
	play            func(*story)
}

// drillApprovals says how many approvals a plot's operation gets. Breaking glass takes the place of urgent's one.
var drillApprovals = map[string]int{
	"one": 1, "two": 2, "brief": 1, "ruled size=1": 1, "ruled size=9": 2, "grant": 1, "sticky": 1, "signed": 1,
	"linked": 1, "urgent": 0, "owned": 1, "lease for=8h": 1, "lease for=1s": 1, "text": 1, "fickle": 1,
}

// Any run is unknown if its server dies, or loses the database while it commits the start.
var ran = []request.State{request.Succeeded, request.Unknown}

var cutOffPlot = plot{name: "cut off", operation: "one", seconds: 6, endings: []request.State{request.Unknown}, play: (*story).cutOff}

// leased is how a grant of the operation lease may end. A late result can leave even a superseded one to be reverted.
var leased = []request.GrantState{request.GrantSuperseded, request.GrantReverted}

var drillPlots = func() []plot {
	reverted, stuck := []request.GrantState{request.GrantReverted}, []request.GrantState{request.GrantStuck}
	either := slices.Concat(reverted, stuck) // a revert that is not idempotent has one try
	cancelled := []request.State{request.Cancelled}
	usual := []plot{
		{name: "approved", operation: "one", endings: ran, play: (*story).approved},
		{name: "approved twice", operation: "two", endings: ran, play: (*story).approved},
		{name: "slow", operation: "one", seconds: 1, endings: ran, play: (*story).approved},
		{name: "approvers race", operation: "one", endings: ran, play: (*story).approversRace},
		{name: "approvers race for two", operation: "two", endings: ran, play: (*story).approversRace},
	}
	return slices.Concat(usual, usual, []plot{
		{name: "two seats", operation: "ruled size=9", endings: ran, play: (*story).seated},
		{name: "veto races start", operation: "ruled size=1", endings: append(ran, request.Denied), play: (*story).vetoRaces},
		{name: "answered directly", operation: "two", endings: ran, play: (*story).answeredDirectly},
		{name: "granted", operation: "grant", endings: ran, grants: reverted, play: (*story).approved},
		{name: "revert fails", operation: "sticky", endings: ran, grants: stuck, play: (*story).approved},
		{name: "signed", operation: "signed", endings: slices.Concat(ran, cancelled), grants: either, play: previewed((*story).signs)},
		{name: "preview changes", operation: "signed", endings: cancelled, play: previewed((*story).previewChanges)},
		{name: "executor cut off", operation: "signed", seconds: 6, endings: slices.Concat(cutOffPlot.endings, cancelled), grants: either, play: previewed((*story).executorCutOff)},
		{name: "failing", operation: "one", status: 1, endings: []request.State{request.Failed, request.Unknown}, play: (*story).approved},
		cutOffPlot,
		{name: "by links", operation: "linked", endings: ran, leaves: []mark{isSigned(audit.Verified), isSigned(audit.Approved)}, play: (*story).byLinks},
		{name: "denied on the page", operation: "one", endings: []request.State{request.Denied}, leaves: []mark{isPageDenial}, play: (*story).deniedOnPage},
		{name: "superseded", operation: "lease for=8h", endings: ran, grants: leased, play: (*story).superseded},
		{name: "glass broken", operation: "urgent", endings: ran, play: (*story).glassBroken},
		{name: "owner changes", operation: "owned", endings: ran, leaves: []mark{isEvent(audit.ApprovalDropped)}, play: (*story).ownerChanges},
		{name: "look-up fails", operation: "owned", endings: ran, leaves: []mark{isEvent(audit.Held)}, play: (*story).lookUpFails},
		{name: "long text", operation: "text", endings: ran, play: (*story).longText},
		{name: "denied", operation: "one", endings: []request.State{request.Denied}, play: (*story).denied},
		{name: "denial races approval", operation: "one", endings: append(ran, request.Denied), play: (*story).denialRaces},
		{name: "cancelled", operation: "one", endings: cancelled, play: (*story).cancelled},
		{name: "half approved", operation: "two", endings: cancelled, play: (*story).halfApproved},
		{name: "ignored", operation: "brief", endings: []request.State{request.Expired}, play: (*story).ask},
		{name: "guessed at", operation: "one", locksOut: true, endings: cancelled, play: (*story).guessed},
	})
}()

func (s *story) approved() {
	s.ask()
	for _, approver := range s.approvers[:drillApprovals[s.plot.operation]] {
		s.giveCode(approver, s.challengeFor(approver))
	}
}

func (s *story) seated() {
	s.approvers = []*person{s.approvers[0], s.d.admin2}
	s.approved()
}

func (s *story) answeredDirectly() {
	s.ask()
	for _, approver := range s.approvers[:drillApprovals[s.plot.operation]] {
		s.postAnswer(approver, s.read(s.challengeFor(approver)))
	}
}

func (s *story) approversRace() {
	s.ask()
	var racers []func()
	for _, approver := range s.approvers {
		view := s.challengeFor(approver)
		racers = append(racers, func() { s.giveCode(approver, view) })
	}
	allAtOnce(racers...)
}

func (s *story) cutOff() {
	s.approved()
	s.killRunner()
}

// killRunner kills the server or the executor that runs the command.
func (s *story) killRunner() {
	s.persist("the command to start", func(int) (bool, string) {
		for _, line := range s.d.journal()[s.id] {
			if line.what == commandStarted {
				pid, _ := strconv.Atoi(line.words[1])
				s.d.killRunner(pid)
				return true, ""
			}
		}
		card, _ := s.d.card(s.id)
		return strings.Contains(card.String(), saysOutcomeUnknown) || strings.Contains(card.String(), saysPreviewFailed), card.String()
	})
}

func (s *story) denied() {
	s.ask()
	if view, opened := s.denialFor(s.approvers[0]); opened {
		s.deny(s.approvers[0], view)
	}
}

func (s *story) denialRaces() { s.approveAndDeny(0) }

// vetoRaces denies at about the end of the veto window.
func (s *story) vetoRaces() { s.approveAndDeny(time.Duration(500+rand.IntN(1500)) * time.Millisecond) }

func (s *story) approveAndDeny(after time.Duration) {
	s.ask()
	yes, no := s.approvers[0], s.approvers[1]
	challenge := s.challengeFor(yes)
	denial, opened := s.denialFor(no)
	if !opened {
		s.giveCode(yes, challenge)
		return
	}
	allAtOnce(func() { s.giveCode(yes, challenge) }, func() {
		time.Sleep(after)
		s.deny(no, denial)
	})
}

// cancelled has an approver answer from a dialog that was open at the time.
func (s *story) cancelled() {
	s.ask()
	view := s.challengeFor(s.approvers[0])
	s.cancel()
	s.giveCode(s.approvers[0], view)
}

// halfApproved has one approver try to count as two.
func (s *story) halfApproved() {
	s.ask()
	view := s.challengeFor(s.approvers[0])
	approve := func() { s.giveCode(s.approvers[0], view) }
	allAtOnce(approve, approve)
	time.Sleep(time.Second) // time for a wrong start
	s.cancel()
}

// guessed sends wrong codes to all replicas at once, and then the right one.
func (s *story) guessed() {
	const locked = "You are locked out"
	view := s.begin()
	right := s.rightCode(s.requester, view)
	guess := func() {
		s.persist("a lock", func(int) (bool, string) {
			saw, _ := s.submit(s.requester, view, slacksim.Form{"Code": otherCode(right)})
			if strings.Contains(saw, "Wrong code") {
				s.note(guessRefused, s.requester)
			}
			return strings.Contains(saw, locked), saw
		})
	}
	allAtOnce(slices.Repeat([]func(){guess}, 6)...)
	for range 6 {
		s.submitUntil(s.requester, view, slacksim.Form{"Code": right}, locked)
	}
	s.cancel()
}

func allAtOnce(acts ...func()) {
	var all sync.WaitGroup
	for _, act := range acts {
		all.Go(act)
	}
	all.Wait()
}
