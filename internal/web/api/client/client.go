// Package client is the client behind 'countersign run' and 'mcp': it asks through
// the API, waits for approval, and runs the caller's own command at most once.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
)

const (
	urlVar      = "COUNTERSIGN_URL"
	tokenVar    = "COUNTERSIGN_TOKEN"
	maxAnswer   = 1 << 20
	callTimeout = 30 * time.Second
)

var printable = regexp.MustCompile(`^[ -~]+$`)

// A Client speaks to one server, with one token.
type Client struct {
	base   string // the server's URL, without a final slash
	token  secret.Value[string]
	jobs   *jobTokens // if set, token is only what fetches them
	http   *http.Client
	timing timing
}

type timing struct {
	poll   time.Duration // the time between two calls
	ask    time.Duration // how long creating a request may keep failing, which may mean a wrong address
	outage time.Duration // how long any later call may keep failing
	grace  time.Duration // the time to leave things in order, once told to stop
}

// FromEnv returns the client that COUNTERSIGN_URL and COUNTERSIGN_TOKEN describe.
func FromEnv() (*Client, error) {
	server, serverErr := secret.FromEnv(urlVar)
	variable := tokenVar
	if wantsJobToken() {
		variable = actionsTokenVar
	}
	token, tokenErr := secret.FromEnv(variable)
	if err := errors.Join(serverErr, tokenErr); err != nil {
		return nil, err
	}
	c, err := newClient(server.Reveal(), token)
	if err == nil && wantsJobToken() {
		c.jobs, err = newJobTokens(os.Getenv(actionsURLVar), server.Reveal())
	}
	return c, err
}

// newClient repeats neither argument in an error, in case they were swapped.
func newClient(server string, token secret.Value[string]) (*Client, error) {
	base, err := secret.ServerURL(server)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %w", urlVar, err)
	case !printable.MatchString(token.Reveal()):
		return nil, errors.New(tokenVar + " must hold only the line that 'countersign admin token create' printed")
	}
	return &Client{
		base:   strings.TrimSuffix(base.JoinPath().String(), "/"),
		token:  token,
		http:   &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		timing: timing{poll: time.Second, ask: time.Minute, outage: 15 * time.Minute, grace: 10 * time.Second},
	}, nil
}

// A call is one POST or GET.
type call struct {
	method, path string
	key          string
	body         []byte
	timeout      time.Duration
}

func about(id request.ID, method, verb string) call {
	return call{method: method, path: api.Path + "/" + url.PathEscape(string(id)) + verb, timeout: callTimeout}
}

// An unexpectedStatus is that of an answer that is not the API's, such as a proxy's.
type unexpectedStatus int

func (s unexpectedStatus) Error() string {
	if s/100 == 3 {
		return fmt.Sprintf("the answer is a redirect (HTTP %d), which is never followed; set %s to the final address", int(s), urlVar)
	}
	return fmt.Sprintf("the answer (HTTP %d) is not from Countersign's API; check %s and any proxy in front of the server", int(s), urlVar)
}

// send returns the answer if it is a success that passes the check. The API's
// own errors come back as a [gate.Refusal].
func send[T any](ctx context.Context, c *Client, call call, check func(T) bool) (answer T, status int, err error) {
	status, body, err := c.exchange(ctx, call, false)
	if status == http.StatusUnauthorized && c.jobs != nil { // the job's token may have expired, and the call did nothing
		status, body, err = c.exchange(ctx, call, true)
	}
	if err != nil {
		return answer, 0, err
	}
	if status/100 == 2 && json.Unmarshal(body, &answer) == nil && check(answer) {
		return answer, status, nil
	}
	var failure api.Failure
	if status >= 400 && json.Unmarshal(body, &failure) == nil && failure.Error.Kind != "" {
		return answer, status, &gate.Refusal{Kind: failure.Error.Kind, Message: plain.Visible(namingFields(failure.Error)), Until: failure.Error.RetryAt}
	}
	return answer, status, unexpectedStatus(status)
}

// namingFields adds the names by which a program sets the faulty values, where the message has only their labels.
func namingFields(e api.Error) string {
	words := strings.Fields(e.Message)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Fields)), func(name string) bool { return slices.Contains(words, name) })
	if len(names) == 0 {
		return e.Message
	}
	return e.Message + " Check the value of " + strings.Join(names, " and ") + "."
}

func (c *Client) exchange(ctx context.Context, call call, renew bool) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, call.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, call.method, c.base+call.path, bytes.NewReader(call.body))
	if err != nil {
		return 0, nil, err
	}
	token := c.token
	if c.jobs != nil {
		if token, err = c.jobToken(ctx, call, renew); err != nil {
			return 0, nil, err
		}
	}
	req.Header.Set("Authorization", "Bearer "+token.Reveal())
	if call.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if call.key != "" {
		req.Header.Set(api.KeyHeader, call.key)
	}
	resp, err := c.http.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, nil, fmt.Errorf("no answer from the server: %w", failed.Err)
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer)); err != nil {
		return 0, nil, fmt.Errorf("the server's answer broke off: %w", err)
	}
	return resp.StatusCode, body, nil
}

// refused reports whether the server said no, as opposed to being busy or failing.
func refused(err error) bool {
	kind := gate.KindOf(err)
	return kind != "" && kind != api.Busy && kind != api.Unavailable && kind != api.Internal
}

// misaddressed reports whether err, at first contact, is one that waiting will not fix.
func misaddressed(err error) bool {
	status, unexpected := errors.AsType[unexpectedStatus](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch) || (unexpected && status < 500 && status != http.StatusTooManyRequests)
}

// neverArrived reports whether a failed call certainly had no effect.
func neverArrived(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return (ok && op.Op == "dial") || errors.Is(err, errNoJobToken) || gate.KindOf(err) == api.Busy
}
