package runner

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// How an executor's answers read.
const (
	// RefusalPrefix starts the body with which it refuses a request.
	RefusalPrefix = "refused: "
	// SupersededPrefix and a request's id are its whole answer to the revert of a grant that was superseded.
	SupersededPrefix = "superseded by "
	// SummaryHeader holds its [Result.Summary], which also starts the body unless that is a success's output.
	SummaryHeader = "Countersign-Summary"
)

// RefusedSummary starts the summary of a refused step. The audit log knows a refusal only by it.
const RefusedSummary = "the executor refused: "

// fromExecutor moves an executor's own words from the output to the summary. Anybody may see them, since they name no value.
func fromExecutor(r Result, resp *http.Response, job Job) Result {
	const longest = 300
	words := func(text string) string { return plain.Visible(plain.Clip(strings.TrimSpace(text), longest)) }
	body, summary := string(r.Output), resp.Header.Get(SummaryHeader)
	if why, ok := strings.CutPrefix(body, RefusalPrefix); ok && resp.StatusCode == http.StatusForbidden {
		return Result{Status: Failed, Refused: true, Summary: RefusedSummary + words(why)}
	}
	successor, superseded := strings.CutPrefix(cmp.Or(summary, strings.TrimSpace(body)), SupersededPrefix) // a released executor sends only the body
	if superseded && job.Phase == RevertPhase && r.Status == Succeeded && request.ID(successor).Valid() {
		r.Successor = request.ID(successor)
	}
	switch {
	case summary != "" && r.Status == Succeeded && body != summary+"\n": // the body is all the command's
		r.Summary = words(summary)
	case summary != "":
		r.Summary, r.Output = words(summary), bytes.TrimPrefix(r.Output, []byte(summary+"\n"))
	case job.Operation.Executor != nil && resp.StatusCode >= http.StatusInternalServerError:
		r.Status = Unknown // a proxy has answered, perhaps after passing the webhook on
	case job.Phase == RevertPhase && resp.StatusCode == http.StatusUnprocessableEntity && !job.Step.Idempotent:
		r.Summary += "; an executor of an earlier release does not try again, and repeats this answer"
	}
	return r
}
