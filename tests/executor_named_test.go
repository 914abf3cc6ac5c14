package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/verify"
)

const namedExecutorConfig = `
site: test-site
name: prod
secret: PROD_EXECUTOR_SECRET
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST], leads: [U0ANN], supervisors: [leads, U0BOB]}
operations:
  fix:
    executor: prod
    title: Fix
    requesters: ops
    approvals: {supervisors: 2}
    delay: 1h
    params: {sql: {text: {max: 64KiB}}}
    preview: {command: [./count], stdin: '{sql}'}
    run: {command: [tee, applied.sql], stdin: '{sql}'}
  delete: &delete
    executor: prod
    title: Delete
    requesters: ops
    approvals: {supervisors: 1}
    pipelines: {'token:ci': [U0CAL]}
    params: {id: {min: 1, max: 9999}}
    preview: {command: [cat, account]}
    run: {command: [./approvers]}
  elsewhere: {<<: *delete, executor: staging, requesters: people_of_staging}
  local: {title: Local, requesters: anybody, run: {webhook: 'https://example.com/'}}
`

func namedExecutor(t *testing.T) (*site, *server) {
	t.Parallel()
	s := executorHost(t, namedExecutorConfig, everySigner)
	s.write("count", "#!/bin/sh\necho preview >> runs.log\ngrep -c ''\n")
	s.write("approvers", "#!/bin/sh\necho \"by $COUNTERSIGN_APPROVERS\" >> runs.log\n")
	s.write("account", "Zoë's account\n")
	return s, s.startExecutor()
}

func TestANamedExecutorRunsOnlyWhatEverybodyWasShown(t *testing.T) {
	s, executor := namedExecutor(t)
	const sql, preview = "update accounts set plan = 'free' where id = 1;\n", verify.PreviewText
	asked := draft(t, "fix").showing("sql", sql).signedBy(asker)
	shown := asked.showing(preview, "1")
	honest := shown.signedBy(ann, bob)
	otherSQL := verify.Text{Salt: asked.texts["sql"].Salt, Text: "drop table accounts;"}
	named := func(p *verify.Payload) { p.RequesterName = "The CEO" }

	for name, c := range map[string]struct {
		delivery
		reason string
	}{
		"another text in the body":    {honest.sending("sql", otherSQL), "not the one that the challenge covers"},
		"another text for one person": {shown.showing("sql", "select 1;").signedBy(ann).sending("sql", asked.texts["sql"]).with(func(p *verify.Payload) { p.Texts = shown.Texts }).signedBy(bob), "not the one"},
		"no text":                     {draft(t, "fix").signedBy(asker).showing(preview, "0").signedBy(ann, bob), "missing"},
		"a text that nobody signed":   {draft(t, "fix").signedBy(asker).showing(preview, "1").signedBy(ann, bob).sending("sql", otherSQL), "does not cover"},
		"a text as a parameter":       {draft(t, "fix", "sql", "x").signedBy(asker, ann, bob), "declares"},
		"an undeclared text":          {shown.showing("note", "This is a drill.").signedBy(ann, bob), "does not declare"},
		"a hidden character":          {draft(t, "fix").showing("sql", "a\u202eb").signedBy(asker).showing(preview, "1").signedBy(ann, bob), "does not fit"},
		"no preview":                  {asked.signedBy(ann, bob), "without being shown a preview"},
		"a preview for only one":      {asked.signedBy(ann).showing(preview, "1").signedBy(bob), "without being shown a preview"},
		"two previews":                {asked.showing(preview, "0").signedBy(ann).showing(preview, "1").signedBy(bob), "not the one"},
		"a cut preview beside it":     {shown.with(func(p *verify.Payload) { p.Preview = "Nothing" }).signedBy(ann, bob), "not this operation's own"},
		"a name for the requester":    {draft(t, "delete", "id", "1").with(named).signedBy(asker).showing(preview, "Zoë's account").signedBy(ann), "requester_name"},
		"another executor's":          {draft(t, "elsewhere", "id", "1").signedBy(asker, ann), "no operation"},

		"a preview that nobody asked for":   {draft(t, "fix").showing("sql", sql).preview(), "has not signed"},
		"a preview of another text":         {asked.sending("sql", otherSQL).preview(), "not the one"},
		"a preview of another value":        {draft(t, "delete", "id", "1").signedBy(asker).with(func(p *verify.Payload) { p.Params["id"] = "2" }).preview(), "body differs"},
		"a preview for an old signature":    {draft(t, "delete", "id", "1").with(func(p *verify.Payload) { p.Expires = time.Now().Add(-25 * time.Hour).Unix() }).signedBy(asker).preview(), "max_age"},
		"a preview for an unlisted token":   {draft(t, "delete", "id", "1").with(askedBy("token:evil")).preview(), "not in the group"},
		"a token's preview of a text":       {draft(t, "fix").showing("sql", sql).with(askedBy("token:ci")).preview(), "not in the group"},
		"a token's preview of a bad value":  {draft(t, "delete", "id", "1;2").with(askedBy("token:ci")).preview(), "does not fit"},
		"a start on a preview's signatures": {asked, "too few"},
	} {
		if status, says := c.post(executor, ""); status != http.StatusForbidden || !strings.Contains(says, c.reason) {
			t.Errorf("%s: %d %q, want 403 and %q", name, status, says, c.reason)
		}
	}
	s.wantRuns()

	asked.preview().gets(executor, http.StatusOK, "1")
	honest.gets(executor, http.StatusOK, "")
	asked.preview().gets(executor, http.StatusForbidden, "no more previews")
	s.wantApplied(sql)
	s.wantRuns("preview", "preview")
}

func TestARefusalForAChangedPreviewIsFinal(t *testing.T) {
	s, executor := namedExecutor(t)
	approved := draft(t, "delete", "id", "1").signedBy(asker).showing(verify.PreviewText, "Zoë's account").signedBy(ann)
	s.write("account", "Somebody else's\n")
	approved.gets(executor, http.StatusForbidden, "prints now")
	s.write("account", "Zoë's account\n")
	approved.gets(executor, http.StatusForbidden, "prints now")
	s.wantRuns()

	executor.stop()
	stored, err := os.ReadFile(filepath.Join(s.dir, "executor.db"))
	check(t, err)
	wantText(t, printed(stored), approved.Request)
	wantAbsent(t, printed(string(stored)+executor.log()), "Zoë", "Somebody else")
}

func TestACommandIsToldOnlyOfApproversWithASeat(t *testing.T) {
	s, executor := namedExecutor(t)
	approved := draft(t, "delete", "id", "1").signedBy(asker).showing(verify.PreviewText, "Zoë's account").signedBy(intern, bob)
	approved.gets(executor, http.StatusOK, "")
	approved.gets(executor, http.StatusOK, "")
	s.wantRuns("by U0BOB")
}

func TestPreviewsAreLimitedForEachRequester(t *testing.T) {
	s, executor := namedExecutor(t)
	s.eventually("a preview to be refused", func() bool {
		status, _ := draft(t, "delete", "id", "1").with(askedBy("token:ci")).preview().post(executor, "")
		if status != http.StatusOK && status != http.StatusTooManyRequests {
			t.Fatalf("the status is %d", status)
		}
		return status == http.StatusTooManyRequests
	})
	draft(t, "delete", "id", "1").signedBy(asker).preview().gets(executor, http.StatusOK, "Zoë's account")
}

func TestAnExecutorTakesTheLongestTextsAndNoMore(t *testing.T) {
	s, executor := namedExecutor(t)
	sql := strings.Repeat("<", 64<<10) // JSON makes six bytes of each
	draft(t, "fix").showing("sql", sql).signedBy(asker).showing(verify.PreviewText, "1").signedBy(ann, bob).gets(executor, http.StatusOK, "")
	s.wantApplied(sql)
	draft(t, "fix").showing("sql", strings.Repeat("x", 1<<20)).gets(executor, http.StatusRequestEntityTooLarge, "limit")
}

func TestAnExecutorReloads(t *testing.T) {
	s, executor := namedExecutor(t)
	approved := draft(t, "delete", "id", "1").signedBy(asker).showing(verify.PreviewText, "Zoë's account").signedBy(cal)
	withCal := strings.Replace(namedExecutorConfig, "[U0ANN]", "[U0ANN, U0CAL]", 1)
	for _, bad := range []string{withCal + "typo: 1", strings.Replace(withCal, "executor.db", "other.db", 1), strings.Replace(withCal, "./count", "./gone", 1)} {
		s.write("executor.yaml", bad)
		executor.reload("cannot reload")
		approved.gets(executor, http.StatusForbidden, "too few")
	}
	s.write("executor.yaml", withCal)
	executor.reload("reloaded")
	approved.gets(executor, http.StatusOK, "")
}

// The server chooses a rule for the end of its delay, and asks for the preview at once.
func TestAPreviewDoesNotWaitForItsRulesSchedule(t *testing.T) {
	t.Parallel()
	s := executorHost(t, namedExecutorConfig+`  delayed:
    executor: prod
    title: Delayed
    requesters: ops
    rules: [{during: later, delay: 3d, approvals: {supervisors: 1}}]
    preview: {command: [echo, Ready]}
    run: {command: [./record]}
schedules: {later: {zone: UTC, days: [`+time.Now().UTC().AddDate(0, 0, 3).Weekday().String()+"]}}\n", everySigner)
	s.write("count", recordScript)
	s.write("approvers", recordScript)
	executor, asked := s.startExecutor(), draft(t, "delayed").signedBy(asker)
	asked.preview().gets(executor, http.StatusOK, "Ready")
	asked.showing(verify.PreviewText, "Ready").signedBy(ann).gets(executor, http.StatusForbidden, "rules")
}

func TestDoctorAsksForAnExecutorsHealth(t *testing.T) {
	host, executor := namedExecutor(t)
	s := newSite(t, siteOptions{env: []string{"PROD_EXECUTOR_SECRET=" + executorSecret}})
	s.configure(withSettings("executors: {prod: {url: '" + executor.url + "/', secret: PROD_EXECUTOR_SECRET}}\n"))
	s.start()
	wantText(t, printed(s.cli("doctor")), "prod is healthy; only a request shows")
	host.write("allowed_signers", "rubbish\n")
	wantText(t, printed(s.cli("doctor")), "cannot confirm that prod is healthy", "503", "allowed_signers")
	executor.stop()
	wantText(t, printed(s.cli("doctor")), "cannot confirm that prod is healthy", "connection refused")
}
