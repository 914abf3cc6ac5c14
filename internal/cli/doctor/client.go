package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/slackerr"
)

const (
	callTimeout = 10 * time.Second
	longestWait = time.Minute // Slack's rate limits are per minute
)

// A recorder carries calls to Slack, one at a time, and remembers the latest answer.
type recorder struct {
	header         http.Header
	answer         slackerr.Answer // slack-go keeps the warnings of a success to itself
	sent, answered time.Time
}

func (rec *recorder) client(apiURL, botToken string, options ...slack.Option) *slack.Client {
	return slack.New(botToken, append(options, slack.OptionAPIURL(apiURL), slack.OptionHTTPClient(rec))...)
}

func (rec *recorder) Do(req *http.Request) (*http.Response, error) {
	client := http.Client{
		Timeout: callTimeout,
		// A redirect would carry the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	sent := time.Now()
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	*rec = recorder{header: resp.Header, sent: sent, answered: time.Now()}
	body, err := slackerr.ReadBody(resp.Body)
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &rec.answer) // slack-go reports what is not JSON
	return resp, err
}

// withRetry waits out a rate limit, which a large group is bound to meet.
func withRetry[T any](ctx context.Context, call func(context.Context) (T, error)) (result T, err error) {
	err = slackerr.WaitOut(ctx, longestWait, func() (err error) { result, err = call(ctx); return err })
	return result, err
}

// slackFailed reports a call that failed. It gives fix only if Slack refused the call:
// an outage, a rate limit and a network error each have advice of their own.
func (e *examination) slackFailed(check Check, what string, err error, fix string) {
	_, refused := errors.AsType[slack.SlackErrorResponse](err)
	_, limited := slackerr.RetryAfter(err)
	switch {
	case limited || slackerr.Is(err, slackerr.Outage...):
		fix = "try again in a minute; the trouble is at Slack"
	case !refused:
		fix = "check this host's way to Slack (DNS, firewall, HTTPS_PROXY, trusted certificates), slack.api_url, and Slack's status"
	}
	e.fail(check, what+": "+oneLine(err), fix)
}
