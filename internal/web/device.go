package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// The largest bodies.
const (
	maxAnswerKiB    = 4
	maxChallengeKiB = 16 // with room for a note
)

var devicePaths = []string{responder.AnswersPath, responder.StatusPath, responder.DenyPath}

func (s *server) deviceRoutes() []route {
	return []route{
		{http.MethodPost, responder.AnswersPath, serveDevice(s, s.answers, s.answer, maxAnswerKiB, "answer")},
		{http.MethodPost, responder.StatusPath, serveDevice(s, s.challenges, s.status, maxChallengeKiB, "challenge")},
		{http.MethodPost, responder.DenyPath, serveDevice(s, s.challenges, s.deny, maxChallengeKiB, "challenge", "note")},
	}
}

func (s *server) routeDevices() {
	s.mux.HandleFunc("GET "+gate.LinkPath+"{token}", s.serveLink)
	for _, path := range devicePaths {
		s.mux.HandleFunc("OPTIONS "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
			w.WriteHeader(http.StatusNoContent)
		})
	}
	s.route(s.deviceRoutes())
	s.pageOrigin, s.publicPath = originOf(mustParse(s.ResponderURL)), mustParse(s.PublicURL).Path
}

func mustParse(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		panic(err) // the configuration has been checked
	}
	return u
}

// originOf writes an address's origin as browsers do.
func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// allowPage lets the responder page, and no other, read what the routes for devices say.
func (s *server) allowPage(w http.ResponseWriter, r *http.Request) {
	if s.pageOrigin != "" && slices.Contains(devicePaths, r.URL.Path) && r.Header.Get("Origin") == s.pageOrigin {
		w.Header().Set("Access-Control-Allow-Origin", s.pageOrigin)
	}
}

// A deviceBody holds a call's members, which are all strings.
type deviceBody map[string]string

// readDeviceBody takes only the named members, and requires the first.
func readDeviceBody(w http.ResponseWriter, r *http.Request, maxKiB int64, names []string) (deviceBody, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxKiB<<10)
	members, err := readObject(w, r, names...)
	if gate.KindOf(err) == api.TooLarge {
		return nil, refuse(api.TooLarge, fmt.Sprintf("The body is larger than %d KiB.", maxKiB))
	} else if err != nil {
		return nil, err
	}
	body := deviceBody{}
	for i, name := range names {
		text, ok := decodeString(members[name])
		switch {
		case !ok && i == 0:
			return nil, invalid(name, "The "+name+" is required, as a string.")
		case !ok && members[name] != nil:
			return nil, invalid(name, "The "+name+" must be a string.")
		}
		body[name] = text
	}
	return body, nil
}

// serveDevice reads the body before it takes any room, so that a slow sender holds none.
func serveDevice[T any](s *server, room room, handle func(context.Context, deviceBody) (T, error), maxKiB int64, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readDeviceBody(w, r, maxKiB, names)
		if err != nil {
			s.writeRefusal(w, s.refusalOf(r, err))
			return
		}
		reply, err := inRoom(r.Context(), room, handle, body)
		if err == nil {
			writeJSON(w, http.StatusOK, reply)
			return
		}
		// A 403 says that the answer or challenge was not recognised, and a 409 that it was, but is refused.
		refusal := s.refusalOf(r, err)
		status := statusOf(refusal.Kind)
		if refusal.Kind != gate.Unproven && status < http.StatusInternalServerError {
			status = http.StatusConflict
		}
		s.writeFailure(w, status, refusal)
	}
}

func (s *server) answer(ctx context.Context, body deviceBody) (api.Accepted, error) {
	v, err := s.Gate.PostAnswer(ctx, body["answer"])
	if err != nil {
		return api.Accepted{}, err
	}
	return api.Accepted{Request: v.ID, State: v.State, Phase: v.Status.Phase, Hold: holdOf(v)}, nil
}
