package mcpserver

import (
	"errors"
	"testing"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func TestStandingClaimsNoRunOrStartThatDidNotHappen(t *testing.T) {
	for want, r := range map[string]api.Request{
		"The executor refused it, so nothing ran.": {State: request.Failed, Outcome: &api.Outcome{Refused: true}},
		"It failed.": {State: request.Failed, Outcome: &api.Outcome{Detail: "not sent: no such host"}},
		"On hold, for the reason under untrusted_data.": {State: request.Scheduled, Hold: "It is frozen."},
	} {
		if got := standing(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARefusalPassesOnOnlyAnOutputThatCannotBeReadAgain(t *testing.T) {
	late, r := errors.New("too late"), api.Request{State: request.Succeeded, Outcome: &api.Outcome{Output: "hunter2"}}
	if _, err := refusal(r, late); !errors.Is(err, late) {
		t.Errorf("an ordinary output gives %v", err)
	}
	r.Outcome.Secret = &api.Secret{}
	if shown, err := refusal(r, late); err != nil || !shown.failed || shown.Data.Output != "hunter2" {
		t.Errorf("a secret output gives %+v, %v", shown, err)
	}
}
