package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

const (
	sendTimeout = 15 * time.Second
	maxReply    = 64 << 10
)

// ErrRefused means that the server read the answer and said no, as it would to the code.
var ErrRefused = errors.New("the server refused the answer")

// Send posts a long answer to the server's route, and says where the request then stands.
func Send(ctx context.Context, route string, answer verify.LongAnswer) (string, error) {
	body, err := json.Marshal(map[string]string{"answer": answer.Reveal()})
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, route, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return "", fmt.Errorf("no reply from the server: %w", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	var reply struct {
		api.Accepted
		api.Failure
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&reply) == nil {
		switch status := resp.StatusCode; {
		case status == http.StatusOK && string(reply.Request) == answer.Request && reply.State != "":
			return standing(reply.State, reply.Phase, reply.Hold), nil
		case (status == http.StatusForbidden || status == http.StatusConflict) && reply.Error.Message != "":
			return "", fmt.Errorf("%w: %s", ErrRefused, plain.Visible(reply.Error.Message))
		}
	}
	return "", fmt.Errorf("the server did not confirm the approval (HTTP %d)", resp.StatusCode)
}
