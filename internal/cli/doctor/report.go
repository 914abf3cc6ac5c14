package doctor

import (
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A Report is what an examination found, in the order of the checks.
type Report struct {
	Site     string    `json:"site"`
	Failures int       `json:"failures"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// A Finding is one result of a check. A warning or a failure has a fix.
type Finding struct {
	Check   Check  `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// A Check names what was looked at.
type Check string

// The checks.
const (
	BotToken  Check = "bot-token"
	Scopes    Check = "scopes"
	Clock     Check = "clock"
	Transport Check = "transport"
	PublicURL Check = "public-url"
	Channel   Check = "channel"
	MasterKey Check = "master-key"
	Database  Check = "database"
	Freeze    Check = "freeze"
	Outbox    Check = "outbox"
	Requests  Check = "requests"
	Groups    Check = "groups"
	Devices   Check = "devices"
	Tokens    Check = "tokens"
	Leavers   Check = "leavers"
	Quorum    Check = "quorum"
	Steps     Check = "steps"
	Executors Check = "executors"
	Signing   Check = "signing"
	Samples   Check = "samples"
)

// A Status says how much a finding matters.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
	Skipped Status = "skipped" // an earlier failure kept the check from being made
)

func (r *Report) add(check Check, status Status, message, fix string) {
	r.Findings = append(r.Findings, Finding{check, status, message, fix})
}

func (r *Report) ok(check Check, message string) { r.add(check, OK, message, "") }

func (r *Report) warn(check Check, message, fix string) {
	r.Warnings++
	r.add(check, Warning, message, fix)
}

func (r *Report) fail(check Check, message, fix string) {
	r.Failures++
	r.add(check, Failure, message, fix)
}

func (r *Report) skip(needs string, checks ...Check) {
	for _, check := range checks {
		r.add(check, Skipped, "needs "+needs, "")
	}
}

// otherwise passes a check that has just been made, if it found nothing.
func (r *Report) otherwise(check Check, message string) {
	if len(r.Findings) == 0 || r.Findings[len(r.Findings)-1].Check != check {
		r.ok(check, message)
	}
}

// String is the report for a terminal.
func (r *Report) String() string {
	var b strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%-8s %-11s %s\n", f.Status, f.Check, plain.Visible(f.Message))
		if f.Fix != "" {
			fmt.Fprintf(&b, "%20s fix: %s\n", "", plain.Visible(f.Fix))
		}
	}
	fmt.Fprintf(&b, "\n%s: %s, %s.\n", plain.Visible(r.Site), phrase.Count(r.Failures, "failure", "failures"), phrase.Count(r.Warnings, "warning", "warnings"))
	return b.String()
}

// oneLine folds an error that a library spread over several lines.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
