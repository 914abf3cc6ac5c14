package responder

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"
)

func TestHandler(t *testing.T) {
	w := httptest.NewRecorder()
	Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/respond", nil))
	if w.Code != http.StatusOK || !bytes.Equal(w.Body.Bytes(), Page()) {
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
	Handler().ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/respond", nil))
	if w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", w.Code)
	}
}

func TestPageIsASCIIAndHoldsTheScript(t *testing.T) {
	if i := bytes.IndexFunc(Page(), func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		t.Errorf("not ASCII at %.40q", Page()[i:])
	}
	if !bytes.Contains(Page(), Script()) {
		t.Error("the page runs other protocol code than Script returns")
	}
}
