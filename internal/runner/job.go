// Package runner performs one step of an operation: a command or a webhook.
// It decides nothing; its caller has already decided that the step may start.
package runner

import (
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

// TimeToReport is how long past its timeout a step without a result is taken to
// be under way. After that, whoever started it is taken to have died.
const TimeToReport = 15 * time.Second

// MaxOutput is how many bytes of a step's output are kept.
const MaxOutput = 64 << 10

// A Phase says which of an operation's steps a job is.
type Phase string

// The phases.
const (
	PreviewPhase Phase = "preview"
	RunPhase     Phase = "run"
	RevertPhase  Phase = "revert"
	LookUpPhase  Phase = "look-up"
)

// readOnly reports whether the step is run for what it prints, and not for its effect.
func (p Phase) readOnly() bool { return p == PreviewPhase || p == LookUpPhase }

// A Job is a step together with the request that it serves.
type Job struct {
	Phase     Phase
	Step      config.Step
	Dir       string
	Site      string
	Request   string
	Operation *config.Operation
	Params    map[string]string
	Texts     verify.Texts // the text parameters, and for a run a preview that was shown whole
	Reason    string
	Requester string
	Approvers []config.UserID
	// Signatures come from the long answers, the requester's first. A code has none.
	Signatures []signers.Signed
}

// A Status says whether a step took effect.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"  // it never started, or itself reported failure
	Unknown   Status = "unknown" // it started, and gave no verdict
)

// State returns the state in which a run with this status leaves its request.
func (s Status) State() request.State {
	switch s {
	case Succeeded:
		return request.Succeeded
	case Failed:
		return request.Failed
	case Unknown:
	}
	return request.Unknown
}

// A Result is how a step ended.
type Result struct {
	Status  Status
	Summary string // the runner's own words, such as "exit status 3": safe for anyone to see
	Output  []byte // the step's words: standard output and error, or a response body
	// Truncated is set when there was more output than MaxOutput. Output then has a [Gap].
	Truncated bool
	// Refused means that an executor declined to start it. Summary then gives its reason.
	Refused bool `json:",omitzero"`
	// Successor means that an executor did not revert a grant, since this later one has taken it over.
	Successor request.ID `json:"-"`
}
