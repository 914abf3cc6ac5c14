package tests

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hiddeco/sshsig"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

const executorSecret = "c2FtcGxlIHNlY3JldCBvZiB0aGUgZXhlY3V0b3IgdGVzdHM="

// executorHost is a host with an executor's files, and no server.
func executorHost(t *testing.T, configuration, signersFile string) *site {
	s := &site{t: t, dir: t.TempDir(), program: binary(t)}
	s.write("executor.yaml", configuration)
	s.write("allowed_signers", signersFile)
	s.write("record", recordScript)
	return s
}

// startExecutor returns the process as soon as it listens.
func (s *site) startExecutor() *server {
	s.t.Helper()
	cmd := exec.Command(s.program, "executor")
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "COUNTERSIGN_WEBHOOK_SECRET=" + executorSecret, "PROD_EXECUTOR_SECRET=" + executorSecret, "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return s.supervise(cmd)
}

func (srv *server) wantHealth(status int, text string) {
	t := srv.site.t
	t.Helper()
	resp, err := http.Get(srv.url + "/healthz")
	check(t, err)
	defer resp.Body.Close()
	if says, _ := io.ReadAll(resp.Body); resp.StatusCode != status || !strings.Contains(string(says), text) {
		t.Errorf("/healthz answers %d %q, want %d %q", resp.StatusCode, says, status, text)
	}
}

// A device is its holder's user id, from which its key is derived. A suffix after a space gives that person another key.
type device string

func (d device) user() string { return strings.Fields(string(d))[0] }

func (d device) private() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(d))
	return ed25519.NewKeyFromSeed(seed[:])
}

func signersOf(devices ...device) (file string) {
	for _, d := range devices {
		file += signers.Line(config.UserID(d.user()), verify.SigningKey(d.private()[ed25519.SeedSize:]).String()) + "\n"
	}
	return file
}

// A delivery is a webhook to an executor. A test may put anything in it, as a hostile server could.
type delivery struct {
	t *testing.T
	verify.Payload
	phase      string
	approvers  []string
	signatures []signers.Signed
	texts      verify.Texts // of the body
}

// draft starts a request of U0REQUEST that nobody has signed.
func draft(t *testing.T, operation string, params ...string) delivery {
	d := delivery{t: t, phase: "run", Payload: verify.Payload{
		Site: "test-site", Request: "r-" + strings.ToLower(rand.Text()[:8]), Requester: "U0REQUEST", Operation: operation,
		Params: map[string]string{}, Reason: "INC-1", Expires: time.Now().Add(5 * time.Minute).Unix(),
	}}
	for pair := range slices.Chunk(params, 2) {
		d.Params[pair[0]] = pair[1]
	}
	return d
}

type edit func(*verify.Payload)

func askedBy(name string) edit { return func(p *verify.Payload) { p.Requester = name } }

// with changes what the body says, and what later signatures cover.
func (d delivery) with(edits ...edit) delivery {
	d.Params, d.Texts = maps.Clone(d.Params), maps.Clone(d.Texts)
	for _, edit := range edits {
		edit(&d.Payload)
	}
	return d
}

// signedBy adds each device's signature, in the role that its holder has.
func (d delivery) signedBy(devices ...device) delivery {
	for _, by := range devices {
		d = d.signedOtherwise(by, "countersign", func(*verify.Payload) {})
	}
	return d
}

// signedOtherwise adds a signature that was given for something else than the body says.
func (d delivery) signedOtherwise(by device, namespace string, change edit) delivery {
	p := d.with().Payload
	if p.User, p.Role = by.user(), verify.RoleApprove; p.User == p.Requester {
		p.Role = verify.RoleRequest
	}
	change(&p)
	challenge, err := verify.DeriveOneTimeKey([32]byte{1}, verify.Nonce{}).Issue(p)
	check(d.t, err)
	payload := strings.TrimPrefix(challenge.String(), "cs1.")
	raw, err := base64.RawURLEncoding.DecodeString(payload)
	check(d.t, err)
	key, err := ssh.NewSignerFromKey(by.private())
	check(d.t, err)
	signature, err := sshsig.Sign(bytes.NewReader(raw), key, sshsig.HashSHA512, namespace)
	check(d.t, err)
	d.signatures = append(slices.Clip(d.signatures), signers.Signed{Payload: payload, Signature: base64.RawURLEncoding.EncodeToString(signature.Marshal())})
	if p.Role == verify.RoleApprove && !slices.Contains(d.approvers, p.User) {
		d.approvers = append(slices.Clip(d.approvers), p.User)
	}
	return d
}

// showing puts a text in the body, and has later signatures cover it.
func (d delivery) showing(name, text string) delivery {
	d = d.sending(name, verify.NewText(text))
	d.Texts = d.texts.Digests()
	return d
}

// sending changes only the body.
func (d delivery) sending(name string, text verify.Text) delivery {
	texts := verify.Texts{}
	maps.Copy(texts, d.texts)
	texts[name], d.texts = text, texts
	return d
}

func (d delivery) preview() delivery {
	d.phase = "preview"
	return d
}

func (d delivery) revert() delivery {
	d.phase = "revert"
	return d
}

// post returns the executor's status and text, or 0 if no answer came.
func (d delivery) post(to *server, secret string) (int, string) {
	body, err := json.Marshal(map[string]any{
		"version": 1, "phase": d.phase, "site": d.Site, "request": d.Request, "operation": d.Operation, "params": d.Params,
		"reason": d.Reason, "requester": d.Requester, "approvers": d.approvers, "signatures": d.signatures, "texts": d.texts,
	})
	webhook, badSecret := standardwebhooks.NewWebhook(cmp.Or(secret, executorSecret))
	req, badRequest := http.NewRequest(http.MethodPost, to.url, bytes.NewReader(body))
	if err := errors.Join(err, badSecret, badRequest); err != nil {
		return 0, err.Error()
	}
	now := time.Now()
	signature, _ := webhook.Sign(d.Request, now, body) // it cannot fail
	req.Header = http.Header{"Webhook-Id": {d.Request}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func (d delivery) gets(from *server, status int, text string) {
	d.t.Helper()
	if got, says := d.post(from, ""); got != status || !strings.Contains(says, text) {
		d.t.Fatalf("the executor answered %d %q, want %d %q", got, says, status, text)
	}
}
