package tests

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

var demoRoutes = []string{"GET /", "GET /demo/main.js", "GET /demo/protocol.js", "GET /demo/U0ADA/state", "POST /demo/U0ADA/home"}

func demoStatus(t *testing.T, base, route string, edit func(*http.Request)) int {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader("{}"))
	check(t, err)
	edit(req)
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	resp.Body.Close()
	return resp.StatusCode
}

func TestDemoRoutesAreForItsOwnPageAlone(t *testing.T) {
	t.Parallel()
	demo, serve := startDemo(t), newSite(t, siteOptions{}).start().url
	origin := func(value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set("Origin", value) }
	}
	for _, route := range demoRoutes {
		for name, c := range map[string]struct {
			base string
			edit func(*http.Request)
			want int
		}{
			"its own page":     {demo, origin(demo), http.StatusOK},
			"under serve":      {serve, origin(serve), http.StatusNotFound},
			"another site":     {demo, origin("https://example.org"), http.StatusForbidden},
			"another port":     {demo, origin("http://localhost:1"), http.StatusForbidden},
			"a sandboxed page": {demo, origin("null"), http.StatusForbidden},
			"a rebound name":   {demo, func(r *http.Request) { r.Host = "localhost.example.org" }, http.StatusForbidden},
		} {
			if got := demoStatus(t, c.base, route, c.edit); got != c.want {
				t.Errorf("%s, %s: status %d, want %d", route, name, got, c.want)
			}
		}
	}
}

func TestServerImportsNothingOfTheDemo(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", "../internal/server").Output()
	check(t, err)
	if !strings.Contains(string(out), "/internal/gate\n") {
		t.Fatalf("these are not the server's imports:\n%s", out)
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "/internal/demo") || strings.Contains(line, "/internal/slacksim") {
			t.Errorf("the server imports %s", line)
		}
	}
}
