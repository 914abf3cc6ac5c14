package web

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// Anybody can call the routes for devices, so they share a room of their own. It
// holds fewer calls than the store has connections, and a flood waits outside.
const (
	maxDeviceCalls  = 2
	maxDeviceQueue  = 64
	maxAnswerLength = 4 << 10
)

var errAnswerTooLarge = refuse(api.TooLarge, "The body is larger than 4 KiB.")

func (s *server) deviceRoutes() []route {
	return []route{{http.MethodPost, responder.AnswersPath, s.serveAnswer}}
}

func (s *server) routeDevices() {
	s.mux.HandleFunc("GET "+gate.LinkPath+"{token}", s.serveLink)
	s.mux.HandleFunc("OPTIONS "+responder.AnswersPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
		w.WriteHeader(http.StatusNoContent)
	})
	s.route(s.deviceRoutes())
	s.pageOrigin = originOf(s.ResponderURL)
}

// originOf writes an address's origin as browsers do.
func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		panic(err) // the configuration has been checked
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// allowPage lets the responder page, and no other, read what the route for answers says.
func (s *server) allowPage(w http.ResponseWriter, r *http.Request) {
	if s.pageOrigin != "" && r.URL.Path == responder.AnswersPath && r.Header.Get("Origin") == s.pageOrigin {
		w.Header().Set("Access-Control-Allow-Origin", s.pageOrigin)
	}
}

// forDevice runs fn once there is room.
func forDevice[T any](s *server, r *http.Request, fn func(context.Context, string) (T, error), text string) (none T, _ error) {
	if !s.deviceQueue.TryAcquire(1) {
		return none, errBusy
	}
	defer s.deviceQueue.Release(1)
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	if s.deviceCalls.Acquire(ctx, 1) != nil {
		return none, errBusy
	}
	defer s.deviceCalls.Release(1)
	return fn(ctx, text)
}

// serveAnswer reads the body before it takes any room, so that a slow sender holds none.
func (s *server) serveAnswer(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxAnswerLength)
	body, err := (&call{Request: r, w: w}).readObject("answer")
	answer, ok := decodeString(body["answer"])
	switch {
	case gate.KindOf(err) == api.TooLarge:
		err = errAnswerTooLarge
	case err == nil && !ok:
		err = invalid("answer", "The answer is required, as a string.")
	}
	if err != nil {
		s.writeRefusal(w, s.refusalOf(r, err))
		return
	}
	answered, err := forDevice(s, r, s.Gate.PostAnswer, answer)
	if err == nil {
		writeJSON(w, http.StatusOK, api.Accepted{Request: answered.ID, State: answered.State, Phase: answered.Status.Phase, Hold: holdOf(answered)})
		return
	}
	refusal := s.refusalOf(r, err)
	status := statusOf(refusal.Kind)
	if refusal.Kind != gate.Unproven && status < http.StatusInternalServerError {
		status = http.StatusConflict
	}
	s.writeFailure(w, status, refusal)
}

func (s *server) serveLink(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	visit, err := forDevice(s, r, s.Gate.OpenLink, r.PathValue("token"))
	switch {
	case gate.KindOf(err) == gate.NotFound:
		writeNotice(w, http.StatusNotFound, "This link is not valid", "Choose Review in Countersign's message in Slack.")
	case err != nil:
		writeNotice(w, http.StatusServiceUnavailable, "Try again in a moment", s.refusalOf(r, err).Message)
	case visit.Challenge != "":
		w.Header().Set("Location", responder.ChallengeLink(s.ResponderURL, visit.Challenge, visit.Keys...))
		w.WriteHeader(http.StatusSeeOther)
	default:
		heading, advice := deadLink(visit.View)
		writeNotice(w, http.StatusGone, heading, advice)
	}
}

// deadLink says why an approval link has nothing to approve.
func deadLink(v gate.View) (heading, advice string) {
	const inSlack = " Countersign's message in Slack shows where it stands."
	switch s := v.Status; {
	case s.Phase == request.Forgotten || v.State == request.Unknown:
		return "The request's outcome is not known", "There is nothing to approve." + inSlack
	case s.Phase == request.Over:
		return "The request is over: " + string(v.State), "There is nothing to approve. You can close this page."
	case s.Phase == request.Lapsing:
		return "The request will not run", gate.Explain(v.Request, s.Cause)
	case v.State != request.Pending:
		return "The request needs no more approvals", "There is nothing to approve." + inSlack
	case s.Part == request.HasApproved:
		return "You have approved this request", "It waits for other approvals." + inSlack
	case s.Part == request.Spare:
		return "Your approval is not needed", "The request waits for approval from others." + inSlack
	case s.Barrier != request.NoBarrier:
		return "You cannot approve now", "Your account is locked out or suspended, or has no device. Send /countersign status in Slack."
	}
	return "The request is pending", "This link cannot approve it now. Choose Approve in Slack."
}

const notice = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Countersign</title><h1>%s</h1><p>%s</p>
`

func writeNotice(w http.ResponseWriter, status int, heading, advice string) {
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	writeHeader(w, status, "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, notice, html.EscapeString(heading), html.EscapeString(advice)) // the browser has gone
}
