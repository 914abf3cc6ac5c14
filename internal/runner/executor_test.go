package runner_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
)

// fromExecutor returns what the server makes of a named executor's answer.
func fromExecutor(t *testing.T, phase runner.Phase, code int, summary, body string) runner.Result {
	r := newReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		if summary != "" {
			w.Header().Set(runner.SummaryHeader, summary)
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	})
	r.job.Phase, r.job.Operation.Signed, r.job.Operation.Executor = phase, true, &config.ExecutorEntry{Name: "prod"}
	return runner.Run(t.Context(), r.job)
}

func TestACommandsOutputIsNotTakenForTheExecutorsWords(t *testing.T) {
	const superseded = "superseded by r-aaaaaaaa"
	if got := fromExecutor(t, runner.RevertPhase, 200, "exit status 0", superseded+"\n"); got.Successor != "" {
		t.Errorf("a revert that ran is taken to be superseded by %s", got.Successor)
	}
	if got := fromExecutor(t, runner.RevertPhase, 200, superseded, superseded+"\n"); got.Successor != "r-aaaaaaaa" || len(got.Output) > 0 {
		t.Errorf("a superseded grant's result is %+v", got)
	}
	const preview = "exit status 0\n3 rows\n"
	if got := fromExecutor(t, runner.PreviewPhase, 200, "exit status 0", preview); string(got.Output) != preview {
		t.Errorf("the preview has become %q", got.Output)
	}
}

// Some proxies answer 500 or 503 when the executor dies with a command running.
func TestOnlyTheExecutorCanSayThatNothingStarted(t *testing.T) {
	expect(t, fromExecutor(t, runner.RunPhase, 503, "", "upstream reset"), runner.Unknown, "HTTP 503")
	expect(t, fromExecutor(t, runner.RunPhase, 503, "nothing was started", "nothing was started\n"), runner.Failed, "nothing was started")
	expect(t, fromExecutor(t, runner.RunPhase, 413, "", "too large for the proxy"), runner.Failed, "HTTP 413")
}
