// Package doctor examines an installation: Slack, the database, the people and
// the programs. It writes nothing, runs no command but the groups' look-ups, and
// posts only in [Live].
package doctor

import (
	"context"
	"os"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/runner"
)

type examination struct {
	Report
	cfg *config.Config
}

// Examine makes every check that it can, with the secrets in the environment.
func Examine(ctx context.Context, cfg *config.Config) *Report {
	e := &examination{Report{Site: cfg.Site}, cfg}
	workspace := e.checkBotToken(ctx)
	e.checkTransport(ctx)
	e.checkPublicURL(ctx)
	e.checkChannels(ctx, workspace)
	records := e.checkDatabase(ctx)
	e.checkPeople(ctx, workspace, records)
	e.checkSteps()
	e.checkExecutors(ctx)
	e.checkResponderHost()
	return &e.Report
}

func (e *examination) checkSteps() {
	for _, step := range setup.AllSteps(e.cfg) {
		e.checkStep(step.Setting, step.Step)
	}
	if err := setup.SharedSecret(e.cfg); err != nil {
		e.fail(Steps, err.Error(), "give the new secret to the server and that executor alone")
	}
	e.otherwise(Steps, "every program and webhook secret is in place")
}

func (e *examination) checkStep(setting string, step config.Step) {
	if err := runner.Check(step, e.cfg.Dir); err != nil {
		fix := "install the program so that the server's user can run it, or correct " + setting + ".command"
		if step.Webhook != "" {
			fix = "give " + step.Secret + " the secret with which the receiver verifies"
		}
		e.fail(Steps, setting+": "+err.Error(), fix)
	}
	for _, name := range runner.Reads(step) {
		if _, set := os.LookupEnv(name); !set {
			e.warn(Steps, setting+": "+name+" is not set, so the command would run without it", "set it for the server, or take it out of "+setting+".env")
		}
	}
}
