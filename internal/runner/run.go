package runner

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/config"
)

var errTimeout = errors.New("timed out")

// Run performs the job's step and returns when it has ended, its timeout has
// passed or ctx is done.
func Run(ctx context.Context, job Job) Result {
	ctx, cancel := context.WithTimeoutCause(ctx, job.Step.Timeout, errTimeout)
	defer cancel()
	switch err := job.checkParams(); {
	case err != nil:
		return notStarted(err)
	case ctx.Err() != nil:
		return notStarted(errors.New(interruption(ctx, job.Step)))
	case len(job.Step.Command) > 0:
		return runCommand(ctx, job)
	case job.Step.Webhook != "":
		return callWebhook(ctx, job)
	}
	return notStarted(errors.New("the step is neither a command nor a webhook"))
}

// Check says what would keep a step from starting: a program that is missing
// or not executable, or a webhook secret that is missing or malformed.
func Check(step config.Step, dir string) error {
	var err error
	switch {
	case len(step.Command) > 0:
		_, err = programOf(step.Command, dir)
	case step.Webhook != "":
		_, err = Signer(step.Secret)
	}
	return err
}

func notStarted(why error) Result {
	return Result{Status: Failed, Summary: "not started: " + why.Error()}
}

// interruption says why ctx is done.
func interruption(ctx context.Context, step config.Step) string {
	if errors.Is(context.Cause(ctx), errTimeout) {
		return "timed out after " + step.Timeout.String()
	}
	return "interrupted"
}
