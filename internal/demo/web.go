package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

//go:embed page
var pageFiles embed.FS

const (
	maxBody       = 1 << 20
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
		"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// loopbackHosts are what a browser reaches as localhost, the one name under
// which it offers passkeys without HTTPS.
var loopbackHosts = []string{"localhost", "127.0.0.1", "::1"}

// An Address is a host and port on loopback.
type Address struct{ hostPort string }

// ParseAddress refuses an address that is not on loopback, since whoever reaches the demo can be anybody in it.
func ParseAddress(text string) (Address, error) {
	host, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return Address{}, fmt.Errorf("%q is not a host and a port, such as localhost:8080", text)
	}
	if !slices.Contains(loopbackHosts, host) {
		return Address{}, fmt.Errorf("the demo has no sign-in, so it listens only on loopback (localhost, 127.0.0.1 or [::1]), not on %q", text)
	}
	if host == "localhost" {
		host = "127.0.0.1" // whatever a resolver would say
	}
	return Address{net.JoinHostPort(host, port)}, nil
}

// Serve runs the workspace until ctx ends. It calls ready once a browser can open it.
func Serve(ctx context.Context, opt Options, addr Address, ready func(url, dir string)) error {
	l, err := net.Listen("tcp", addr.hostPort)
	if err != nil {
		return err
	}
	defer l.Close()
	origin := fmt.Sprint("http://localhost:", l.Addr().(*net.TCPAddr).Port)
	return with(ctx, opt, origin, func(d *Demo) error {
		routes, err := d.routes()
		if err != nil {
			return err
		}
		d.serveHTTP(l, ownPageOnly(routes))
		ready(origin+"/", d.dir)
		if <-d.life.Done(); ctx.Err() == nil { // nobody asked it to stop
			return context.Cause(d.life)
		}
		return nil
	})
}

func (d *Demo) routes() (http.Handler, error) {
	server, err := url.Parse(d.serverURL)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	// The server's own pages pass through, so that one port is all there is to forward.
	proxy := httputil.NewSingleHostReverseProxy(server)
	mux.Handle("GET /respond", proxy)
	mux.Handle("GET /desk", proxy)
	mux.Handle("GET "+gate.LinkPath, proxy)
	for _, route := range []string{responder.AnswersPath, responder.StatusPath, responder.DenyPath} {
		mux.Handle("POST "+route, proxy)
	}
	mux.Handle("GET /demo/{person}/link", d.asPersona(d.serveLink))
	mux.Handle("GET /demo/{person}/state", d.asPersona(d.serveState))
	mux.Handle("POST /demo/{person}/search", d.asPersona(serveSearch))
	mux.Handle("POST /demo/{person}/{action}", d.asPersona(d.serveAction))
	mux.HandleFunc("GET /demo/report", d.serveReport)
	mux.Handle("GET /demo/protocol.js", asset(".js", responder.Script()))
	files, err := pageFiles.ReadDir("page")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		content, err := fs.ReadFile(pageFiles, "page/"+file.Name())
		if err != nil {
			return nil, err
		}
		route := "GET /demo/" + file.Name()
		if file.Name() == "index.html" {
			route = "GET /{$}"
		}
		mux.Handle(route, asset(path.Ext(file.Name()), content))
	}
	return mux, nil
}

// mediaTypes stands in for package mime, which on Windows trusts the registry.
var mediaTypes = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

func asset(extension string, content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		harden(w.Header())
		w.Header().Set("Content-Type", mediaTypes[extension]+"; charset=utf-8")
		_, _ = w.Write(content) // the browser has gone
	}
}

func harden(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
}

func (d *Demo) asPersona(handle func(http.ResponseWriter, *http.Request, *persona) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		harden(w.Header())
		p := d.persona(slacksim.UserID(r.PathValue("person")))
		if r.PathValue("person") == "first" { // a page that knows nobody yet
			p = d.people[0]
		}
		if p == nil {
			http.Error(w, "there is no such sample person", http.StatusNotFound)
		} else if err := handle(w, r, p); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	}
}

// ownPageOnly keeps other web pages out: by Host those that point a name of
// their own at loopback, and by Origin the rest.
func ownPageOnly(next http.Handler) http.HandlerFunc {
	next = http.NewCrossOriginProtection().Handler(next)
	return func(w http.ResponseWriter, r *http.Request) {
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		if !slices.Contains(loopbackHosts, host) || origin != "" && origin != "http://"+r.Host {
			http.Error(w, "the demo answers only its own page, at localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}
