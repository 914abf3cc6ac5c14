// Package signed checks that a webhook from Countersign carries the signatures
// of enough people, so that its receiver need not trust the server.
// docs/signed.md says what that stops.
package signed

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/verify"
)

// clockSkew lets a server whose clock is a moment ahead start a request on time.
const clockSkew = 2 * time.Second

// A Request is what its people signed.
type Request struct {
	ID        string
	Operation config.OperationName
	Params    map[string]string // a list's items are joined by commas
	Reason    string
	Requester string          // a Slack user id, or "token:NAME"
	Approvers []config.UserID // those who fill a seat
	Grant     time.Duration   // from the start to the revert; 0 if the operation has none

	// Texts are the long texts, by their parameters' names. They are left out of a stored Request.
	Texts verify.Texts `json:"-"`
	// Expired is when the first of the signed challenges stopped taking answers. A record
	// of the ids that were acted on cannot vouch for a request that expired before the record began.
	Expired time.Time `json:"-"`
}

// A NotNowError refuses a request that enough people have signed, for a reason that could pass.
// They are told that it did not run, so record its ID as spent.
type NotNowError struct {
	Request Request
	Reason  error
}

func (e *NotNowError) Error() string { return e.Reason.Error() }

// Check returns the request in a webhook's body if its signatures let it start
// at now under cfg. Otherwise its error gives the reason. It reads the signers
// file each time, and runs the operation's preview if one was signed.
//
// Check remembers nothing, and a hostile server can send a body again. Record
// the ID durably before acting, never act on an ID twice, and take values from
// the result alone.
func Check(ctx context.Context, cfg *config.Executor, body []byte, now time.Time) (Request, error) {
	c, err := open(cfg, body, runner.RunPhase, now)
	if err != nil {
		return Request{}, err
	}
	req := c.request()
	if start, ok := request.EarliestStart(c.op.Window, now, 0, c.plan.StartAt); !ok || start.Sub(now) > clockSkew {
		return Request{}, &NotNowError{req, errors.New("the operation's window or start_at does not allow a start now")}
	}
	// Last, so that nothing less than a quorum starts a command.
	if err := c.checkPreview(ctx, req); err != nil {
		return Request{}, err
	}
	return req, nil
}

// CheckPreview is [Check] for a webhook that asks for a request's preview, before anybody has
// approved. Its requester must have signed, or be a listed pipeline. It runs nothing.
func CheckPreview(cfg *config.Executor, body []byte, now time.Time) (Request, error) {
	c, err := open(cfg, body, runner.PreviewPhase, now)
	switch {
	case err != nil:
		return Request{}, err
	case cfg.Name == "" || c.op.Preview == nil:
		return Request{}, errors.New("the operation has no preview to offer here")
	}
	return c.request(), nil
}
