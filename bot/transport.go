package bot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// connectMethod is the only one that is not called with the bot token.
const connectMethod = "apps.connections.open"

// callTimeout bounds each call to Slack; slack-go sets no bound of its own.
const callTimeout = 10 * time.Second

var errSocketModeOff = errors.New("the app has Socket Mode turned off; turn it on in the app's settings, or set slack.mode to http")

// A transport carries calls to Slack, and reads each answer before slack-go
// does: to count it, to log a refusal, and to see how the bot token stands.
type transport struct {
	next    http.RoundTripper
	apiURL  string
	log     *slog.Logger
	metrics atomic.Pointer[metrics.Metrics] // nil for host commands
	logged  throttle
	token   atomic.Pointer[tokenReport]
}

func newTransport(apiURL string, log *slog.Logger) *transport {
	network := http.DefaultTransport.(*http.Transport).Clone() // it honours HTTPS_PROXY
	network.MaxIdleConnsPerHost = 16
	return &transport{next: network, apiURL: apiURL, log: log}
}

// apiMethod names the method of the Web API that req calls, if it calls one.
func apiMethod(req *http.Request, apiURL string) (method string, ok bool) {
	method, ok = strings.CutPrefix(req.URL.String(), apiURL)
	method, _, _ = strings.Cut(method, "?")
	// A response URL may lie under the API's, and its secret must not become a label.
	return method, ok && !strings.Contains(method, "/")
}

// exchange reads a whole answer within callTimeout. The client's own timeout
// would cost each call two more goroutines.
func (t *transport) exchange(req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := slackerr.ReadBody(resp.Body)
	return resp, body, err
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, body, err := t.exchange(req)
	method, isAPI := apiMethod(req, t.apiURL)
	switch {
	case !isAPI:
	case errors.Is(err, context.Canceled): // the caller gave up, which is no failure of Slack's
		t.count(method, 0, "")
	case err != nil:
		t.count(method, 0, slackerr.NoAnswer)
	case resp.StatusCode == http.StatusTooManyRequests:
		t.count(method, resp.StatusCode, slackerr.RateLimited)
	case resp.StatusCode != http.StatusOK:
		t.count(method, resp.StatusCode, slackerr.HTTPError)
	default:
		body, err = t.readAnswer(method, resp, body)
	}
	if err != nil {
		return nil, err
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}

func (t *transport) count(method string, status int, failure string) {
	m := t.metrics.Load()
	if m == nil {
		return
	}
	m.SlackCalls.WithLabelValues(method, strconv.Itoa(status)).Inc()
	if failure != "" {
		m.SlackErrors.WithLabelValues(failure).Inc()
	}
}

// readAnswer takes note of a 200, and returns the body that slack-go should see.
func (t *transport) readAnswer(method string, resp *http.Response, body []byte) ([]byte, error) {
	var answer slackerr.Answer
	_ = json.Unmarshal(body, &answer) // what cannot be read is not OK
	failure := ""
	// These only mean that a dialog was closed, and that an address is nobody's.
	ordinary := (method == "views.update" && answer.Code == "not_found") || (method == "users.lookupByEmail" && answer.Code == "users_not_found")
	if answer.OK {
		body = withoutEcho(body)
	} else if !ordinary {
		failure = slackerr.Name(answer.Code)
		if times, due := t.logged.note(method+" "+failure, 1); due {
			t.log.Warn("Slack refused a call", "method", method, "error", answer.Code, "needed", answer.Needed, "details", answer.Details(), "times", times)
		}
	}
	t.count(method, resp.StatusCode, failure)

	report := &tokenReport{at: time.Now(), scopes: slackerr.Scopes(resp.Header)}
	switch {
	case method == connectMethod && answer.SocketModeOff():
		return nil, errSocketModeOff
	case method == connectMethod:
	case failure == slackerr.MissingScope || slices.Contains(slackerr.BadToken, failure):
		report.refusal = failure
		t.token.Store(report)
	case answer.OK:
		t.token.Store(report)
	}
	return body, nil
}

// withoutEcho drops what Slack hands back and the bot never reads. slack-go
// reports a call as failed if it cannot decode any of that.
func withoutEcho(body []byte) []byte {
	var answer map[string]json.RawMessage
	if json.Unmarshal(body, &answer) != nil {
		return body
	}
	delete(answer, "message")
	delete(answer, "view")
	return encode(answer)
}
