package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

const sampleConfig = `
site: test-site
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST]}
operations:
  access: &access
    title: Access
    requesters: ops
    approvals: 0
    params: {env: {choices: [staging, production]}, for: {duration: {min: 1s, max: 8h}}}
    run: {command: [./step, grant, '{env}'], timeout: 10m}
    revert: {after: '{for}', command: [./step, remove, '{env}'], supersede: true}
  retried: {<<: *access, revert: {after: '{for}', command: [./step, remove, '{env}'], idempotent: true}}
  cooled: {<<: *access, cooldown: 1h}
`

// runTimeout is that of the sample operations.
const runTimeout = 10 * time.Minute

// stepScript logs its start. It then waits for the named pipe "hold" to be closed,
// if there is one, and fails if the file "fail" exists.
const stepScript = `#!/bin/sh
echo "$*" >> runs.log
if [ -p hold ]; then read -r line < hold; fi
echo "done: $*"
[ ! -e fail ]
`

const requester = "U0REQUEST"

var device = verify.NewDeviceKey([32]byte{1})

// A host runs an executor with a real ledger and real commands, and a clock that only the test moves.
type host struct {
	*executor
	t            *testing.T
	dir          string
	elapsed      atomic.Int64 // a time.Duration
	requests     int
	killCommands context.CancelFunc
}

func newHost(t *testing.T) *host {
	h := &host{t: t, dir: t.TempDir()}
	h.write("executor.yaml", sampleConfig)
	h.write("allowed_signers", signers.Line(requester, device.SigningKey().String()))
	h.write("step", stepScript)
	h.start()
	t.Cleanup(func() { h.db.Close() })
	return h
}

func (h *host) start() {
	cfg, err := config.LoadExecutor(h.path("executor.yaml"))
	h.check(err)
	var commands context.Context
	commands, h.killCommands = context.WithCancel(h.t.Context())
	// The date is far from today's, so that any use of the real clock fails a test.
	now := func() time.Time {
		return time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC).Add(time.Duration(h.elapsed.Load()))
	}
	db, err := openLedger(cfg.Database, now())
	h.check(err)
	h.executor = newExecutor(commands, cfg, db, slog.New(slog.NewTextHandler(h.t.Output(), nil)), now)
}

func (h *host) restart() {
	h.check(h.db.Close())
	h.start()
}

// advance moves the clock, and returns when the reverts that are then due have ended.
func (h *host) advance(d time.Duration) {
	h.elapsed.Add(int64(d))
	h.startDueReverts()
	h.reverts.Wait()
}

// sign returns the webhook of a new request, which its requester has just signed.
func (h *host) sign(operation config.OperationName, env, length string) runner.Body {
	h.requests++
	job := runner.Job{
		Phase: runner.RunPhase, Site: h.cfg.Load().Site, Request: fmt.Sprintf("r-aaaaaaa%c", 'a'+h.requests), Operation: &h.cfg.Load().Operations[operation].Operation,
		Params: map[string]string{"env": env, "for": length}, Reason: "INC-1", Requester: requester,
	}
	key, password := verify.DeriveOneTimeKey([32]byte{2}, verify.Nonce{}), verify.PasswordAt(h.now())
	challenge, err := key.Issue(verify.Payload{
		Site: job.Site, Request: job.Request, Operation: string(operation), Params: job.Params, Reason: job.Reason,
		Requester: requester, User: requester, Role: verify.RoleRequest, Expires: h.now().Add(5 * time.Minute).Unix(),
	})
	h.check(err)
	answer, err := device.Sign(challenge, password)
	h.check(err)
	_, signature, ok := key.CheckLong(challenge, answer, []verify.PublicKey{device.Public()}, []verify.Password{password})
	if !ok {
		h.t.Fatal("the device's answer was not accepted")
	}
	job.Signatures = []signers.Signed{signers.Encode(signature)}
	body, err := job.Body()
	h.check(err)
	return body
}

func revertOf(body runner.Body) runner.Body {
	body.Phase = runner.RevertPhase
	return body
}

func (h *host) send(body runner.Body) (runner.Result, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return runner.Result{}, err
	}
	return h.receive(h.t.Context(), body, data)
}

func (h *host) want(body runner.Body, status runner.Status) runner.Result {
	h.t.Helper()
	result, err := h.send(body)
	if err != nil || result.Status != status {
		h.t.Fatalf("the %s of %s: %s (%s), error %v; want %s", body.Phase, body.Request, result.Status, result.Summary, err, status)
	}
	return result
}

func (h *host) wantRefusal(body runner.Body, reason string) {
	h.t.Helper()
	if _, err := h.send(body); !errors.As(err, new(refusal)) || !strings.Contains(err.Error(), reason) {
		h.t.Fatalf("the %s of %s: got %v, want a refusal with %q", body.Phase, body.Request, err, reason)
	}
}

// wantHealth expects a complaint that holds the text, or none for "".
func (h *host) wantHealth(text string) {
	h.t.Helper()
	if err := h.health(); (err == nil) != (text == "") || (err != nil && !strings.Contains(err.Error(), text)) {
		h.t.Fatalf("its health is %v, want %q", err, text)
	}
}

// wantRuns compares the commands that have started since it was last called.
func (h *host) wantRuns(want ...string) {
	h.t.Helper()
	log, err := os.ReadFile(h.path("runs.log"))
	if !errors.Is(err, os.ErrNotExist) {
		h.check(err)
	}
	if got := strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' }); !slices.Equal(got, want) {
		h.t.Fatalf("the commands that started are %q, want %q", got, want)
	}
	h.write("runs.log", "")
}

// during sends a webhook, and calls fn while its command is running.
func (h *host) during(body runner.Body, fn func()) {
	h.t.Helper()
	h.check(exec.Command("mkfifo", h.path("hold")).Run())
	answered, opened := make(chan error, 1), make(chan *os.File, 1)
	go func() {
		_, err := h.send(body)
		answered <- err
	}()
	go func() {
		pipe, _ := os.OpenFile(h.path("hold"), os.O_WRONLY, 0) // It blocks until the command reads. Close reports a failure.
		opened <- pipe
	}()
	select {
	case err := <-answered:
		h.t.Fatalf("the command did not start: %v", err)
	case pipe := <-opened:
		h.remove("hold")
		fn()
		h.check(errors.Join(pipe.Close(), <-answered))
	}
}

// crashDuring leaves the ledger as a crash does: it holds the run's start, and no result.
func (h *host) crashDuring(body runner.Body) {
	h.t.Helper()
	h.during(body, func() { h.check(h.db.Close()) })
	h.start()
}

// failing makes every command fail while fn runs.
func (h *host) failing(fn func()) {
	h.write("fail", "")
	fn()
	h.remove("fail")
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

func (h *host) write(name, text string) { h.check(os.WriteFile(h.path(name), []byte(text), 0o700)) }

func (h *host) remove(name string) { h.check(os.Remove(h.path(name))) }

func (h *host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
