package tests

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

const formOperations = `
  lend:
    title: Lend a role
    requesters: ops
    approvals: 0
    break_glass: {requesters: ops, reviewers: supervisors}
    reason: {pattern: 'INC-[0-9]+', hint: Name the incident}
    params:
      env: {choices: [staging, production], default: staging}
      for: {duration: {min: 15m, max: 8h}, default: 1h}
      since: {time: true, default: now}
    run: {command: [./record, '{env}', '{for}', '{since}']}
`

func TestFormTakesTimesDurationsAndDefaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{operations: formOperations})
	s.sim.SetUser(slacksim.User{ID: s.requester.id, TZ: "Australia/Sydney"})
	s.start()
	p := s.requester
	opens := func(command string, want slacksim.Form, texts ...string) slacksim.View {
		t.Helper()
		p.slash(command)
		view := p.modal(texts...)
		for name, value := range want {
			if got, err := view.Value(name); got != value || err != nil {
				t.Fatalf("%s: %s holds %q (%v), want %q", command, name, got, err, value)
			}
		}
		return view
	}
	signs := func(form slacksim.Form) map[string]string {
		t.Helper()
		form["reason"] = "INC-7"
		p.submit(form)
		_, payload := p.challenge()
		return payload.Params
	}
	wantText(t, p.slash("help"), `lend [env=…] [for=…] [since=…] reason="…"`)

	// Defaults fill the form, and stand for what is left empty.
	opens("lend", slacksim.Form{"env": "staging", "for": "1h", "since": ""}, "Name the incident.", "Empty means now.")
	before := time.Now().Truncate(time.Second)
	got := signs(slacksim.Form{"env": "", "for": ""})
	if since, _ := time.Parse(time.RFC3339, got["since"]); got["env"] != "staging" || got["for"] != "1h" || since.Before(before) {
		t.Errorf("the empty form asks for %v", got)
	}

	// A picked time and a duration reach the command.
	opens("lend", nil)
	signs(slacksim.Form{"for": "90m", "since": "2025-06-01T09:30:00+10:00"})
	code, payload := p.challenge()
	wantAbsent(t, p.submit(slacksim.Form{"Code": code}), "[Break glass]") // it has no wait to skip
	p.hears(payload.Request, "Succeeded")
	s.wantRuns("staging 1h30m 2025-05-31T23:30:00Z")

	// What was typed survives a form that opens for the missing reason.
	for typed, want := range map[string]string{"2025-01-10 02:00": "2025-01-09T15:00:00Z", "2025-01-10T02:00:30Z": "2025-01-10T02:00:30Z"} {
		opens("lend env=production for=2h since="+typed, slacksim.Form{"since": want})
		if got := signs(slacksim.Form{}); !maps.Equal(got, map[string]string{"env": "production", "for": "2h", "since": want}) {
			t.Errorf("since=%s asks for %v", typed, got)
		}
	}

	p.slash("lend for=1 hour 30 min since=2025-01-10 17:00 UTC reason=INC-7")
	if _, got := p.challenge(); got.Params["for"] != "1h30m" || got.Params["since"] != "2025-01-10T17:00:00Z" {
		t.Errorf("spelled out, the command asks for %v", got.Params)
	}

	// No default stands in for a refused value, or for one that Slack loses.
	opens(`lend for="1h 30" reason=INC-7`, slacksim.Form{"for": "1h 30"}, "such as 1h30m")
	opens("lend for=1h "+todaysPassword()+" reason=INC-7", slacksim.Form{"for": ""}, "such as 1h30m")
	view := opens("lend for=2h since=2025-10-05 02:30 reason=INC-7", slacksim.Form{"since": "2025-10-05 02:30"}, "does not exist in Australia/Sydney")
	if _, err := p.Submit(s.ctx(), slacksim.Form{"since": ""}); !errors.Is(err, slacksim.ErrImpossible) {
		t.Errorf("the form went without its time: %v", err)
	}
	view.Blocks = slices.Clone(view.Blocks)
	for i := range view.Blocks {
		view.Blocks[i].Optional = true
	}
	if ack := p.must(p.SubmitStale(s.ctx(), view, slacksim.Form{"for": "", "since": "2025-10-05T03:30:00+11:00"})); ack.Errors["for"] == "" {
		t.Errorf("a lost value gave: %s", ack)
	}
}
