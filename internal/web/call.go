package web

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/web/api"
)

const (
	callTimeout = 10 * time.Second
	// ioTimeout bounds reading a call's body, and writing its answer.
	ioTimeout = 10 * time.Second
)

var (
	errTooLarge    = refuse(api.TooLarge, "The body is larger than 1 MiB.")
	errBusy        = refuse(api.Busy, "Countersign is busy, and did nothing. Try again shortly.")
	errNoToken     = refuse(gate.Unauthenticated, "Send a pipeline token as 'Authorization: Bearer TOKEN'.")
	errUnavailable = refuse(api.Unavailable, "Countersign cannot use its database now, so the call may or may not have taken effect. Try again shortly.")
)

func refuse(kind gate.RefusalKind, message string) *gate.Refusal {
	return &gate.Refusal{Kind: kind, Message: message}
}

// A call is one authenticated use of the API.
type call struct {
	*http.Request
	w        http.ResponseWriter
	gate     *gate.Gate
	pipeline gate.Pipeline
	status   int // of a successful answer
}

func (c *call) id() request.ID { return request.ID(c.PathValue("id")) }

// An endpoint returns the body of its answer. Its context ends after callTimeout.
type endpoint[T any] func(*call, context.Context) (T, error)

// serve answers only after the call has given up its place, so that a client
// that reads slowly holds none.
func serve[T any](s *server, handle endpoint[T]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, w: w, gate: s.Gate, status: http.StatusOK}
		var body T
		err := s.admit(c, func(ctx context.Context) (err error) {
			body, err = handle(c, ctx)
			return err
		})
		if err == nil {
			writeJSON(w, c.status, body)
			return
		}
		s.writeRefusal(w, s.refusalOf(r, err))
	}
}

// refusalOf returns what the caller may be told about err.
func (s *server) refusalOf(r *http.Request, err error) *gate.Refusal {
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		return refusal
	}
	if r.Context().Err() == nil {
		s.Log.Error("cannot answer an API call", "route", r.Pattern, "error", err)
	}
	return errUnavailable
}

// admit runs fn if there is room for the call and its token is good.
func (s *server) admit(c *call, fn func(context.Context) error) (err error) {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return errNoToken
	}
	token = strings.TrimSpace(token)
	s.await(c, token)
	release := s.calls.take(token)
	if release == nil {
		return errBusy
	}
	defer release()
	ctx, cancel := context.WithTimeout(c.Context(), callTimeout)
	defer cancel()
	if c.pipeline, err = s.Gate.Pipeline(ctx, secret.New(token)); err != nil {
		return err
	}
	return fn(ctx)
}

// await holds back a call that asks for it, unless too many are waiting. It
// answers nothing: the call is admitted afterwards, like any other.
func (s *server) await(c *call, token string) {
	state := request.State(c.URL.Query().Get(api.WhileParam))
	if state == "" || c.Method != http.MethodGet {
		return
	}
	release := s.waits.take(token)
	if release == nil {
		return
	}
	defer release()
	ctx, cancel := context.WithTimeout(c.Context(), callTimeout)
	defer cancel()
	if pipeline, err := s.Gate.Pipeline(ctx, secret.New(token)); err == nil {
		pipeline.Await(ctx, c.id(), state, api.LongestWait)
	}
}

func statusOf(kind gate.RefusalKind) int {
	switch kind {
	case gate.Invalid:
		return http.StatusBadRequest
	case gate.Unauthenticated:
		return http.StatusUnauthorized
	case gate.Forbidden, gate.Unproven:
		return http.StatusForbidden
	case gate.NotFound:
		return http.StatusNotFound
	case api.WrongMethod:
		return http.StatusMethodNotAllowed
	case api.TooLarge:
		return http.StatusRequestEntityTooLarge
	case gate.Frozen:
		return http.StatusLocked
	case gate.TooSoon:
		return http.StatusTooManyRequests
	case api.Internal:
		return http.StatusInternalServerError
	case api.Busy, api.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict
	}
}

func (s *server) writeRefusal(w http.ResponseWriter, r *gate.Refusal) {
	s.writeFailure(w, statusOf(r.Kind), r)
}

func (s *server) writeFailure(w http.ResponseWriter, status int, r *gate.Refusal) {
	switch {
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case !r.Until.IsZero():
		seconds := math.Ceil(r.Until.Sub(s.Gate.Now()).Seconds())
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(seconds))))
	}
	writeJSON(w, status, api.Failure{Error: api.Error{Kind: r.Kind, Message: r.Message, Fields: r.Fields, RetryAt: r.Until}})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	// This also replaces a server's WriteTimeout, which a claim's preview may outlast.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ioTimeout))
	writeHeader(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
