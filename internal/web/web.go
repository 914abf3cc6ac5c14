// Package web is the public HTTP listener: Slack's events, the two pages,
// the health checks, and the API for pipelines and devices. It holds no rule.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/screening"
)

const (
	slackPath    = "/slack/events"
	maxBody      = 1 << 20
	readyTimeout = 2 * time.Second
)

// Options are what the listener serves.
type Options struct {
	Gate   *gate.Gate
	Slack  http.Handler                // nil in Socket Mode
	Ready  func(context.Context) error // defaults to the gate's
	Shared func(context.Context) error // optional: faults that all replicas share, which a probe can leave out
	Log    *slog.Logger                // defaults to silence

	PublicURL, ResponderURL string // as in the configuration
}

type server struct {
	Options
	mux    *http.ServeMux
	calls  slots
	waits  slots
	probes singleflight.Group

	answers, challenges room
	pageOrigin          string // empty without public_url
	publicPath          string // of public_url, without a last slash
}

// Handler serves every public route. Metrics are not among them.
func Handler(opt Options) http.Handler {
	if opt.Log == nil {
		opt.Log = slog.New(slog.DiscardHandler)
	}
	if opt.Ready == nil {
		opt.Ready = opt.Gate.Ready
	}
	s := &server{Options: opt, mux: http.NewServeMux(), answers: newRoom(), challenges: newRoom()}
	page, err := responder.For(opt.PublicURL)
	if err != nil {
		panic(err) // the configuration has been checked
	}
	s.mux.Handle("GET /respond", page)
	if opt.PublicURL != "" {
		s.routeDevices()
	}
	s.mux.HandleFunc("GET /desk", serveDesk)
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeText(w, http.StatusOK, "ok") })
	s.mux.HandleFunc("GET /readyz", s.serveReady)
	if opt.Slack != nil {
		s.mux.Handle("POST "+slackPath, opt.Slack)
	}
	s.routeAPI()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = s.belowPublicPath(r)
	defer s.recoverPanic(w, r)
	s.allowPage(w, r)
	switch {
	case r.ContentLength > maxBody:
		s.writeRefusal(w, errTooLarge)
		return
	case r.ContentLength < 0: // net/http already holds other bodies to their declared length
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	}
	if s.Slack != nil && r.Method == http.MethodPost && r.URL.Path == slackPath {
		r.Pattern = "POST " + slackPath // the hot path skips the mux
		s.Slack.ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// belowPublicPath takes off public_url's path, for a proxy that does not. It does so only
// if a route is left, since that path may also be how a route begins, as /api is.
func (s *server) belowPublicPath(r *http.Request) *http.Request {
	if s.publicPath == "" || !strings.HasPrefix(r.URL.Path, s.publicPath+"/") {
		return r
	}
	below := r.Clone(r.Context())
	below.URL.Path, below.URL.RawPath = r.URL.Path[len(s.publicPath):], ""
	if _, pattern := s.mux.Handler(below); pattern == "" {
		return r
	}
	return below
}

// recoverPanic turns a panic into a 500. A panic's value may quote the request, so
// only the runtime's own are logged.
func (s *server) recoverPanic(w http.ResponseWriter, r *http.Request) {
	p := recover()
	if p == nil {
		return
	}
	if p == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
		panic(p)
	}
	cause := fmt.Sprintf("a value of type %T", p)
	if err, ok := p.(runtime.Error); ok {
		cause = err.Error()
	}
	s.Log.Error("a handler panicked", "route", r.Pattern, "panic", cause, "stack", string(debug.Stack()))
	s.writeRefusal(w, refuse(api.Internal, "Countersign hit a bug, which is in its log. The call may or may not have taken effect."))
}

// serveDesk gives the page an opaque origin. It handles hostile text, and this
// origin's storage holds the responder's device keys. Without allow-modals, the
// page could not ask before it is left.
func serveDesk(w http.ResponseWriter, _ *http.Request) {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", "sandbox allow-scripts allow-modals; frame-ancestors 'none'")
	h.Set("Cache-Control", "no-cache")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	_, _ = w.Write(screening.Desk()) // the browser has gone
}

// serveReady lets simultaneous probes share one check, since anybody can send them.
func (s *server) serveReady(w http.ResponseWriter, r *http.Request) {
	// A load balancer that dropped every replica for a fault that they all share would
	// leave people no way to stop things. exclude=slack-token leaves out all such faults.
	withShared := s.Shared != nil && r.URL.Query().Get("exclude") != "slack-token"
	_, err, _ := s.probes.Do(strconv.FormatBool(withShared), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), readyTimeout)
		defer cancel()
		err := s.Ready(ctx)
		if withShared {
			err = errors.Join(err, s.Shared(ctx))
		}
		if err != nil {
			s.Log.Warn("not ready", "error", err)
		}
		return nil, err
	})
	if err != nil {
		writeText(w, http.StatusServiceUnavailable, "not ready")
		return
	}
	writeText(w, http.StatusOK, "ready")
}

func writeText(w http.ResponseWriter, status int, line string) {
	writeHeader(w, status, "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, line+"\n") // the client has gone
}

func writeHeader(w http.ResponseWriter, status int, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}
