package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

func TestWhatTheServerRefusesWouldNotRun(t *testing.T) {
	cfg, err := config.Parse("countersign.yaml", []byte(`
site: sample
database: countersign.db
slack: {mode: http, channel: C0OPS}
groups: {admins: [U0ADMIN], ops: [U0ANN]}
operations:
  note: {title: Note, risk: low, requesters: ops, approvals: 0, params: {text: {pattern: '.+'}}, run: {command: [./note, '{text}']}}
`), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := time.Date(2030, 1, 15, 20, 0, 0, 0, time.UTC)
	for _, c := range []struct{ value, reason, refusal string }{
		{"short", "a reason", ""},
		{strings.Repeat("x", 3000), "a reason", "too long for a challenge"},
		{"csi1.secret", "a reason", "holds an invitation"},
		{"short", " ", "reason is required"},
		{"short", strings.Repeat("x", 501), "longer than 500"},
		{"short", "it is " + verify.PasswordAt(at).Reveal(), "holds the daily password"},
	} {
		a, err := Ask(cfg, Question{Operation: "note", Params: []string{"text=" + c.value}, Reason: &c.reason, As: "U0ANN", At: at, Zone: time.UTC})
		if err != nil || a.Runs != (c.refusal == "") || !strings.Contains(a.Refusal, c.refusal) {
			t.Errorf("want the refusal %q, got %q, runs %v, %v", c.refusal, a.Refusal, a.Runs, err)
		}
	}
}
