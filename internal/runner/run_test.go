package runner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
)

func sampleJob(step config.Step) runner.Job {
	step.Timeout = time.Minute
	return runner.Job{
		Phase: runner.RunPhase, Step: step, Site: "acme", Request: "req1",
		Operation: &config.Operation{Name: "wipe", Params: []config.Param{
			{Name: "name", Kind: config.PatternParam, Pattern: ".+"},
			{Name: "ids", Kind: config.IntegerParam, Max: 99, List: 5},
		}},
		Params: map[string]string{"name": "a,b", "ids": "1,2"},
		Reason: `ticket "88"`, Requester: "U0ANN", Approvers: []config.UserID{"U0BOB"},
	}
}

func expect(t *testing.T, got runner.Result, status runner.Status, summary string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Summary, summary) {
		t.Errorf("got %s (%s), want %s (%s)", got.Status, got.Summary, status, summary)
	}
	for _, private := range []string{"127.0.0.1", "private", sampleKey} {
		if strings.Contains(got.Summary, private) {
			t.Errorf("the summary %q holds %q", got.Summary, private)
		}
	}
}

func TestCallerStepIsNotRunHere(t *testing.T) {
	step := config.Step{Caller: true}
	expect(t, runner.Run(t.Context(), sampleJob(step)), runner.Failed, "not started")
	if err := runner.Check(step, "."); err != nil {
		t.Error(err)
	}
}
