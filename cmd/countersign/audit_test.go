package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

// TestAuditScripts runs scripts on a site with a history: $DEPLOY succeeded, as
// entries 5 to 9, and $OPEN waits for approval, as the unsigned entries 10 and 11.
func TestAuditScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/audit/*.txtar")
	audittest.Must(t, err)
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			s := &auditScript{t: t}
			testscript.Run(t, testscript.Params{
				Files: []string{script}, RequireExplicitExec: true, Setup: s.setup,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "sql": s.sql, "slack": s.slack},
			})
		})
	}
}

type auditScript struct {
	t    *testing.T
	site *audittest.Site
	sim  *slacksim.Sim
}

func (s *auditScript) setup(env *testscript.Env) (err error) {
	dir := s.t.TempDir()
	s.site = audittest.New(s.t, dir)
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Setenv("COUNTERSIGN_MASTER_KEY", audittest.MasterHex("first"))
	env.Setenv("OTHER_KEY", audittest.MasterHex("second"))
	env.Setenv("DEPLOY", s.site.Deploy("=release 4.2", new(0)))
	env.Setenv("OPEN", s.site.Ask(audittest.Requester, policy.Draft{Operation: "refund", Reason: "ticket 88"}))

	if s.sim, err = slacksim.Start(slacksim.Options{}); err != nil {
		return err
	}
	env.Defer(s.sim.Close)
	env.Setenv("TOKEN", s.sim.BotToken)
	s.sim.SetUser(slacksim.User{ID: audittest.Admin, RealName: "Sample\u202e Admin\x1b[2J"})
	s.sim.SetUser(slacksim.User{ID: audittest.Approver, RealName: "Sample Approver"})
	s.sim.SetUser(slacksim.User{ID: audittest.Requester, Deactivated: true})
	s.sim.SetUser(slacksim.User{ID: "U0GUEST", RealName: "Sample Guest", Kind: slacksim.Guest})
	s.sim.SetGroup("S0LEADS", audittest.Approver, "U0GUEST")

	text, err := os.ReadFile(filepath.Join(dir, "countersign.yaml"))
	if err != nil {
		return err
	}
	changed := strings.NewReplacer("countersign.db", strconv.Quote(s.site.Options.Config.Database),
		s.site.Options.Config.Slack.APIURL, s.sim.APIURL(), "supervisors: [U0APPROVE]", "supervisors: [S0LEADS]").Replace(string(text))
	return os.WriteFile(filepath.Join(env.WorkDir, "countersign.yaml"), []byte(changed), 0o600)
}

// sql is "sql STATEMENT", and prints the rows, which must have one column.
func (s *auditScript) sql(ts *testscript.TestScript, _ bool, args []string) {
	rows, err := s.site.SQL().Query(args[0])
	ts.Check(err)
	defer rows.Close()
	for rows.Next() {
		var value []byte
		ts.Check(rows.Scan(&value))
		_, err = ts.Stdout().Write(value)
		ts.Check(err)
	}
	ts.Check(rows.Err())
}

// slack is "slack METHOD FAULT", and makes the method's next call fail.
func (s *auditScript) slack(_ *testscript.TestScript, _ bool, args []string) {
	s.sim.Fail(args[0], slacksim.Fault(args[1]), 1)
}
