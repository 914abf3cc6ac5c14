package web_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/web"
	"github.com/countersign-bot/countersign/screening"
)

func get(path string) *http.Request { return httptest.NewRequest(http.MethodGet, path, nil) }

func delivery(body io.Reader) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/slack/events", body)
}

func TestPages(t *testing.T) {
	h := web.Handler(web.Options{})
	offline, _ := responder.For("")
	for path, page := range map[string][]byte{"/respond": offline.HTML, "/desk": screening.Desk()} {
		a := expect(t, h, get(path), 200)
		equal(t, path+" whole", a.Body.String() == string(page), true)
		equal(t, path+" unframeable", strings.Contains(a.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
		equal(t, path+" nosniff", a.Header().Get("X-Content-Type-Options"), "nosniff")
	}
	expect(t, h, get("/metrics"), 404)
	expect(t, h, delivery(nil), 404)
}

func TestTheDeskWorksButCannotReachTheRespondersStorage(t *testing.T) {
	server := httptest.NewServer(web.Handler(web.Options{}))
	t.Cleanup(server.Close)
	tab := browsertest.New(t)
	tab.ReduceMotion()
	const reach = `[() => localStorage.length, () => indexedDB.open("any")].map(use => { try { use(); return "open" } catch (e) { return e.name } }).join()`
	tab.Open(server.URL + "/respond")
	equal(t, "the responder's storage", browsertest.Eval[string](tab, reach), "open,open")
	tab.Open(server.URL + "/desk")
	equal(t, "the desk's storage", browsertest.Eval[string](tab, reach), "SecurityError,SecurityError")

	tab.Exec(`document.querySelector("#editor").value = document.querySelector("#editor").value.replace(/"id": *"[^"]*"/, '"id": "sandboxed"')`)
	tab.Click("#preview")
	tab.Click("#commit")
	tab.WaitText("main", "sandboxed")
	tab.Reload()
	equal(t, "the questions before leaving", tab.AskedToStay(), 1)
	if errs := tab.Errors(); len(errs) > 0 {
		t.Errorf("errors in the browser: %q", errs)
	}
}

func TestReadinessKeepsItsCauseForTheLog(t *testing.T) {
	var log strings.Builder
	var fault error
	h := web.Handler(web.Options{Log: slog.New(slog.NewTextHandler(&log, nil)), Ready: func(ctx context.Context) error {
		if _, ok := ctx.Deadline(); !ok {
			t.Error("the check has no deadline")
		}
		return fault
	}})
	expect(t, h, get("/readyz"), 200)
	fault = errors.New("db.internal refused")
	equal(t, "the body", expect(t, h, get("/readyz"), 503).Body.String(), "not ready\n")
	equal(t, "the cause logged", strings.Contains(log.String(), fault.Error()), true)
	expect(t, h, get("/healthz"), 200)
}

func TestReadinessDefaultsToTheGates(t *testing.T) {
	c := newClient(t)
	expect(t, c, get("/readyz"), 200)
	c.CloseDatabase()
	expect(t, c, get("/readyz"), 503)
}

func TestSlackGetsBodiesUpToTheLimit(t *testing.T) {
	var got int64
	h := web.Handler(web.Options{Slack: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		if got, err = io.Copy(io.Discard, r.Body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	})})
	full := strings.Repeat("x", web.MaxBody)
	expect(t, h, delivery(strings.NewReader(full)), 200)
	expect(t, h, delivery(strings.NewReader(full+"x")), 413)
	expect(t, h, delivery(io.MultiReader(strings.NewReader(full+full))), 400)
	equal(t, "the bytes read of an undeclared length", got, web.MaxBody)
	expect(t, h, get("/slack/events"), 405)
}

func TestAPanicIsLoggedWithoutTheRequest(t *testing.T) {
	var log strings.Builder
	h := web.Handler(web.Options{Log: slog.New(slog.NewTextHandler(&log, nil)), Slack: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		panic("cannot handle " + r.FormValue("code"))
	})})
	a := expect(t, h, httptest.NewRequest(http.MethodPost, "/slack/events?code=hunter2", nil), 500)
	if text := log.String(); strings.Contains(text+a.Body.String(), "hunter2") || !strings.Contains(text, "POST /slack/events") || !strings.Contains(text, "web_test.go") {
		t.Errorf("want the route and the stack, and nothing that was sent: %s%s", text, a.Body)
	}
}

func BenchmarkSlackRoute(b *testing.B) {
	h := web.Handler(web.Options{Slack: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})})
	w, r := httptest.NewRecorder(), delivery(strings.NewReader("a=b"))
	b.ReportAllocs()
	for b.Loop() {
		h.ServeHTTP(w, r)
	}
}
