// Package webtest runs the real listener, gate and SQLite store for tests of
// the API and its client.
package webtest

import (
	"bytes"
	"context"
	_ "embed" // the configuration
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/web"
)

// The people of the sample site.
const (
	Holder   gate.UserID = "U0HOLDER"
	Approver gate.UserID = "U0APPROVE" // also an admin
)

//go:embed countersign.yaml
var sample string

// A Site is a running installation with one token, for every operation but "other".
type Site struct {
	Token     string
	Clock     gatetest.Clock
	Directory gatetest.Directory
	Faults    gatetest.Store // of the listener's gate alone
	Log       Buffer
	Gate      *gate.Gate // another replica, which does the work and speaks for people

	t         testing.TB
	dir       string
	requester gate.UserID
	db        *store.Store
	mu        sync.Mutex
	handler   http.Handler
}

// New starts a site that ends with the test.
func New(t testing.TB) *Site {
	t.Helper()
	s := &Site{t: t, dir: t.TempDir(), requester: "token:ci"}
	s.Clock.Set(time.Date(2026, 3, 4, 20, 0, 0, 0, time.UTC))
	cfg := s.parse(sample)
	var err error
	s.db, err = store.Open(t.Context(), cfg.Database)
	s.must(err)
	t.Cleanup(func() { s.db.Close() })
	s.Faults.Store = s.db
	s.Gate = s.open(cfg, s.db)
	s.Reconfigure("", "")
	s.must(s.Gate.Host("test").Enroll(t.Context(), Approver, gatetest.Device(Approver).Public().String()))
	s.Token = s.NewToken("ci")
	var work sync.WaitGroup
	worker := s.Gate
	work.Go(func() { worker.Work(t.Context(), t.Context()) })
	t.Cleanup(work.Wait)
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Site) parse(text string) *config.Config {
	cfg, err := config.Parse("countersign.yaml", []byte(text), s.dir)
	s.must(err)
	return cfg
}

func (s *Site) open(cfg *config.Config, db gate.Store) *gate.Gate {
	g, err := gate.Open(s.t.Context(), gate.Options{
		Config: cfg, Store: db, MasterKey: secret.New([32]byte{1}), Directory: &s.Directory, Now: s.Clock.Now,
	})
	s.must(err)
	return g
}

// Reconfigure restarts the listener with one replacement made in the configuration.
func (s *Site) Reconfigure(old, replacement string) {
	g := s.open(s.parse(strings.Replace(sample, old, replacement, 1)), &s.Faults)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = web.Handler(web.Options{Gate: g, PublicURL: g.Policy().PublicURL, ResponderURL: g.Policy().ResponderURL, Log: slog.New(slog.NewTextHandler(&s.Log, nil))})
}

// Trust gives the site one OpenID Connect trust. From then on, [Site.Requests] and the methods that
// wait for a request see that trust's requests, and not the token's.
func (s *Site) Trust(settings string) {
	const operations = "operations:"
	trust := "oidc: {ci: " + settings + "}\n" + operations
	s.Reconfigure(operations, trust)
	s.Gate, s.requester = s.open(s.parse(strings.Replace(sample, operations, trust, 1)), s.db), "token:oidc.ci"
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler := s.handler
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// CloseDatabase makes every later use of the database fail.
func (s *Site) CloseDatabase() { s.db.Close() }

// NewToken makes a token like the site's own.
func (s *Site) NewToken(name string) string {
	operations := []config.OperationName{"print", "deploy", "brief", "delayed"}
	token, err := s.Gate.Host("test").CreateToken(s.t.Context(), name, operations, []gate.UserID{Holder}, 0)
	s.must(err)
	return token.Reveal()
}

// Requests returns the requests of the site's token.
func (s *Site) Requests() (requests []*request.Request) {
	s.must(s.db.View(context.Background(), func(db gate.Reader) error {
		own, err := db.OwnSnapshot(s.requester, 100)
		requests = own.Requests
		return err
	}))
	return requests
}

// Await returns a request of the token once one is in the state, with any preview made.
func (s *Site) Await(state request.State) (r *request.Request) {
	s.t.Helper()
	Eventually(s.t, "a request is "+string(state), func() bool {
		for _, r = range s.Requests() {
			if r.State == state && (state != request.Pending || !r.AwaitsPreview()) {
				return true
			}
		}
		return false
	})
	return r
}

// Approve waits for a pending request, and answers its challenge.
func (s *Site) Approve() {
	s.t.Helper()
	approver := gate.Actor{User: Approver}
	prompt, err := s.Gate.Challenge(s.t.Context(), approver, s.Await(request.Pending).ID, "")
	s.must(err)
	r, err := s.Gate.Answer(s.t.Context(), approver, prompt.Ticket, gatetest.Code(s.t, gatetest.Device(Approver), prompt.Challenge, s.Clock.Now()))
	s.must(err)
	s.must(s.Gate.CardShown(s.t.Context(), r.Request)) // as the bot would
}

// Deny waits for a pending request, and denies it.
func (s *Site) Deny(note string) {
	s.t.Helper()
	s.must(s.Gate.Deny(s.t.Context(), gate.Actor{User: Approver}, s.Await(request.Pending).ID, note))
}

// Freeze stops all new runs.
func (s *Site) Freeze() {
	s.t.Helper()
	s.must(s.Gate.Freeze(s.t.Context(), gate.Actor{User: Approver}, ""))
}

// Eventually waits for a condition, long enough for a loaded machine.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// A Buffer may be read while it is written.
type Buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
