package executor

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/signed"
)

// previewsPerMinute is each requester's share. A hostile server can ask as a pipeline
// with any values, so this bounds how fast it can read whatever previews print.
const previewsPerMinute = 30

var errTooManyPreviews = errors.New("too many previews for this requester; try again in a minute")

// preview runs one for a request that nobody may have approved yet, and records nothing.
func (e *executor) preview(ctx context.Context, body []byte) (runner.Result, error) {
	cfg := e.cfg.Load()
	req, err := signed.CheckPreview(cfg, body, e.now())
	if err != nil {
		return runner.Result{}, refusal{err}
	}
	limit, _ := e.previews.LoadOrStore(req.Requester, rate.NewLimiter(rate.Every(time.Minute/previewsPerMinute), previewsPerMinute))
	if !limit.(*rate.Limiter).AllowN(e.now(), 1) {
		return runner.Result{}, errTooManyPreviews
	}
	r := &record{Request: req, Approved: cfg.Operations[req.Operation].Operation}
	result := runner.RunPreview(ctx, e.job(r, runner.PreviewPhase, *r.Approved.Preview))
	e.log.Info("previewed", "request", r.ID, "operation", r.Operation, "requester", r.Requester, "summary", result.Summary)
	if result.Status != runner.Succeeded {
		result.Status = runner.Failed // it changes nothing, so there is no doubt for the server to retry
	}
	return result, nil
}
