package slacksim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A PayloadKind is the type of a Socket Mode envelope.
type PayloadKind string

// The kinds of payload.
const (
	SlashCommand PayloadKind = "slash_commands"
	Interactive  PayloadKind = "interactive"
	Event        PayloadKind = "events_api"
)

// A Payload is something that Slack sends to the bot, on either transport.
type Payload struct {
	Kind  PayloadKind
	JSON  []byte
	Retry int // for an event, which retry this is
}

// HTTP returns the payload as the body of a request.
func (p Payload) HTTP() (contentType string, body []byte) {
	form := url.Values{}
	switch p.Kind {
	case SlashCommand:
		args, _ := jsonArguments(p.JSON) // what is not an object has no fields to send
		for name, value := range args {
			form.Set(name, value)
		}
	case Interactive:
		form.Set("payload", string(p.JSON))
	default:
		return "application/json", p.JSON
	}
	return "application/x-www-form-urlencoded", []byte(form.Encode())
}

// Request returns the payload as Slack would post it, signed at the given time.
func (p Payload) Request(ctx context.Context, url, signingSecret string, at time.Time) (*http.Request, error) {
	contentType, body := p.HTTP()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", contentType)
	if p.Kind == Event && p.Retry > 0 {
		r.Header.Set("X-Slack-Retry-Num", strconv.Itoa(p.Retry))
		r.Header.Set("X-Slack-Retry-Reason", "http_timeout")
	}
	Sign(r.Header, signingSecret, at, body)
	return r, nil
}

// Sign sets the two headers with which Slack signs a body.
func Sign(header http.Header, signingSecret string, at time.Time, body []byte) {
	mac := hmac.New(sha256.New, []byte(signingSecret))
	fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	header.Set("X-Slack-Request-Timestamp", strconv.FormatInt(at.Unix(), 10))
	header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
}

// legacyToken fills the field that apps checked before requests were signed.
const legacyToken = "deprecated"

// interaction completes a payload with what all interactions carry.
func (s *Sim) interaction(user UserID, typ string, body object) Payload {
	u := s.users[user]
	body["type"], body["token"], body["api_app_id"] = typ, legacyToken, AppID
	body["user"] = object{"id": user, "username": u.Name, "name": u.Name, "team_id": u.team()}
	// The app's own workspace, so that "team" does not give an outsider away.
	body["team"] = object{"id": TeamID, "domain": "simulated"}
	body["enterprise"], body["is_enterprise_install"] = nil, false
	if s.options.Grid {
		body["enterprise"] = object{"id": EnterpriseID, "name": "Simulated"}
	}
	return Payload{Kind: Interactive, JSON: encode(body)}
}
