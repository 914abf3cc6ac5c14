package tests

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// The sample workspace.
const (
	approvals slacksim.ChannelID = "C0APPROVALS" // the bot's channel, shared with an outsider
	elsewhere slacksim.ChannelID = "C0ELSEWHERE" // the bot is not in it

	supervisorsGroup slacksim.GroupID = "S0SUPERVISORS"
)

// waitTimeout bounds every wait. It is generous, since no test measures speed.
const waitTimeout = 90 * time.Second

// baseConfig takes a test's own operations at its end.
const baseConfig = `
site: test-site
database: DATABASE
listen: 127.0.0.1:0
responder_url: https://responder.example.com/respond
slack: {mode: MODE, channel: C0APPROVALS, api_url: "API_URL"}
groups:
  admins: [U0ADMIN, U0ADMIN2]
  ops: [U0REQUESTER, U0ADMIN, U0SUPER1]
  supervisors: [S0SUPERVISORS]
screening: {group: ops}
limits: {user_requests_per_minute: 1000, requests_per_minute: 1000}
operations:
  account_deletion:
    title: Delete an account
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 1
    params:
      account_id: {pattern: '[0-9]{1,12}'}
    run:
      command: [./record, delete, '{account_id}']
`

// recordScript is a real command, which leaves one line for each time it starts.
const recordScript = `#!/bin/sh
echo "$*" >> runs.log
echo "done: $*"
`

type siteOptions struct {
	mode       config.SlackMode    // by default HTTP
	database   string              // by default a SQLite file
	operations string              // YAML, indented by two
	edit       func(string) string // changes the configuration's text
	files      map[string]string   // more executables
	env        []string
	program    string // by default the binary of this source
	sim        slacksim.Options
}

// A site is an installation in a simulated workspace. All but newcomer have a device.
type site struct {
	t         testing.TB
	opt       siteOptions
	dir       string
	program   string // behind every command
	proxyURL  string // where pipelines reach the server, if not directly
	masterKey string
	sim       *slacksim.Sim
	excused   []slacksim.Rule // Slack's rules that this test makes the bot break

	servers []*server // all that were ever started

	admin, admin2, requester, super1, super2, bystander, newcomer, guest, outsider *person
}

// onBothTransports runs a test twice, each time with a server of its own.
func onBothTransports(t *testing.T, opt siteOptions, test func(t *testing.T, s *site)) {
	t.Parallel()
	for _, opt.mode = range []config.SlackMode{config.SocketMode, config.HTTPMode} {
		opt := opt
		t.Run(string(opt.mode), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, opt)
			s.start()
			test(t, s)
		})
	}
}

// newSite sets everything up, but starts no server. When the test ends, the bot
// must have broken none of Slack's rules.
func newSite(t testing.TB, opt siteOptions) *site {
	t.Helper()
	opt.sim.RateScale = cmp.Or(opt.sim.RateScale, fastRateScale)
	program := cmp.Or(opt.program, scaledBinary(t, opt.sim.RateScale))
	if opt.mode == "" {
		opt.mode = config.HTTPMode
	}
	if opt.database == "" {
		opt.database = "countersign.db"
	}
	sim, err := slacksim.Start(opt.sim)
	check(t, err)
	t.Cleanup(sim.Close)
	key := make([]byte, 32)
	rand.Read(key)
	s := &site{t: t, opt: opt, dir: t.TempDir(), program: program, masterKey: hex.EncodeToString(key), sim: sim}
	t.Cleanup(func() {
		for _, violation := range sim.Violations(s.excused...) {
			t.Errorf("Slack would object: %v", violation)
		}
	})

	s.write("record", recordScript)
	for name, content := range opt.files {
		s.write(name, content)
	}
	s.configure(opt.edit)
	s.populate()
	return s
}

// configure writes the configuration, for the next server that starts.
func (s *site) configure(edit func(string) string) {
	text := strings.NewReplacer("DATABASE", s.opt.database, "MODE", string(s.opt.mode), "API_URL", s.sim.APIURL()).Replace(baseConfig) + s.opt.operations
	if edit != nil {
		text = edit(text)
	}
	s.write("countersign.yaml", text)
}

func (s *site) write(name, content string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o700))
}

// runs returns the arguments of each start of the record script, in order.
func (s *site) runs() []string {
	s.t.Helper()
	log, err := os.ReadFile(filepath.Join(s.dir, "runs.log"))
	if !errors.Is(err, os.ErrNotExist) {
		check(s.t, err)
	}
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}

func (s *site) wantRuns(want ...string) {
	s.t.Helper()
	if got := s.runs(); !slices.Equal(got, want) {
		s.t.Fatalf("the commands that ran are %q, want %q", got, want)
	}
}

// command returns the product with this site's environment, and no other.
func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Dir = s.dir
	cmd.Env = slices.Concat(s.sim.Env(), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "COUNTERSIGN_MASTER_KEY=" + s.masterKey, "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}, s.opt.env)
	return cmd
}

// cli runs a command that must succeed, and returns its standard output.
func (s *site) cli(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		s.t.Fatalf("countersign %s: %v\n%s%s", strings.Join(args, " "), err, out, exit.Stderr)
	}
	check(s.t, err)
	return string(out)
}

// cliFails runs a command that must exit with the status, and returns all that it printed.
// The status is 1 for a refusal or a failed check, and 2 for bad input.
func (s *site) cliFails(status int, args ...string) printed {
	s.t.Helper()
	cmd := s.command(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("countersign %s ends with %v, want status %d:\n%s", strings.Join(args, " "), err, status, out)
	}
	return printed(out)
}

func (s *site) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	s.t.Cleanup(cancel)
	return ctx
}

// eventually waits for something outside the simulator.
func (s *site) eventually(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantText fails unless what a person reads holds each of the texts.
func wantText(t testing.TB, got interface{ String() string }, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got.String(), text) {
			t.Fatalf("%q is missing from:\n%s", text, got)
		}
	}
}
