package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

const recipeSite = `site: sample
database: sample.db
slack: {mode: socket, channel: C0APPROVALS}
groups:
  <<: {admins: [U0ANN, U0BOB], support: [U0SUPPORT], support_leads: [U0LEAD], finance: [S0FINANCE], security: [S0SECURITY],
    engineers: [S0ENGINEERS], dbas: [S0DBAS], oncall: [S0ONCALL], hr: [S0PEOPLE], ops: [S0OPS], supervisors: [S0SUPERVISORS]}
`

func TestRecipesLoadWithoutAWarning(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("COUNTERSIGN_WEBHOOK_SECRET", strings.Repeat("c2FtcGxl", 4))
	run := func(line string) {
		t.Helper()
		var complaints strings.Builder
		root := newRootCommand()
		root.SetArgs(strings.Fields(line)[1:])
		root.SetOut(io.Discard)
		root.SetErr(&complaints)
		if err := root.Execute(); err != nil {
			t.Errorf("%s: %v\n%s", line, err, &complaints)
		}
	}
	save := func(name, recipe string) {
		// Any program that exists will do, since none is started.
		text := regexp.MustCompile(`\./[a-z-]+`).ReplaceAllLiteralString(recipeSite+strings.TrimPrefix(recipe, "groups:\n"), "'"+self+"'")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	recipes := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	for _, recipe := range recipes {
		save("countersign.yaml", recipe[1])
		run("countersign config check --strict")
	}
	save("old.yaml", recipes[0][1])
	save("countersign.yaml", recipes[0][1])
	for line := range strings.Lines(regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1]) {
		run(line)
	}
}
