package slacksim

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Why an action can fail.
var (
	ErrImpossible  = errors.New("Slack's client does not allow that") //nolint:staticcheck // a proper noun
	ErrUnreachable = errors.New("the bot cannot be reached")
	ErrNoAck       = errors.New("the bot did not acknowledge in time")
	ErrBadAck      = errors.New("the bot's acknowledgement is invalid")
)

// An Ack is the bot's immediate answer to a payload.
type Ack struct {
	Payload Payload // what was sent, to give to Sim.Deliver again
	Body    []byte  // what came back

	Message *Message          // the reply to a command
	Action  string            // a submission's response_action
	Errors  map[string]string // a submission's errors, by block id
	View    *View             // the modal that a submission updated or pushed

	isJSON  bool
	noRetry bool
}

// String returns what the acknowledgement gave the person to read.
func (a Ack) String() string {
	switch {
	case a.Message != nil:
		return a.Message.String()
	case a.View != nil:
		return a.View.String()
	}
	return strings.Join(slices.Sorted(maps.Values(a.Errors)), "\n")
}

// SetRequestURLs makes each payload go by signed HTTP to one of the URLs, at
// random. With none, payloads go over Socket Mode.
func (s *Sim) SetRequestURLs(urls ...string) {
	defer s.change()()
	s.requestURLs = slices.Clone(urls)
}

// VerifyURL sends the challenge with which Slack tries a new request URL.
func (s *Sim) VerifyURL(ctx context.Context, url string) error {
	challenge := rand.Text()
	p := Payload{Kind: Event, JSON: encode(object{"type": "url_verification", "token": legacyToken, "challenge": challenge})}
	ack, err := s.post(ctx, url, p)
	if err != nil {
		return err
	}
	echo := string(ack.Body)
	if args, err := jsonArguments(ack.Body); err == nil {
		echo = args["challenge"]
	}
	if strings.TrimSpace(echo) != challenge {
		return fmt.Errorf("%w: it does not echo the challenge", ErrBadAck)
	}
	return nil
}

// Deliver sends a payload once, and waits for its acknowledgement, which it
// shows to nobody: only Payload and Body are set.
func (s *Sim) Deliver(ctx context.Context, p Payload) (ack Ack, err error) {
	s.mu.Lock()
	var url string
	if n := len(s.requestURLs); n > 0 {
		url = s.requestURLs[s.random.IntN(n)]
	}
	s.mu.Unlock()

	timed, cancel := context.WithTimeoutCause(ctx, s.options.Deadline, ErrNoAck)
	defer cancel()
	if url != "" {
		ack, err = s.post(timed, url, p)
	} else {
		ack, err = s.emit(timed, p)
	}
	ack.Payload = p
	if errors.Is(err, ErrNoAck) || errors.Is(err, ErrBadAck) {
		defer s.change()()
		rule := LateAck
		if errors.Is(err, ErrBadAck) {
			rule = BadAck
		}
		s.violate(rule, "%s: %v", p.Kind, err)
	}
	return ack, err
}

func (s *Sim) post(ctx context.Context, url string, p Payload) (Ack, error) {
	request, err := p.Request(ctx, url, s.SigningSecret, time.Now())
	if err != nil {
		return Ack{}, err
	}
	s.record(ToBot, string(p.Kind), p.JSON)
	var ack Ack
	response, err := s.transport.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		ack.Body, err = io.ReadAll(io.LimitReader(response.Body, maxBody))
	}
	if err != nil {
		return Ack{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrUnreachable, err))
	}
	s.record(FromBot, "ack", ack.Body)
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	ack.isJSON, ack.noRetry = media == "application/json", response.Header.Get("X-Slack-No-Retry") == "1"
	if response.StatusCode != http.StatusOK {
		return ack, fmt.Errorf("%w: status %d", ErrBadAck, response.StatusCode)
	}
	return ack, nil
}

const eventRetries = 3

// send delivers what a person did, lets show act on the acknowledgement with
// the lock held, and then makes the trouble that was asked for.
func (s *Sim) send(ctx context.Context, p Payload, show func(*Ack) *refusal) (Ack, error) {
	ack, err := s.Deliver(ctx, p)
	// Slack waits minutes between retries; nobody here would wait with it.
	for err != nil && p.Kind == Event && p.Retry < eventRetries && !ack.noRetry && ctx.Err() == nil {
		p.Retry++
		ack, err = s.Deliver(ctx, p)
	}
	if err != nil {
		return ack, err
	}

	unlock := s.change()
	if show != nil {
		if refused := show(&ack); refused != nil {
			s.violate(BadAck, "%s: %s: %s", p.Kind, refused.code, refused.detail)
			err = fmt.Errorf("%w: %s: %s", ErrBadAck, refused.code, refused.detail)
		}
	}
	repeats := s.faults.repeats
	if s.unlucky() {
		if n := len(s.sockets); n > 0 && s.random.IntN(2) == 0 {
			s.drop(s.sockets[s.random.IntN(n)])
		} else {
			repeats++
		}
	}
	unlock()

	for range repeats {
		p.Retry++
		_, _ = s.Deliver(ctx, p) // the person sees nothing of it, and violations are noted
	}
	return ack, err
}
