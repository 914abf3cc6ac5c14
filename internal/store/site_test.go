package store

import (
	"context"
	"os"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

const siteConfig = `
site: test
database: unused.db
slack: {mode: socket, channel: C0APPROVALS}
groups: {admins: [U0ADMIN, U0APPROVE], ops: [U0REQUEST], supervisors: [U0APPROVE]}
operations:
  deploy: {title: Deploy, approvers: supervisors, approvals: 1, run: {caller: true}}
  grant:
    title: Grant
    requesters: ops
    approvers: supervisors
    approvals: 1
    run: {command: [echo, granted]}
    revert: {after: 1h, command: [echo, reverted]}
`

var masterKey = secret.New([32]byte{1})

// A site is an installation with unfinished business, made by the real gate.
type site struct {
	path    string
	store   *Store
	gate    *gate.Gate
	token   secret.Value[string]
	pending request.ID // awaits approval
	cleared request.ID // approved; awaits its pipeline's claim
	granted request.ID // has run; awaits its revert
}

func openGate(ctx context.Context, s gate.Store) (*gate.Gate, error) {
	return gate.Open(ctx, gate.Options{
		Config: must(config.Parse("test", []byte(siteConfig), os.TempDir())), Store: s, MasterKey: masterKey,
		Directory: &gatetest.Directory{}, Now: func() time.Time { return noon },
	})
}

// device differs from [gatetest.Device], since the released database holds these keys.
func device(user gate.UserID) verify.DeviceKey {
	var seed [32]byte
	copy(seed[:], user)
	return verify.NewDeviceKey(seed)
}

func answer(t *testing.T, g *gate.Gate, user gate.UserID, prompt gate.Prompt) *request.Request {
	t.Helper()
	r, err := g.Answer(t.Context(), gate.Actor{User: user}, prompt.Ticket, gatetest.Code(t, device(user), prompt.Challenge, noon))
	check(t, err)
	return r.Request
}

func approve(t *testing.T, g *gate.Gate, id request.ID) *request.Request {
	t.Helper()
	return answer(t, g, "U0APPROVE", must(g.Challenge(t.Context(), gate.Actor{User: "U0APPROVE"}, id, "")))
}

func newSite(t *testing.T) *site {
	ctx, s := t.Context(), &site{path: sqlitePath(t)}
	s.store = openStore(t, s.path)
	s.gate = must(openGate(ctx, s.store))
	host := s.gate.Host("test")
	for _, user := range []gate.UserID{"U0REQUEST", "U0APPROVE"} {
		check(t, host.Enroll(ctx, user, device(user).Public().String()))
	}
	s.token = must(host.CreateToken(ctx, "ci", []config.OperationName{"deploy"}, []gate.UserID{"U0ADMIN"}, 0))
	s.pending, s.cleared = s.deploy(t), approve(t, s.gate, s.deploy(t)).ID

	prompt := must(s.gate.Ask(ctx, gate.Actor{User: "U0REQUEST"}, policy.Draft{Operation: "grant", Reason: "on call"}))
	s.granted = approve(t, s.gate, answer(t, s.gate, "U0REQUEST", prompt).ID).ID
	workUntil(t, s.gate, func() bool { return must(read(t, s.store).Request(s.granted)).State == request.Succeeded })
	return s
}

func workUntil(t *testing.T, g *gate.Gate, done func() bool) {
	t.Helper()
	working, stop := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		defer stop()
		for working.Err() == nil && !done() {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	g.Work(working, context.Background())
	if !done() {
		t.Fatal("the gate did not get there")
	}
}

func (s *site) deploy(t *testing.T) request.ID {
	t.Helper()
	r, _, err := must(s.gate.Pipeline(t.Context(), s.token)).Ask(t.Context(), policy.Draft{Operation: "deploy", Reason: "release"}, []string{"make"}, "")
	check(t, err)
	return r.ID
}

// claim starts the cleared request through a gate.
func (s *site) claim(ctx context.Context, g *gate.Gate) error {
	pipeline, err := g.Pipeline(ctx, s.token)
	if err != nil {
		return err
	}
	return pipeline.Claim(ctx, s.cleared)
}

// verifiedLog verifies a log, and returns the tree that its stored hashes give.
func verifiedLog(t *testing.T, s *Store) (tree tlog.Tree) {
	t.Helper()
	var stored []tlog.Hash
	for _, record := range collect(read(t, s).Records()) {
		stored = append(stored, record.Hashes...)
	}
	tree.N = verifiedSize(t, s)
	tree.Hash = must(tlog.TreeHash(tree.N, tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		return column(indexes, func(i int64) tlog.Hash { return stored[i] }), nil
	})))
	return tree
}

func verifiedSize(t *testing.T, s *Store) int64 {
	t.Helper()
	report, err := audit.Verify(read(t, s), audit.Options{Key: must(audit.NewSigner(masterKey)).PublicKey()})
	check(t, err)
	return report.Size
}
