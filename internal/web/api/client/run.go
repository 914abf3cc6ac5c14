package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
)

// A Result is how a job ended.
type Result struct {
	Request api.Request // as last seen; empty if none was made
	Status  int         // to exit with: 0 only on success
}

// A run is a job in progress.
type run struct {
	*Client
	job      Job
	stop     *stopper
	progress progress
	request  api.Request
	unsure   bool // a claim got no certain answer
}

var errClaimLost = errors.New("the answer to the claim was lost, so the command was NOT started here; " +
	"unless another run with this key reports, the request will become unknown, for an admin to settle")

// Run asks, and sees the request to its end. An error comes with a failing
// status, except that a command's own status stands when it cannot be reported.
func (c *Client) Run(ctx context.Context, job Job) (Result, error) {
	r := &run{Client: c, job: job, stop: watch(ctx, job, c.timing.grace), progress: progress{w: job.Stderr}}
	defer r.stop.release()
	if err := r.ask(); err != nil {
		return Result{Status: 1}, err
	}
	status, err := r.follow()
	return Result{r.request, status}, err
}

// ask goes on even when told to stop, once a request may exist: only the answer
// says which one to cancel.
func (r *run) ask() error {
	r.job.draft.For = r.job.For
	body, err := json.Marshal(r.job.draft)
	if err != nil {
		return err
	}
	key := cmp.Or(r.job.Key, rand.Text())
	ctx, done := r.stop.afterGrace()
	defer done()
	var mayExist bool
	err = r.persist(ctx, r.timing.ask, func() (final bool, err error) {
		if !mayExist && r.stop.reason() != nil {
			return true, fmt.Errorf("%w before a request was made", r.stop.reason())
		}
		request, created, err := r.Ask(ctx, body, key)
		if err == nil {
			r.progress.asked(request, !created && r.job.Key != "" && !mayExist)
			r.see(request)
		}
		final = Final(err)
		mayExist = mayExist || (!final && !neverArrived(err))
		return final, err
	})
	if err != nil && mayExist {
		return fmt.Errorf("%w\nthe request may have been made all the same; if its card appears in Slack, cancel it there", err)
	}
	return err
}

// follow waits for the request's end, and runs the command if it gets the claim.
func (r *run) follow() (status int, err error) {
	// A claim can lose a race with a freeze or a hold, which then shows in the
	// request. Refusals that do not show there will not pass.
	const maxRefusals = 3
	var refusals int
	for r.request.Outcome == nil {
		if reason := r.stop.reason(); reason != nil {
			return r.withdraw(reason)
		}
		if r.unsure && r.request.State == request.Running {
			return 1, errClaimLost
		}
		if !r.request.Claimable || r.job.program == "" {
			refusals = 0
		} else if timeout, err := r.claim(); err == nil {
			return r.execute(timeout)
		} else if !refused(err) {
			r.unsure = r.unsure || !neverArrived(err)
			r.progress.trouble(err)
		} else if refusals++; refusals == maxRefusals {
			return r.withdraw(err)
		}
		if err := r.awaitChange(); err != nil && r.stop.reason() == nil {
			return 1, fmt.Errorf("cannot follow %s any further: %w", r.progress.id, err)
		}
	}
	return statusOf(r.request), nil
}

// awaitChange reads the request again, as soon as its state changes. A server
// that is old or busy does not wait for that, so the client keeps its own pace.
func (r *run) awaitChange() error {
	before, next := r.request.State, time.Now().Add(r.timing.poll)
	err := r.update(r.stop.ctx, about(r.request.ID, http.MethodGet, "?"+api.WhileParam+"="+url.QueryEscape(string(before))))
	if err == nil && r.request.State == before {
		retry.Sleep(r.stop.ctx, time.Until(next))
	}
	return err
}

// claim returns how long the command may take. Start it only if the error is nil.
func (r *run) claim() (time.Duration, error) {
	ctx, done := r.stop.afterGrace()
	defer done()
	claim := about(r.request.ID, http.MethodPost, "/claim")
	if r.request.Preview != "" { // which the server runs again first
		claim.timeout = max(claim.timeout, time.Until(r.request.Expires))
	}
	granted, _, err := send(ctx, r.Client, claim, func(c api.Claim) bool { return c.ID == r.request.ID && c.TimeoutSeconds > 0 })
	return time.Duration(granted.TimeoutSeconds * float64(time.Second)), err
}

// execute runs the claimed command, and reports how it ended.
func (r *run) execute(timeout time.Duration) (status int, err error) {
	r.request.State, r.request.Claimable = request.Running, false
	r.progress.say(fmt.Sprintf("running the command here, for at most %s", timeout))
	status, exited := r.runCommand(timeout)
	var result api.Result
	if exited {
		result.Exit = &status
	}
	report := about(r.request.ID, http.MethodPost, "/result")
	if report.body, err = json.Marshal(result); err != nil {
		return status, err
	}
	ctx, done := r.stop.afterGrace()
	defer done()
	if err := r.update(ctx, report); err != nil {
		return status, fmt.Errorf("the command ended with status %d, but that could not be recorded, and an admin may have to settle %s: %w", status, r.progress.id, err)
	}
	return status, nil
}

// withdraw cancels the request. If it is too late for that, the truth stands.
func (r *run) withdraw(reason error) (status int, err error) {
	r.progress.say("cancelling: " + reason.Error())
	ctx, done := r.stop.afterGrace()
	defer done()
	err = r.update(ctx, about(r.request.ID, http.MethodPost, "/cancel"))
	if gate.KindOf(err) == gate.Conflict {
		err = cmp.Or(r.update(ctx, about(r.request.ID, http.MethodGet, "")), err)
	}
	switch {
	case r.request.Outcome != nil:
		return statusOf(r.request), nil
	case r.request.State == request.Running && r.unsure:
		return 1, errClaimLost
	case r.request.State == request.Running:
		return 1, fmt.Errorf("%s has started and cannot be cancelled; its card in Slack will show the outcome", r.progress.id)
	}
	return 1, fmt.Errorf("%s could not be cancelled; see its card in Slack: %w", r.progress.id, err)
}

// update makes a call that is safe to repeat and is answered with the request.
func (r *run) update(ctx context.Context, c call) error {
	return r.persist(ctx, r.timing.outage, func() (bool, error) {
		request, _, err := send(ctx, r.Client, c, isRequest)
		if err == nil {
			r.see(request)
		}
		return refused(err), err
	})
}

func (r *run) see(request api.Request) {
	r.request = request
	r.progress.show(request)
}

// persist tries until it works, an error is final, or the timeout or ctx runs out.
func (r *run) persist(ctx context.Context, timeout time.Duration, try func() (final bool, err error)) error {
	deadline := time.Now().Add(timeout)
	return retry.Backoff{First: r.timing.poll, Max: r.timing.poll}.Do(ctx, func() (bool, error) {
		final, err := try()
		again := err != nil && !final && ctx.Err() == nil && time.Now().Before(deadline)
		if again {
			r.progress.trouble(err)
		}
		return again, err
	})
}

func isRequest(r api.Request) bool { return r.ID != "" && r.State != "" }

// statusOf passes on a recorded exit status only if the system would not cut it down to 0.
func statusOf(r api.Request) int {
	if r.State == request.Succeeded {
		return 0
	}
	if exit := r.Outcome.Exit; exit != nil && *exit >= 1 && *exit <= 255 {
		return *exit
	}
	return 1
}

// Output returns what the server's own step printed, made safe for a terminal.
func (r Result) Output() string {
	if r.Request.Outcome == nil || r.Request.Outcome.Output == "" {
		return ""
	}
	text := strings.ReplaceAll(string(plain.Unstyled([]byte(r.Request.Outcome.Output))), "\r\n", "\n")
	return plain.VisibleLines(strings.TrimSuffix(text, "\n")) + "\n"
}
