package tests

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

// publicSite starts a server behind a proxy at public_url. responder_url leads to static, which is
// another origin and serves nothing until the caller puts a page there.
func publicSite(t *testing.T, operations string) (s *site, publicURL string, static *http.ServeMux) {
	t.Parallel()
	listen := func() (*http.ServeMux, string) {
		mux := http.NewServeMux()
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		return mux, strings.Replace(server.URL, "127.0.0.1", "localhost", 1) // passkeys need a name
	}
	proxy, publicURL := listen()
	static, pageURL := listen()
	s = newSite(t, siteOptions{operations: operations, edit: func(text string) string {
		return strings.Replace(text, "https://responder.example.com/respond", pageURL+"/\npublic_url: "+publicURL, 1)
	}}.lenient())
	behind, err := url.Parse(s.start().url)
	check(t, err)
	proxy.Handle("/", httputil.NewSingleHostReverseProxy(behind))
	return s, publicURL, static
}

// phoneSite is a [publicSite] that hosts the present responder page, and a phone that has passkeys.
func phoneSite(t *testing.T, operations string) (*site, *browsertest.Tab) {
	s, publicURL, static := publicSite(t, operations)
	page, err := responder.For(publicURL)
	check(t, err)
	static.Handle("/", page)
	tab := browsertest.New(t)
	tab.SetSize(browsertest.Phone)
	tab.AddAuthenticator(browsertest.WithPRF)
	return s, tab
}

func linkOf(t testing.TB, blocks []blockkit.Block, button string) string {
	t.Helper()
	for _, block := range blocks {
		for _, c := range block.Controls() {
			if c.Text != nil && c.Text.Text == button {
				return c.URL
			}
		}
	}
	t.Fatalf("there is no button %q", button)
	return ""
}

func (s *site) invite(p *person) (link string) {
	return strings.Fields(s.cli("admin", "invite", string(p.id)))[1]
}
