// Package audittest fills a real SQLite store through the real gate, for tests
// of what reads the audit log.
package audittest

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

const configuration = `site: sample
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS, api_url: 'http://127.0.0.1:1/api/'}
groups:
  admins: [U0ADMIN, U0APPROVE]
  ops: [U0REQUEST]
  supervisors: [U0APPROVE]
limits: {user_requests_per_minute: 1000, requests_per_minute: 1000}
operations:
  deploy:
    title: Deploy
    requesters: ops
    approvers: supervisors
    approvals: 1
    params:
      version: {pattern: '[0-9.]{1,12}'}
    run: {caller: true}
  refund:
    title: Refund
    requesters: ops
    approvers: supervisors
    approvals: 1
    run: {command: [./refund]}
`

// The people of the site.
const (
	Admin     gate.UserID = "U0ADMIN"
	Approver  gate.UserID = "U0APPROVE"
	Requester gate.UserID = "U0REQUEST"
)

// A Site is an installation whose clock gains a second at each reading.
type Site struct {
	Options gate.Options
	Store   *store.Store
	Gate    *gate.Gate
	Signer  *audit.Signer

	t     testing.TB
	token secret.Value[string]
}

// Master returns the sample master key of that name.
func Master(name string) secret.MasterKey { return secret.New(sha256.Sum256([]byte(name))) }

// MasterHex returns [Master] as the environment holds it.
func MasterHex(name string) string {
	key := Master(name).Reveal()
	return hex.EncodeToString(key[:])
}

// Signer returns the signer of [Master].
func Signer(t testing.TB, name string) *audit.Signer {
	signer, err := audit.NewSigner(Master(name))
	Must(t, err)
	return signer
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// New makes countersign.yaml and its database in dir, under the master key
// "first", with a device for each person and a token.
func New(t testing.TB, dir string) *Site {
	path := filepath.Join(dir, "countersign.yaml")
	Must(t, os.WriteFile(path, []byte(configuration), 0o600))
	cfg, err := config.Load(path)
	Must(t, err)
	db, err := store.Open(t.Context(), cfg.Database)
	Must(t, err)
	t.Cleanup(func() { db.Close() })

	var ticks atomic.Int64
	now := func() time.Time { return time.Date(2026, 3, 2, 17, 0, int(ticks.Add(1)), 0, time.UTC) }
	directory := &gatetest.Directory{Names: map[gate.UserID]string{Admin: "Sample Admin", Approver: "Zoë Sample", Requester: "Sample Requester"}}
	s := &Site{Options: gate.Options{Config: cfg, Store: db, Directory: directory, Now: now}, Store: db, t: t}
	s.open("first")
	for _, id := range []gate.UserID{Admin, Approver, Requester} {
		Must(t, s.Host().Enroll(t.Context(), id, gatetest.Device(id).Public().String()))
	}
	s.token, err = s.Host().CreateToken(t.Context(), "ci", []config.OperationName{"deploy"}, []gate.UserID{Requester}, 0)
	Must(t, err)
	return s
}

func (s *Site) open(master string) {
	s.Options.MasterKey, s.Signer = Master(master), Signer(s.t, master)
	s.Restart()
}

// Restart forgets all but the database.
func (s *Site) Restart() {
	var err error
	s.Gate, err = gate.Open(s.t.Context(), s.Options)
	Must(s.t, err)
}

// Host acts as the operating-system user "operator".
func (s *Site) Host() gate.Host { return s.Gate.Host("operator") }

// Rekey changes to another [Master], without a look at the log.
func (s *Site) Rekey(master string) {
	s.Options.MasterKey = Master(master)
	Must(s.t, gate.Rekey(s.t.Context(), s.Options, "operator", func(audit.Reader, string) error { return nil }))
	s.open(master)
}

// Deploy has the pipeline run an approved request, and report the exit status
// or, for nil, that it does not know it.
func (s *Site) Deploy(reason string, exit *int) string {
	ctx := s.t.Context()
	pipeline, err := s.Gate.Pipeline(ctx, s.token)
	Must(s.t, err)
	draft := policy.Draft{Operation: "deploy", Params: map[string]string{"version": "4.2"}, Reason: reason}
	r, _, err := pipeline.Ask(ctx, draft, []string{"./deploy", "4.2"}, "")
	Must(s.t, err)
	prompt, err := s.Gate.Challenge(ctx, gate.Actor{User: Approver}, r.ID, "")
	Must(s.t, err)
	s.answer(Approver, prompt)
	Must(s.t, pipeline.Claim(ctx, r.ID))
	Must(s.t, pipeline.Report(ctx, r.ID, exit))
	return string(r.ID)
}

// Ask makes a request and gives the requester's code.
func (s *Site) Ask(who gate.UserID, draft policy.Draft) string {
	prompt, err := s.Gate.Ask(s.t.Context(), gate.Actor{User: who}, draft)
	Must(s.t, err)
	s.answer(who, prompt)
	return string(prompt.Request.ID)
}

// Perform has the admin carry out a built-in operation.
func (s *Site) Perform(operation config.OperationName, params map[string]string) string {
	id := s.Ask(Admin, policy.Draft{Operation: operation, Params: params, Reason: "checked by other means"})
	ctx, stop := context.WithCancel(s.t.Context())
	done := make(chan struct{})
	go func() { s.Gate.Work(ctx, context.Background()); close(done) }()
	defer func() { stop(); <-done }()
	for ; ; time.Sleep(5 * time.Millisecond) {
		r, err := s.Gate.Show(ctx, Admin, request.ID(id))
		Must(s.t, err)
		if !r.State.Open() {
			return id
		}
	}
}

func (s *Site) answer(who gate.UserID, prompt gate.Prompt) {
	code := gatetest.Code(s.t, gatetest.Device(who), prompt.Challenge, s.Gate.Now())
	_, err := s.Gate.Answer(s.t.Context(), gate.Actor{User: who}, prompt.Ticket, code)
	Must(s.t, err)
}

// Read calls fn with the stored log.
func (s *Site) Read(fn func(audit.Reader)) {
	Must(s.t, s.Store.View(s.t.Context(), func(r gate.Reader) error { fn(r); return nil }))
}

// SQL returns the database as somebody who bypasses Countersign has it.
func (s *Site) SQL() *sql.DB {
	db, err := sql.Open("sqlite", s.Options.Config.Database+"?_pragma=busy_timeout(30000)&_pragma=synchronous(OFF)")
	Must(s.t, err)
	s.t.Cleanup(func() { db.Close() })
	return db
}
