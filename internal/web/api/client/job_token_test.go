//go:build unix

package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/issuertest"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
)

func TestAGitHubJobFetchesAndRenewsItsToken(t *testing.T) {
	site := webtest.New(t)
	server := httptest.NewServer(site)
	defer server.Close()
	issuer := issuertest.New(t, site.Clock.Now)
	site.Trust(fmt.Sprintf("{issuer: '%s', audience: '%s', claims: {repository_id: 42}, operations: [deploy], actors: {77: U0HOLDER}}", issuer.URL, server.URL))
	actions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); r.Header.Get("Authorization") == "Bearer runner" && query.Get("api-version") == "2.0" {
			fmt.Fprintf(w, `{"value": %q}`, issuer.Token(issuertest.Claims{"aud": query.Get("audience")}))
		}
	}))
	defer actions.Close()
	for name, value := range map[string]string{urlVar: server.URL + "/", tokenVar: "", actionsURLVar: actions.URL + "?api-version=2.0", actionsTokenVar: "runner"} {
		t.Setenv(name, value)
	}
	client, err := FromEnv()
	if err != nil {
		t.Fatal(err)
	}
	client.timing.poll = 10 * time.Millisecond
	w := &world{Site: site, t: t, client: client}
	for _, wait := range []time.Duration{0, issuertest.Lifetime + time.Second} { // the second finds its token expired
		p := w.start(w.job("deploy", "sh", "-c", `test "$`+actionsTokenVar+`" = runner`))
		if r := w.Await(request.Pending); r.For != webtest.Holder {
			t.Errorf("the request is for %q", r.For)
		}
		w.Clock.Advance(wait)
		w.Approve()
		p.exits(0)
	}

	// A job that has several requests open, as an agent does, can follow them all.
	var open []request.ID
	for _, key := range []string{"first", "second"} {
		r, _, err := client.Ask(t.Context(), fmt.Appendf(nil, `{"operation": "deploy", "reason": %q, "command": ["true"]}`, key), key)
		if err != nil {
			t.Fatal(err)
		}
		open = append(open, r.ID)
	}
	for _, id := range open {
		if _, err := client.Request(t.Context(), id); err != nil {
			t.Error(err)
		}
	}
}

func TestAJobNamesThePersonBehindIt(t *testing.T) {
	w := newWorld(t)
	job := w.script("deploy", "")
	job.For = "U0ADMIN"
	p := w.start(job)
	w.Deny("")
	if p.exits(1); p.result.Request.For != job.For {
		t.Errorf("the request is for %q", p.result.Request.For)
	}
}
