package responder

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"github.com/countersign-bot/countersign/verify"
)

// offline is the page for no server, which cannot fail.
var offline, _ = For("")

func TestHandler(t *testing.T) {
	w := httptest.NewRecorder()
	offline.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/respond", nil))
	if w.Code != http.StatusOK || !bytes.Equal(w.Body.Bytes(), offline.HTML) {
		t.Fatalf("status %d, %d bytes", w.Code, w.Body.Len())
	}
	policy, unframed := strings.CutSuffix(w.Header().Get("Content-Security-Policy"), "; frame-ancestors 'none'")
	if !unframed || !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("policy: %s", w.Header().Get("Content-Security-Policy"))
	}
	if !strings.Contains(w.Body.String(), `<meta http-equiv="Content-Security-Policy" content="`+policy+`">`) {
		t.Error("the page does not carry the policy itself")
	}

	w = httptest.NewRecorder()
	offline.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/respond", nil))
	if w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", w.Code)
	}
}

func TestPageIsASCIIAndHoldsTheScript(t *testing.T) {
	if i := bytes.IndexFunc(offline.HTML, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		t.Errorf("not ASCII at %.40q", offline.HTML[i:])
	}
	if !bytes.Contains(offline.HTML, Script()) {
		t.Error("the page runs other protocol code than Script returns")
	}
}

func TestFor(t *testing.T) {
	if policy := must(For("")).Policy; strings.Contains(policy, "connect-src") {
		t.Errorf("without a server: %s", policy)
	}
	for server, want := range map[string]string{
		"https://example.com":           "https://example.com/api/v1/answers",
		"https://example.com:8443/sub/": "https://example.com:8443/sub/api/v1/answers",
		"http://localhost:8080/":        "http://localhost:8080/api/v1/answers",
		"http://127.0.0.1:8080":         "http://127.0.0.1:8080/api/v1/answers",
	} {
		api := strings.TrimSuffix(want, "answers")
		sources := "; connect-src " + want + " " + api + "challenges/status " + api + "challenges/deny;"
		if page := must(For(server)); !strings.Contains(page.Policy, sources) || !bytes.Contains(page.HTML, []byte(`content="`+want+`"`)) {
			t.Errorf("%s: %s", server, page.Policy)
		}
	}
	for _, server := range []string{
		"example.com", "http://example.com", "https://user@example.com", "https://example.com?", "https://example.com#",
		"https://*.example.com", "https://example.com/;script-src", `https://example.com"`, "https://größe.example", "http://[::1]:8080",
	} {
		if _, err := For(server); err == nil {
			t.Errorf("%s was accepted", server)
		}
	}
}

func TestChallengeLink(t *testing.T) {
	const page = "https://example.com/respond"
	long := strings.Repeat("x", maxLink-len(page+"?keys=a#"))
	for _, c := range []struct {
		page, challenge string
		keys            []verify.Fingerprint
		want            string
	}{
		{page, "cs1.x", nil, "#cs1.x"},
		{page, "cs1.x", []verify.Fingerprint{"a", "b"}, "?keys=a,b#cs1.x"},
		{page + "?v=2", "cs1.x", []verify.Fingerprint{"a"}, "&keys=a#cs1.x"},
		{page, long, []verify.Fingerprint{"a"}, "?keys=a#" + long},
		{page, long, []verify.Fingerprint{"ab"}, "#" + long},
	} {
		if got := ChallengeLink(c.page, c.challenge, c.keys...); got != c.page+c.want {
			t.Errorf("got %.60s, want %.60s", got, c.page+c.want)
		}
	}
}
