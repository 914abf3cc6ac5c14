package config_test

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

func TestLoadReadsEverySetting(t *testing.T) {
	got, err := config.Load("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	want := &config.Config{
		Dir: dir, Site: "acme-prod", Database: filepath.Join(dir, "data", "countersign.db"),
		Listen: "127.0.0.1:8443", MetricsListen: "127.0.0.1:9090", ResponderURL: "https://countersign.example.com/respond",
		Slack: config.Slack{Mode: config.HTTPMode, Channel: "C0APPROVALS", APIURL: "http://127.0.0.1:9000/api/"},
		Groups: map[config.GroupName]config.Group{
			"admins":      {Users: []config.UserID{"U0ADMIN", "U0APPROVE"}},
			"ops":         {Users: []config.UserID{"U0REQUEST"}, UserGroups: []config.UserGroupID{"S0ONCALL"}},
			"supervisors": {Users: []config.UserID{"U0APPROVE", "W0SECOND"}},
			"nobody":      {},
		},
		Screening:    "ops",
		Verification: config.Verification{ChallengeTTL: 2 * time.Minute, MaxAttempts: 5, Window: 10 * time.Minute, Lockout: 24 * time.Hour},
		Limits:       config.Limits{UserRequestsPerMinute: 7, RequestsPerMinute: 10_000_000},
		Operations:   fullOperations,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

var fullOperations = []config.Operation{{
	Name: "grant", Title: "Grant a rôle", Risk: config.Critical, Requesters: "ops", Approvers: "supervisors", Approvals: 2,
	Expires: 2 * time.Hour, Cooldown: 30 * time.Minute, Delay: 10 * time.Minute,
	Params: []config.Param{
		{Name: "person", Label: "Who gets it", Kind: config.UserParam},
		{Name: "role", Label: "role", Kind: config.ChoiceParam, Choices: []string{"admin", "no", "010"}},
		{Name: "accounts", Label: "accounts", Kind: config.PatternParam, Pattern: "[0-9]{1,12}", List: 20},
		{Name: "limit", Label: "limit", Kind: config.IntegerParam, Min: 1, Max: 500000},
	},
	Preview: &config.Step{Command: []string{"./describe", "{accounts}"}, Env: []string{"READ_URL"}, Timeout: 10 * time.Second},
	Run: config.Step{
		Command: []string{"./grant", "{person}", "--role={role}", `{{"limit": {limit}}}`, "{accounts}"},
		Env:     []string{"WRITE_URL"}, Timeout: 90 * time.Second,
	},
	Revert: &config.Revert{After: 36 * time.Hour, Step: config.Step{
		Webhook: "https://iam.example.com/revoke", Secret: "IAM_SECRET", Timeout: time.Minute, Idempotent: true,
	}},
}, {
	Name: "rotate", Title: "Rotate a certificate", Risk: config.High, Requesters: "ops", Expires: time.Hour,
	Run: config.Step{Webhook: "https://pki.example.com/rotate?zone=eu", Secret: "COUNTERSIGN_WEBHOOK_SECRET", Timeout: time.Minute, Idempotent: true},
}, {
	Name: "deploy", Title: "Deploy", Risk: config.High, Approvers: "supervisors", Approvals: 1, Expires: time.Hour,
	Run: config.Step{Caller: true, Timeout: time.Hour},
}}
