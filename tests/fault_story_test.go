//go:build unix

package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

// A story is one request, played by people who try again
// until they get an answer. Its methods end their goroutine on a failure.
type story struct {
	d         *drill
	ctx       context.Context
	number    int
	plot      plot
	requester *person
	approvers []*person
	repeated  bool // Slack delivers each of its submissions twice

	// These are known once it has begun.
	id        string
	challenge verify.Challenge // the requester's, by which anybody can follow the request
	edition   int              // of the operation as it was asked for, if that is fickle
	text      string           // as it was typed, if the operation takes one
	preview   string           // as it first printed, if the operation has one
	asides    []string         // the requests for built-in operations that people confirmed about it
}

func (d *drill) newStory(n int) *story {
	s := &story{d: d, number: n, plot: drillPlots[n%len(drillPlots)], repeated: n%4 == 0}
	for _, i := range d.random.Perm(len(d.approvers)) {
		s.approvers = append(s.approvers, d.approvers[i])
	}
	return s
}

func (s *story) String() string { return fmt.Sprintf("story %d (%s, %s)", s.number, s.plot.name, s.id) }

func (s *story) play(ctx context.Context) {
	s.ctx = ctx
	s.plot.play(s)
}

// again returns a new story, in which the same people ask for the same.
func (s *story) again(p plot) *story {
	next := &story{d: s.d, ctx: s.ctx, number: s.number, plot: p, requester: s.requester, approvers: s.approvers, repeated: s.repeated}
	s.d.add(next)
	return next
}

func (s *story) check(err error) {
	if err != nil {
		s.d.t.Errorf("%v: %v", s, err)
		runtime.Goexit()
	}
}

func (s *story) persist(what string, try func(attempt int) (done bool, saw string)) {
	deadline := time.Now().Add(2 * waitTimeout)
	for attempt := 1; ; attempt++ {
		done, saw := try(attempt)
		switch {
		case done:
			return
		case s.ctx.Err() != nil || s.d.t.Failed():
			runtime.Goexit()
		case time.Now().After(deadline):
			s.check(fmt.Errorf("gave up on %s after %d tries, and last saw: %s", what, attempt, saw))
		}
		time.Sleep(time.Duration(min(attempt, 10)) * 100 * time.Millisecond)
	}
}

func (s *story) await(moment <-chan struct{}) {
	select {
	case <-moment:
	case <-s.ctx.Done():
		runtime.Goexit()
	}
}

// glance is how long somebody waits for what follows an acknowledgement.
func (s *story) glance(attempt int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.ctx, time.Duration(min(attempt, 3))*time.Second)
}

// openModal acts in a new window each time, until a modal with the text opens, or one of
// moot reports that none is needed any more.
func (s *story) openModal(p *person, text string, act func(*person) (slacksim.Ack, error), moot ...func() bool) (view slacksim.View) {
	s.persist("a modal with "+text, func(attempt int) (bool, string) {
		window := p.window()
		ack, err := act(window)
		if err == nil && ack.Message == nil {
			ctx, cancel := s.glance(attempt)
			defer cancel()
			for open := false; !open && ctx.Err() == nil; view, open = window.Modal() {
				time.Sleep(20 * time.Millisecond)
			}
		}
		return strings.Contains(view.String(), text) || slices.ContainsFunc(moot, func(is func() bool) bool { return is() }), fmt.Sprint(ack, view, err)
	})
	return view
}

// press uses the request's card or, while that lacks the button, asks for its status.
func (s *story) press(window *person, button string) (slacksim.Ack, error) {
	if card, ok := s.d.card(s.id); ok && strings.Contains(card.String(), saysWaitingForApproval) && strings.Contains(card.String(), "["+button+"]") {
		return window.ClickStale(s.ctx, card, button)
	}
	ack, err := window.Command(s.ctx, window.DM(), "status "+s.id)
	if err != nil || ack.Message == nil || !strings.Contains(ack.String(), s.id) {
		return ack, err
	}
	return window.ClickStale(s.ctx, *ack.Message, button)
}

// submit returns what the person reads afterwards, and any modal in which they read it.
func (s *story) submit(p *person, view slacksim.View, form slacksim.Form) (saw string, next *slacksim.View) {
	ack, err := p.window().SubmitStale(s.ctx, view, form)
	if err != nil {
		return err.Error(), nil
	}
	if s.repeated {
		_, _ = s.d.sim.Deliver(s.ctx, ack.Payload) // nobody sees what becomes of it
	}
	return ack.String(), ack.View
}

// fillIn submits a form until that leads to a challenge.
func (s *story) fillIn(p *person, view slacksim.View, form slacksim.Form) (challenge slacksim.View) {
	s.persist("a challenge after the form", func(int) (bool, string) {
		saw, next := s.submit(p, view, form)
		if next != nil {
			challenge = *next
		}
		return strings.Contains(saw, "cs1."), saw
	})
	return challenge
}

// message waits for a direct message about the request that has a button.
func (s *story) message(p *person, button string) (found slacksim.Message) {
	s.persist("a message with "+button, func(int) (bool, string) {
		for _, found = range p.Messages(p.DM()) {
			if strings.Contains(found.String(), s.id) && strings.Contains(found.String(), "["+button) {
				return true, ""
			}
		}
		return false, found.String()
	})
	return found
}

// submitUntil submits until it reads one of the answers, and reports whether that was the first.
func (s *story) submitUntil(p *person, view slacksim.View, form slacksim.Form, answers ...string) bool {
	var answer int
	s.persist(fmt.Sprintf("one of %q", answers), func(int) (bool, string) {
		saw, _ := s.submit(p, view, form)
		if answer = slices.IndexFunc(answers, func(text string) bool { return strings.Contains(saw, text) }); answer < 0 && strings.Contains(saw, saysCodeAccepted) {
			s.check(fmt.Errorf("the code of %s was accepted", p.id))
		}
		return answer >= 0, saw
	})
	return answer == 0
}

// begin types the command, and returns its challenge.
func (s *story) begin() (view slacksim.View) {
	command := fmt.Sprintf("%s story=%d seconds=%d status=%d reason=drill", s.plot.operation, s.number, s.plot.seconds, s.plot.status)
	typeIt := func(window *person) (slacksim.Ack, error) { return window.Command(s.ctx, window.DM(), command) }
	if s.text == "" {
		view = s.openModal(s.requester, "cs1.", typeIt)
	} else {
		view = s.fillIn(s.requester, s.openModal(s.requester, "SQL", typeIt), slacksim.Form{"SQL": s.text})
	}
	challenge, payload, err := challengeIn(view)
	s.check(err)
	s.id, s.challenge = payload.Request, challenge
	return view
}

func (s *story) ask() { s.giveCode(s.requester, s.begin()) }

func (s *story) challengeFor(approver *person, moot ...func() bool) slacksim.View {
	return s.openModal(approver, "cs1.", func(window *person) (slacksim.Ack, error) { return s.press(window, "Approve") }, moot...)
}

// denialFor returns no dialog if Slack did not open it, and so the click itself has denied.
func (s *story) denialFor(approver *person) (view slacksim.View, opened bool) {
	view = s.openModal(approver, "Denying", func(window *person) (slacksim.Ack, error) { return s.press(window, "Deny") }, s.shows("Denied"))
	return view, strings.Contains(view.String(), "Denying")
}

// shows returns a test of whether the request's card has a text.
func (s *story) shows(text string) func() bool {
	return func() bool {
		card, _ := s.d.card(s.id)
		return strings.Contains(card.String(), text)
	}
}

// setFile replaces what a script of this story reads, in one step.
func (s *story) setFile(name, content string) {
	path := filepath.Join(s.d.dir, fmt.Sprint(name, "-", s.number))
	s.check(os.WriteFile(path+".new", []byte(content+"\n"), 0o600))
	s.check(os.Rename(path+".new", path))
}

// typeCode reports whether the right code was accepted. It also stops at
// any answer that can follow an unacknowledged try, or a lost race.
func (s *story) typeCode(p *person, view slacksim.View) bool {
	return s.submitUntil(p, view, slacksim.Form{"Code": s.rightCode(p, view)}, saysCodeAccepted, "cannot approve your own", "approved this request already",
		"has all the approvals", "is no longer open", s.id+" has expired", "Only members of owner")
}

func (s *story) giveCode(p *person, view slacksim.View) {
	s.note(codeSent, p)
	if s.typeCode(p, view) {
		s.note(codeAccepted, p)
	}
}

// confirmAside gives the code for a built-in operation, which has a request of its own.
func (s *story) confirmAside(p *person, view slacksim.View) {
	challenge, payload, err := challengeIn(view)
	s.check(err)
	s.asides = append(s.asides, payload.Request)
	s.typeCode(p, view)
	s.follow(challenge, "the built-in operation to succeed", func(now api.Status) bool { return now.State == request.Succeeded })
}

func (s *story) deny(p *person, view slacksim.View) {
	if s.submitUntil(p, view, nil, "You denied request", "is no longer open", "your denial then counts") {
		s.note(stopAccepted, p)
	}
}

func (s *story) cancel() {
	window := s.requester.window()
	reads := func(text string) bool {
		return slices.ContainsFunc(append(window.Ephemerals(approvals), window.Ephemerals(window.DM())...), func(m slacksim.Message) bool {
			return strings.Contains(m.String(), s.id) && strings.Contains(m.String(), text)
		})
	}
	s.persist("cancelling", func(int) (bool, string) {
		ack, err := s.press(window, "Cancel")
		time.Sleep(200 * time.Millisecond)
		if reads("You cancelled") {
			s.note(stopAccepted, s.requester)
			return true, ""
		}
		return reads("🚫 Cancelled"), fmt.Sprint(ack, err)
	})
}

func (s *story) freeze() {
	s.persist("a freeze", func(int) (bool, string) {
		ack, err := s.requester.window().Command(s.ctx, approvals, "freeze")
		return strings.Contains(ack.String(), "Frozen.") || strings.Contains(ack.String(), "frozen already"), fmt.Sprint(ack, err)
	})
	s.note(freezeAccepted, s.requester)
}

// A cardBoard saves each story from reading the whole channel for each step.
type cardBoard struct {
	mu    sync.Mutex
	read  time.Time
	cards map[string]slacksim.Message
}

func (d *drill) card(id string) (card slacksim.Message, drawn bool) {
	b := &d.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.read) > 100*time.Millisecond {
		b.read, b.cards = time.Now(), map[string]slacksim.Message{}
		for _, m := range d.admin.Messages(approvals) {
			if id := cardSubject(m); id != "" && m.Edits > 0 {
				b.cards[id] = m
			}
		}
	}
	card, drawn = b.cards[id]
	return card, drawn
}

// cardSubject returns the request of a card or a placeholder, and "" for any other message.
func cardSubject(m slacksim.Message) (id string) {
	if m.Blocks[0].Type == blockkit.Header || strings.Contains(m.Text, "See /countersign status") {
		id = regexp.MustCompile(`r-[a-z2-7]{8,12}\b`).FindString(m.Text)
	}
	return id
}
