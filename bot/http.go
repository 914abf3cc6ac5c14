package bot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/metrics"
)

const (
	maxBody = 1 << 20
	// Anybody can send a body before its signature is known to be bad, so only
	// a few large ones are read at a time.
	largeBody      = 32 << 10
	maxLargeBodies = 8
	largeBodyWait  = 250 * time.Millisecond
	maxSSLCheck    = 1 << 10
)

// Handler returns the handler of signed HTTP events, or nil in Socket Mode.
func (b *Bot) Handler() http.Handler {
	if b.policy.Slack.Mode != config.HTTPMode {
		return nil
	}
	largeBodies := semaphore.NewWeighted(maxLargeBodies)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, ok := b.readSigned(w, r, largeBodies); ok {
			b.serveSigned(w, r.Header.Get("Content-Type"), body)
		}
	})
}

// readBody goes by the bytes that arrive, since a proxy may declare no length.
func readBody(ctx context.Context, r io.Reader, largeBodies *semaphore.Weighted) ([]byte, error) {
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(r, largeBody)); err != nil || body.Len() < largeBody {
		return body.Bytes(), err
	}
	ctx, cancel := context.WithTimeout(ctx, largeBodyWait)
	defer cancel()
	if largeBodies.Acquire(ctx, 1) != nil {
		return nil, errBusy
	}
	defer largeBodies.Release(1)
	_, err := body.ReadFrom(r)
	return body.Bytes(), err
}

func (b *Bot) readSigned(w http.ResponseWriter, r *http.Request, largeBodies *semaphore.Weighted) (body []byte, ok bool) {
	verifier, err := slack.NewSecretsVerifier(r.Header, b.transportSecret.Reveal())
	if err == nil {
		body, err = readBody(r.Context(), io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), &verifier), largeBodies)
	} else {
		body, _ = io.ReadAll(io.LimitReader(r.Body, maxSSLCheck)) // it is refused, unless it is an ssl_check
	}
	if errors.Is(err, errBusy) {
		b.metrics.Failures.WithLabelValues(metrics.Busy).Inc()
		http.Error(w, "busy", http.StatusServiceUnavailable)
		return nil, false
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is larger than 1 MiB", http.StatusRequestEntityTooLarge)
		return nil, false
	}
	if err == nil && verifier.Ensure() == nil {
		return body, true
	}
	// Slack may try the certificate without signing. Nothing is done but to answer 200.
	if form, _ := url.ParseQuery(string(body[:min(len(body), maxSSLCheck)])); form.Get("ssl_check") == "1" {
		return nil, false
	}
	b.noteBadSignature(err)
	http.Error(w, "the signature is missing, wrong or more than five minutes off", http.StatusUnauthorized)
	return nil, false
}

// noteBadSignature takes the error that kept the signature from being compared,
// if there was one. It logs only repeated failures, since anybody can send a stray post.
func (b *Bot) noteBadSignature(err error) {
	b.metrics.Failures.WithLabelValues(metrics.BadSignature).Inc()
	cause, likely := "malformed", "a proxy drops the X-Slack headers or cuts the body short, or the sender is not Slack"
	switch {
	case err == nil:
		cause, likely = "mismatch", "SLACK_SIGNING_SECRET is not this app's, or a proxy rewrites the body"
	case errors.Is(err, slack.ErrExpiredTimestamp):
		cause, likely = "timestamp", "this host's clock is more than five minutes off, or old posts are being replayed"
	}
	const run = 3
	if times, due := b.badSignatures.note(cause, run); due {
		b.log.Warn("refusing events with bad signatures", "cause", cause, "likely", likely, "times", times)
	}
}

func (b *Bot) serveSigned(w http.ResponseWriter, contentType string, body []byte) {
	e, challenge, err := decodeHTTP(contentType, body)
	if err != nil {
		b.log.Warn("cannot decode an event from Slack") // the error could quote it
		http.Error(w, "cannot decode the payload", http.StatusBadRequest)
		return
	}
	if challenge != "" {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, challenge)
		return
	}
	taken := b.receive(e, func(payload json.RawMessage) {
		if payload != nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(payload)
		}
	})
	if !taken {
		http.Error(w, "busy", http.StatusServiceUnavailable)
	}
}

// decodeHTTP reads the body alone, since the query string is not signed.
func decodeHTTP(contentType string, body []byte) (e *event, challenge string, err error) {
	if strings.HasPrefix(contentType, "application/json") {
		return decodeEvent(body)
	}
	form, err := url.ParseQuery(string(body))
	switch {
	case err != nil:
	case form.Has("payload"):
		e, err = decodeInteraction([]byte(form.Get("payload")))
	case form.Has("command"):
		e = commandEvent(form.Get("user_id"), form.Get("text"), form.Get("trigger_id"), form.Get("response_url"))
	default: // such as ssl_check
		e = &event{kind: ignored}
	}
	return e, "", err
}
