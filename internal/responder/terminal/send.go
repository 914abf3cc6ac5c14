package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

const (
	sendTimeout = 15 * time.Second
	maxReply    = 1 << 20
)

// ErrRefused means that the server read the answer and said no, as it would to the code.
var ErrRefused = errors.New("the server refused the answer")

// post returns the reply's HTTP status, or 0 if none came.
func post[T any](ctx context.Context, route, field, value string, reply *T) (status int, err error) {
	body, err := json.Marshal(map[string]string{field: value})
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, route, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return 0, fmt.Errorf("no reply from the server: %w", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	return resp.StatusCode, json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(reply)
}

// Send posts a long answer to the server's route, and says where the request then stands.
func Send(ctx context.Context, route *url.URL, answer verify.LongAnswer) (string, error) {
	var reply struct {
		api.Accepted
		api.Failure
	}
	status, err := post(ctx, route.String(), "answer", answer.Reveal(), &reply)
	switch {
	case status == 0:
		return "", err
	case err == nil && status == http.StatusOK && string(reply.Request) == answer.Request && reply.State != "":
		return standing(reply.State, reply.Phase, reply.Hold), nil
	case err == nil && (status == http.StatusForbidden || status == http.StatusConflict) && reply.Error.Message != "":
		return "", fmt.Errorf("%w: %s", ErrRefused, plain.Visible(reply.Error.Message))
	}
	return "", fmt.Errorf("the server did not confirm the approval (HTTP %d)", status)
}

// FetchTexts asks the server that has this route for answers. The caller must check the texts against the challenge.
func FetchTexts(ctx context.Context, route *url.URL, challenge verify.Challenge) (verify.Texts, error) {
	var reply api.Status
	status, err := post(ctx, route.JoinPath("../challenges/status").String(), "challenge", challenge.String(), &reply)
	switch {
	case status == http.StatusForbidden:
		return nil, errors.New("the server does not know this challenge; check its address, or open the request in Slack again")
	case status != 0 && status != http.StatusOK:
		return nil, fmt.Errorf("the server did not send it (HTTP %d)", status)
	case err != nil:
		return nil, err
	case !reply.Open:
		return nil, errors.New("the server would take no answer to this challenge now; the request in Slack shows where it stands")
	}
	return reply.Texts, nil
}
