package setup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
)

func configWith(t *testing.T, rule, run string) *config.Config {
	t.Helper()
	c, err := config.Parse("c", fmt.Appendf(nil, `{site: s, database: d, slack: {mode: socket, channel: C000}, groups: {admins: [U001, U002]},
  operations: {op: {title: t, requesters: admins, approvals: 0, params: {v: {%s}}, run: {%s}}}}`, rule, run), ".")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAWideValueThatCouldBeCodeIsAWarning(t *testing.T) {
	const wide, query = "pattern: '.+'", `psql, -Atc, "SELECT '{v}'"`
	for _, c := range []struct {
		rule, command string
		warns         bool
	}{
		{wide, query, true},
		{`pattern: '\S+'`, query, true},
		{`pattern: '[a-z]+( [a-z]+)?'`, query, true},
		{`choices: ["o'brien"]`, query, true},
		{`pattern: '^[\w.@-]+$'`, query, false},
		{"min: 1, max: 9", query, false},
		{wide, "/usr/bin/mysql, '--execute=DROP USER {v}'", true},
		{wide, "docker, exec, db, mongosh, --eval, 'drop({v})'", true},
		{wide, "psql, -v, 'name={v}', -f, drop.sql", false},
		{wide, "psql, '--command=SELECT 1', '{v}'", false},
		{"pattern: '[a-z;]+'", "timeout, 9, ssh, host, restart, '{v}'", true},
		{wide, "sudo, '{v}'", true},
		{wide, "env, '{v}'", true},
		{wide, "kubectl, set, env, '{v}'", false},
		{wide, "./tool, '{v}', ssh", false},
	} {
		warnings := setup.Check(configWith(t, c.rule, "command: ["+c.command+"]")).Warnings
		if strings.Contains(fmt.Sprint(warnings), "{v} for code") != c.warns {
			t.Errorf("%s in %s: %q", c.rule, c.command, warnings)
		}
	}
}

func TestASearchIsCheckedLikeAStep(t *testing.T) {
	c := configWith(t, `pattern: '[0-9]+', search: {command: [psql, -c, "SELECT '{query}'"], env: [SAMPLE_UNSET]}`, "command: [x, '{v}']")
	for _, want := range []string{"v.search: psql could take part of {query} for code", "v.search: SAMPLE_UNSET is not set"} {
		if warnings := setup.Check(c).Warnings; !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%q is not among %q", want, warnings)
		}
	}
}

func TestOnlyACommandWithoutHomeIsNoted(t *testing.T) {
	for run, noted := range map[string]bool{
		"command: [git]": true, "command: [git], env: [HOME]": false, "command: [git], env: {HOME: /x}": false, "webhook: 'https://example.com'": false,
	} {
		if got := setup.Check(configWith(t, "user: true", run)).Environment; (got != "") != noted {
			t.Errorf("%s: %q", run, got)
		}
	}
}

func TestQuotedSecretsAreNamed(t *testing.T) {
	t.Setenv("PGPASSWORD", "")
	t.Setenv("SAMPLE", `"sample"`)
	for run, want := range map[string]int{
		"webhook: 'https://example.com', secret: SAMPLE": 1, "command: [x], env: {A: {from: SAMPLE}}": 1, "command: [x], env: [PATH]": 0,
	} {
		if found := setup.QuotedSecrets(configWith(t, "user: true", run)); len(found) != want || strings.Count(fmt.Sprint(found), "SAMPLE has quotes") != want {
			t.Errorf("%s: %v", run, found)
		}
	}
}
