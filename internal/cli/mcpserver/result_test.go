package mcpserver

import (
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
