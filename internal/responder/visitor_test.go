package responder

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/verify"
)

// The page's clock stands at noon in Los Angeles on Sunday 30 November 2025.
var noon = time.Date(2025, 11, 30, 20, 0, 0, 0, time.UTC)

const (
	today      = "11307"
	noPasskeys = "delete globalThis.PublicKeyCredential;"
	noStorage  = "indexedDB.open = () => { throw new DOMException('denied', 'SecurityError') };"
)

var oneTime = verify.DeriveOneTimeKey([32]byte{1}, verify.Nonce{2})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func deletion() verify.Payload {
	return verify.Payload{
		Site: "acme-prod", Request: "r-7k2m9q4x", Role: verify.RoleApprove, User: "U0APPROVE", Requester: "U0REQUEST",
		Operation: "account_deletion", Params: map[string]string{"account_id": "4521"}, Reason: "erasure ticket 88",
		Expires: noon.Unix() + 300, Title: "Delete an account", RequesterName: "Sample Requester",
	}
}

// host returns handler's address under a domain name, which WebAuthn needs.
func host(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "/respond"
}

// staticHost serves a page with no security header.
func staticHost(t *testing.T, page []byte) string {
	return host(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
}

// A visitor is a person with a browser.
type visitor struct {
	*browsertest.Tab
	t     *testing.T
	url   string
	loads int
}

// visit starts a phone's browser that runs script before the page. The test
// fails if the page makes a request, opens a dialog or reports an error.
func visit(t *testing.T, script string) *visitor {
	v := visitPage(t, offline, script)
	t.Cleanup(func() {
		var requests []string
		for _, url := range v.Requests() {
			if !strings.HasPrefix(url, "data:") && url != "about:blank" {
				requests = append(requests, url)
			}
		}
		if len(requests) != v.loads || len(v.Dialogs())+len(v.Errors()) > 0 {
			t.Errorf("%d loads made the requests %q, dialogs %q, errors %q", v.loads, requests, v.Dialogs(), v.Errors())
		}
	})
	return v
}

func visitPage(t *testing.T, page Document, script string) *visitor {
	v := &visitor{Tab: browsertest.New(t), t: t, url: host(t, page)}
	v.SetSize(browsertest.Phone)
	v.BeforeLoad(clockAt(noon) + script)
	return v
}

func clockAt(now time.Time) string {
	return fmt.Sprintf("globalThis.clock = %d; Date.now = () => clock;", now.UnixMilli())
}

func (v *visitor) reload() { v.t.Helper(); v.loads++; v.Reload() }

// load opens the page afresh.
func (v *visitor) load(suffix string) {
	v.t.Helper()
	v.loads++
	v.Follow(v.url + suffix)
}

// follow opens a link from Slack.
func (v *visitor) follow(p verify.Payload, keys ...verify.Fingerprint) verify.Challenge {
	v.t.Helper()
	challenge := must(oneTime.Issue(p))
	v.load(ChallengeLink("", challenge.String(), keys...))
	v.WaitText("#facts", p.Request)
	return challenge
}

func (v *visitor) shownKey() verify.PublicKey {
	v.t.Helper()
	key := must(verify.ParsePublicKey(strings.TrimPrefix(v.Text("#enrol"), "/countersign enroll ")))
	if got := v.Text("#fingerprint"); got != string(key.Fingerprint()) {
		v.t.Errorf("fingerprint %s, want %s", got, key.Fingerprint())
	}
	return key
}

func (v *visitor) setUp(button string) verify.PublicKey {
	v.t.Helper()
	v.load("#setup")
	v.Click(button)
	return v.shownKey()
}

func (v *visitor) submit() {
	v.t.Helper()
	v.Type("#password", today)
	v.Click("#confirm")
}

func (v *visitor) wantCode(challenge verify.Challenge, key verify.PublicKey, password string) {
	v.t.Helper()
	code := must(verify.ParseCode(v.Text("#code")))
	if _, ok := oneTime.Check(challenge, code, []verify.PublicKey{key}, []verify.Password{must(verify.ParsePassword(password))}); !ok {
		v.t.Errorf("the server would refuse the code %s", code.Reveal())
	}
}

// answers checks that the browser gives key's code for a new challenge.
func (v *visitor) answers(key verify.PublicKey) {
	v.t.Helper()
	challenge := v.follow(deletion())
	v.submit()
	v.wantCode(challenge, key, today)
}

func (v *visitor) want(condition string) {
	v.t.Helper()
	if !browsertest.Eval[bool](v.Tab, condition) {
		v.t.Errorf("false: %s", condition)
	}
}

// wantNowhere checks that the address of no entry in the history holds text.
func (v *visitor) wantNowhere(text string) {
	v.t.Helper()
	for _, entry := range browsertest.Run(v.Tab, chromedp.NavigationEntries()).Entries {
		if strings.Contains(entry.URL, text) {
			v.t.Errorf("the history holds %s", entry.URL)
		}
	}
}

func (v *visitor) wantHidden(selector string) {
	v.t.Helper()
	if v.Visible(selector) {
		v.t.Errorf("%s is shown", selector)
	}
}
