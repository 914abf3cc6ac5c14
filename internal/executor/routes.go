package executor

import (
	"errors"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

const (
	maxBody = 1 << 20 // room for the texts and the preview, even if JSON escapes each of their bytes as six
	// A body is read before its sender is known, so only a few at a time may be larger than this.
	usualBody      = 128 << 10 // the signed payloads of a requester and 20 approvers take about half of this
	maxLargeBodies = 16
	// maxWebhooks bounds those handled at once, so that a flood cannot take the
	// memory or processes that a revert needs.
	maxWebhooks = 64
	maxLogged   = 500 // bytes of anything that a refused webhook can choose
)

// statuses gives each result the HTTP status that the server's runner reads back as that result.
var statuses = map[runner.Status]int{
	runner.Succeeded: http.StatusOK, runner.Failed: http.StatusUnprocessableEntity, runner.Unknown: http.StatusBadGateway,
}

func limitLargeBodies(next http.HandlerFunc) http.HandlerFunc {
	large := semaphore.NewWeighted(maxLargeBodies)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 0 || r.ContentLength > usualBody {
			if !large.TryAcquire(1) {
				decline(w, http.StatusServiceUnavailable, "nothing was started, since the executor is busy")
				return
			}
			defer large.Release(1)
		}
		next(w, r)
	}
}

func (e *executor) serveWebhook(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		decline(w, http.StatusRequestEntityTooLarge, "the webhook is larger than the executor's limit of "+quantity.Bytes(maxBody))
		return
	}
	if err != nil || e.webhook.Load().Verify(body, r.Header) != nil {
		decline(w, http.StatusUnauthorized, "the webhook's signature is wrong or out of date; check "+e.cfg.Load().Secret+" and the clocks, on the server and the executor")
		return
	}
	var result runner.Result
	claim, err := runner.ParseBody(body)
	if err != nil {
		err = refusal{err}
	} else {
		result, err = e.receive(r.Context(), claim, body)
	}
	id := plain.Clip(claim.Request, maxLogged)
	switch {
	case errors.As(err, new(refusal)):
		e.log.Warn("refused", "request", id, "reason", plain.Clip(err.Error(), maxLogged))
		http.Error(w, runner.RefusalPrefix+err.Error(), http.StatusForbidden)
	case errors.Is(err, errTooManyPreviews):
		e.log.Warn("refused", "request", id, "reason", err)
		decline(w, http.StatusTooManyRequests, err.Error())
	case err != nil:
		e.log.Error("cannot take a webhook", "request", id, "error", err)
		decline(w, http.StatusServiceUnavailable, "nothing was started; see the executor's log")
	default:
		answer(w, statuses[result.Status], result)
	}
}

func decline(w http.ResponseWriter, status int, why string) {
	answer(w, status, runner.Result{Summary: why})
}

// answer puts the summary in the body too, where a released server shows it.
func answer(w http.ResponseWriter, status int, result runner.Result) {
	w.Header().Set(runner.SummaryHeader, result.Summary)
	if status != http.StatusOK || len(result.Output) == 0 {
		result.Output = append([]byte(result.Summary+"\n"), result.Output...)
	}
	reply(w, status, result.Output)
}

func (e *executor) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if err := e.health(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	reply(w, http.StatusOK, []byte("ok\n"))
}

func reply(w http.ResponseWriter, status int, text []byte) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(text) // a server that has gone can ask again
}
