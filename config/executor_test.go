package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func TestExecutorRefusesWhatItCannotEnforce(t *testing.T) {
	const start = "site: acme\nsigners: keys\ngroups: {ops: [U0ANN, U0BOB]}\noperations:\n  wipe: {title: Wipe, requesters: ops, approvals: {ops: 1}, "
	const run = "run: {command: [./wipe]}"
	const name = "}\nname: prod\nsecret: PROD_SECRET"
	const previewsText = ", executor: prod, params: {sql: {text: true}}, preview: {command: [./explain], stdin: '{sql}'}"
	for text, setting := range map[string]string{
		start + run + ", executor: prod, delay: 1h, confirm: link" + name:            "",
		start + run + previewsText + name:                                            "",
		start + run + previewsText + ", pipelines: {'token:ci': [U0ANN]}" + name:     "operations.wipe.pipelines",
		start + run + ", executor: prod}\nname: prod":                                "secret",
		start + run + ", executor: prod}":                                            "operations.wipe.executor",
		start + "executor: prod" + name:                                              "operations.wipe.run",
		strings.Replace(start, "U0BOB", "U0BOB, {command: [./rota]}", 1) + run + "}": "groups.ops[2]",
		start + run + "}": "",
		start + "pipelines: {'token:oidc.shop': [U0ANN]}}":                "",
		start + "max_age: 1h}":                                            "",
		start + run + ", delay: 1h}":                                      "operations.wipe.delay",
		start + run + ", rules: [{expires: 1h}]}":                         "operations.wipe.rules[0].expires",
		start + "break_glass: {requesters: ops, reviewers: ops}}":         "operations.wipe.break_glass",
		start + "run: {webhook: 'https://example.com'}}":                  "operations.wipe.run.webhook",
		start + "run: {caller: true}}":                                    "operations.wipe.run.caller",
		start + "run: {command: [a], env: [COUNTERSIGN_WEBHOOK_SECRET]}}": "operations.wipe.run.env[0]",
		start + "cooldown: 1h}":                                           "operations.wipe.cooldown",
		start + "pipelines: {U0ANN: [U0BOB]}}":                            "operations.wipe.pipelines.U0ANN",
		start + "pipelines: {'token:ci': []}}":                            "operations.wipe.pipelines.",
		start + run + "}\ndatabase: postgres://db/x":                      "database",
		strings.Replace(start, "U0BOB", "S0TEAM", 1) + run + "}":          "groups.ops[1]",
	} {
		path := filepath.Join(t.TempDir(), "executor.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := config.LoadExecutor(path)
		if (err == nil) != (setting == "") || (err != nil && (!strings.Contains(err.Error(), ": "+setting) || strings.Contains(err.Error(), "\n"))) {
			t.Errorf("%s\ngave %v, want one complaint about %q", text, err, setting)
		}
	}
}

func TestSignedOperationCannotBreakGlass(t *testing.T) {
	if got := refusal(t, with("    signed: true", "    break_glass: {requesters: ops, reviewers: admins}")); !strings.Contains(got, "wipe.break_glass") {
		t.Error(got)
	}
}

// Grants count as the same whatever their times, so the later one's revert would not undo the earlier one.
func TestARevertThatNamesATimeCannotSupersede(t *testing.T) {
	for _, param := range []string{"{time: true}", "{duration: {min: 1m, max: 1h}}"} {
		path := filepath.Join(t.TempDir(), "executor.yaml")
		text := `{site: acme, signers: keys, groups: {ops: [U0ANN]}, operations: {lend: {title: Lend, requesters: ops, approvals: 0,
  params: {slot: ` + param + `}, run: {command: [add, '{slot}']}, revert: {after: 1h, command: [remove, '{slot}'], supersede: true}}}}`
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.LoadExecutor(path); err == nil || !strings.Contains(err.Error(), "lend.revert.supersede") {
			t.Errorf("%s gave %v", param, err)
		}
	}
}

func TestAnExecutorsEntryIsSafeByDefault(t *testing.T) {
	const prod, named = "executors: {prod: {url: 'https://x.example.com/', secret: PROD_SECRET}}", "    executor: prod"
	const public, hook = "public_url: https://gate.example.com", "  hook: {title: Hook, requesters: ops, approvals: 0, run: {webhook: 'https://h.example.com/', secret: PROD_SECRET}}"
	entry := func(old, now string) string { return strings.Replace(prod, old, now, 1) }
	for _, c := range []struct {
		settings []string
		want     string
	}{
		{[]string{named, prod, public}, "trust_page"},
		{[]string{named, prod, public, "responder_url: https://example.com/keys"}, "trust_page"},
		{[]string{named, entry(", secret: PROD_SECRET", "")}, "executors.prod.secret is missing"},
		{[]string{named, entry("PROD_SECRET", "COUNTERSIGN_WEBHOOK_SECRET")}, "another webhook's"},
		{[]string{named, hook, prod}, "another webhook's"},
		{[]string{named, entry("}}", "}, test: {url: 'https://t.example.com/', secret: PROD_SECRET}}")}, "executors.test.secret"},
		{[]string{"    run: {command: [./wipe], env: [PROD_SECRET]}", prod}, "signing secret"},
		{[]string{"    executor: prdo", prod}, "did you mean prod?"},
		{[]string{named, "    signed: false", prod}, "wipe.signed"},
		{[]string{named, "    run: {webhook: 'https://h.example.com/'}", prod}, "only commands"},
		{[]string{named, "    run: {command: [./wipe], output: secret}", prod}, "wipe.run.output"},
		{[]string{named, "    break_glass: {requesters: ops, reviewers: admins}", prod}, "wipe.break_glass"},
		{[]string{named, "    preview: {command: [./look]}", prod}, "set public_url"},
		{[]string{"    max_age: 1h"}, "only to an operation with an executor"},
	} {
		if got := refusal(t, with(c.settings...)); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("%q gave %s, want one complaint with %q", c.settings, got, c.want)
		}
	}
	for _, page := range [][]string{{prod, "responder_url: https://keys.example.com/"}, {entry("}}", ", trust_page: true}}")}} {
		settings := append([]string{named, "    max_age: 1h", "    preview: {command: [./look]}", public}, page...)
		if op := parse(t, with(settings...)).Operations[0]; !op.Signed || !op.PreviewsWhole() || op.OnServer(op.Run).Webhook != "https://x.example.com/" {
			t.Errorf("%q gave %+v", settings, op)
		}
	}
}
