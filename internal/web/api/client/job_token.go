package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// GitHub Actions sets these for a job that has the permission id-token: write.
const (
	actionsURLVar   = "ACTIONS_ID_TOKEN_REQUEST_URL"
	actionsTokenVar = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
)

var errNoJobToken = errors.New("GitHub Actions gave no token for this job")

// jobTokens fetches a GitHub Actions job's OpenID Connect tokens.
type jobTokens struct {
	address string

	mu   sync.Mutex
	last secret.Value[string]
	held bool
}

// wantsJobToken reports whether this is a GitHub Actions job without a stored token.
func wantsJobToken() bool {
	return !secret.IsSet(tokenVar) && os.Getenv(actionsURLVar) != ""
}

// newJobTokens takes the server's address for the audience, so that no other server accepts the tokens.
func newJobTokens(source, server string) (*jobTokens, error) {
	u, err := url.Parse(source)
	if err != nil || !secret.SafeURL(u) {
		return nil, errors.New(actionsURLVar + " must be an https address")
	}
	query := u.Query()
	query.Set("audience", strings.TrimRight(server, "/"))
	u.RawQuery = query.Encode()
	return &jobTokens{address: u.String()}, nil
}

// jobToken returns the token for a call. Asking spends a token, which then serves no other
// request, so each ask gets one of its own. The other calls share one until it is to be renewed.
func (c *Client) jobToken(ctx context.Context, call call, renew bool) (secret.Value[string], error) {
	j := c.jobs
	j.mu.Lock()
	defer j.mu.Unlock()
	asks := call.path == api.Path
	if j.held && !renew && !asks {
		return j.last, nil
	}
	token, err := c.fetchJobToken(ctx)
	if err != nil {
		return secret.Value[string]{}, fmt.Errorf("%w: %w", errNoJobToken, err)
	}
	if !asks {
		j.last, j.held = secret.New(token), true
	}
	return secret.New(token), nil
}

func (c *Client) fetchJobToken(ctx context.Context) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.jobs.address, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+c.token.Reveal())
	resp, err := c.http.Do(req)
	if err != nil {
		return "", errors.Unwrap(err) // without the address
	}
	defer resp.Body.Close()
	var answer struct {
		Value string `json:"value"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&answer) != nil || !printable.MatchString(answer.Value) {
		return "", fmt.Errorf("its answer (HTTP %d) holds none", resp.StatusCode)
	}
	return answer.Value, nil
}
