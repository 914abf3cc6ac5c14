// Package slackerr reads the errors of Slack's Web API.
package slackerr

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/retry"
)

// Is reports whether Slack answered with one of the error codes.
func Is(err error, codes ...string) bool {
	answer, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && slices.Contains(codes, answer.Err)
}

// RetryAfter reports whether err is a rate limit, and how long Slack asks to wait.
func RetryAfter(err error) (time.Duration, bool) {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return limited.RetryAfter, true
	}
	return 0, false
}

// Limited returns a rate limit that asks for a wait, as Slack's own do.
func Limited(wait time.Duration) error { return &slack.RateLimitedError{RetryAfter: wait} }

// WaitOut makes a call up to three times, for as long as it meets a rate limit
// that asks for no more than the longest wait.
func WaitOut(ctx context.Context, longest time.Duration, call func() error) error {
	for tries := 1; ; tries++ {
		err := call()
		wait, limited := RetryAfter(err)
		if !limited || tries == 3 || wait > longest {
			return err
		}
		if retry.Sleep(ctx, wait); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
