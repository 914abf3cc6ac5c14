package config_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

const minimal = `site: acme
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS}
groups:
  admins: [U0ADMIN]
  ops: [U0REQUEST]
operations:
  wipe:
    title: Wipe
    requesters: ops
    approvers: admins
    approvals: 1
    params:
      id: {pattern: '[0-9]+'}
      ids: {min: 1, max: 9, list: 3}
    run: {command: [./wipe, '{id}']}
`

// with returns the minimal file with settings in place of their namesakes at
// the same indentation, or else at its end.
func with(settings ...string) string {
	text := minimal
	for _, setting := range settings {
		key, _, _ := strings.Cut(setting, ":")
		if old := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(key) + `:.*$`).FindString(text); old != "" {
			text = strings.Replace(text, old+"\n", setting+"\n", 1)
		} else {
			text += setting + "\n"
		}
	}
	return text
}

func without(key string) string {
	return regexp.MustCompile(`(?m)^ *`+key+`:.*\n`).ReplaceAllString(minimal, "")
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte(text), t.TempDir())
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

func refusal(t *testing.T, text string) string {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte(text), ".")
	if err == nil || c != nil {
		t.Errorf("accepted:\n%.2000s", text)
		return ""
	}
	return err.Error()
}

type badFile struct{ text, complaint string }

// refusedOnce checks that each file gets exactly one complaint, and which.
func refusedOnce(t *testing.T, cases []badFile) {
	t.Helper()
	for _, c := range cases {
		if got := refusal(t, c.text); !strings.Contains(got, c.complaint) || strings.Contains(got, "\n") {
			t.Errorf("got  %s\nwant only %q, for:\n%.2000s", got, c.complaint, c.text)
		}
	}
}

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}
