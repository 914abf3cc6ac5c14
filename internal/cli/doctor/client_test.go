package doctor

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slackerr"
)

func TestAnOutsizeAnswerIsRefusedByName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"ok":true}` + strings.Repeat(" ", slackerr.MaxAnswer)))
	}))
	defer server.Close()
	_, err := new(recorder).client(server.URL+"/", "xoxb-sample").AuthTestContext(t.Context())
	if err == nil || !strings.Contains(err.Error(), "longer than 8 MiB") {
		t.Errorf("the call gives %v", err)
	}
}
