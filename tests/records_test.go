package tests

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
)

// servedSite is a parallel test's own site, with its server started.
func servedSite(t *testing.T, opt siteOptions) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t, opt)
	s.start()
	return s
}

// logged returns the audit entries of some events, as 'audit list' prints them.
func (s *site) logged(events ...audit.Event) (entries []audit.Entry) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.cli("audit", "list", "--json")), &entries))
	return slices.DeleteFunc(entries, func(e audit.Entry) bool { return !slices.Contains(events, e.Event) })
}

// inStore reads or changes the database directly, for example to stand in for a long wait.
func (s *site) inStore(fn func(gate.Tx) error) {
	s.t.Helper()
	s.withGate(func(_ *gate.Gate, db *store.Store) { check(s.t, db.Update(s.ctx(), fn)) })
}

// amend is inStore for one request.
func (s *site) amend(id string, change func(*request.Request)) {
	s.t.Helper()
	s.inStore(func(tx gate.Tx) error {
		r, err := tx.Request(request.ID(id))
		if err != nil {
			return err
		}
		change(r)
		return tx.SaveRequest(r)
	})
}

// timeIsUp makes a grant's revert due.
func (s *site) timeIsUp(id string) {
	s.t.Helper()
	s.amend(id, func(r *request.Request) { r.Grant.Due = time.Now() })
}

// allSent waits until no message is queued, so that a missing one will never come.
func (s *site) allSent() {
	s.t.Helper()
	s.withGate(func(g *gate.Gate, _ *store.Store) {
		s.eventually("the outbox to empty", func() bool {
			backlog, err := g.Outbox().Backlog(s.ctx())
			check(s.t, err)
			return backlog.Messages == 0
		})
	})
}

// press clicks a button in the open modal.
func (p *person) press(button string) {
	p.site.t.Helper()
	p.must(p.Click(p.site.ctx(), p.modal(button), button))
}

// homeTab opens the Home tab, and waits for the texts in it.
func (p *person) homeTab(texts ...string) slacksim.View {
	p.site.t.Helper()
	p.must(p.OpenHome(p.site.ctx()))
	view, err := p.WaitHome(p.site.ctx(), texts...)
	check(p.site.t, err)
	return view
}

// wantMessages fails unless so many messages of a conversation hold the text.
func (p *person) wantMessages(in slacksim.ChannelID, text string, want int) {
	p.site.t.Helper()
	got := slices.DeleteFunc(p.Messages(in), func(m slacksim.Message) bool { return !strings.Contains(m.String(), text) })
	if len(got) != want {
		p.site.t.Fatalf("%s has %d messages with %q, want %d: %v", p.id, len(got), text, want, got)
	}
}

func wantAbsent(t testing.TB, got interface{ String() string }, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(got.String(), text) {
			t.Fatalf("%q should not be in:\n%s", text, got)
		}
	}
}

// printed is a command's output, for wantText.
type printed string

func (p printed) String() string { return string(p) }
