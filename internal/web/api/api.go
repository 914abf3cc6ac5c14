// Package api holds the JSON of /api/v1, which docs/openapi.yaml describes. It
// is apart from the gate's stored form, so that nothing is published by accident.
package api

import (
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

// The collection of requests, and the header that makes creating one safe to repeat.
const (
	Path      = "/api/v1/requests"
	KeyHeader = "Idempotency-Key"
)

// A GET of a request, with a state as WhileParam, waits up to LongestWait for it to leave that state.
const (
	WhileParam  = "while"
	LongestWait = time.Second
)

// A Draft asks for an operation.
type Draft struct {
	Operation config.OperationName `json:"operation"`
	Params    map[string]string    `json:"params,omitempty"` // a list's items are joined by commas
	Reason    string               `json:"reason"`
	Command   []string             `json:"command,omitempty"`
	For       gate.UserID          `json:"for,omitempty"`
}

// A Request is what a token may know of a request of its own.
type Request struct {
	ID             request.ID           `json:"id"`
	State          request.State        `json:"state"`
	Operation      config.OperationName `json:"operation"`
	Title          string               `json:"title"`
	Params         map[string]string    `json:"params"`
	Reason         string               `json:"reason"`
	Command        string               `json:"command,omitempty"` // as approvers see it; never to be run
	For            gate.UserID          `json:"for,omitempty"`
	Preview        string               `json:"preview,omitempty"` // its beginning
	PreviewOmitted int                  `json:"preview_omitted_bytes,omitempty"`
	Needed         int                  `json:"approvals_needed"`
	Seats          request.Seating      `json:"seats,omitempty"`
	Approvals      []Approval           `json:"approvals"`
	Hold           string               `json:"hold,omitempty"`
	Claimable      bool                 `json:"claimable"`
	Created        time.Time            `json:"created_at"`
	Expires        time.Time            `json:"expires_at,omitzero"`
	RunAt          time.Time            `json:"run_at,omitzero"`
	Started        time.Time            `json:"started_at,omitzero"`
	Outcome        *Outcome             `json:"outcome,omitempty"`
	Grant          *Grant               `json:"grant,omitempty"`
}

// An Approval is one person's right code.
type Approval struct {
	User gate.UserID `json:"user"`
	Name string      `json:"name,omitempty"`
	At   time.Time   `json:"at"`
}

// An Outcome says how a request ended.
type Outcome struct {
	At        time.Time   `json:"at"`
	By        gate.UserID `json:"by,omitempty"`
	Note      string      `json:"note,omitempty"`
	Detail    string      `json:"detail,omitempty"`
	Exit      *int        `json:"exit_status,omitempty"`
	Refused   bool        `json:"executor_refused,omitempty"`
	Output    string      `json:"output,omitempty"`
	Truncated bool        `json:"output_truncated,omitempty"`
	Secret    *Secret     `json:"secret_output,omitempty"`
}

// A Secret says that the output is given only once, to the first GET of the request.
type Secret struct {
	Shown time.Time `json:"shown_at,omitzero"`
	Until time.Time `json:"kept_until"`
	// InDoubt means that it was deleted because the database lost changes, in which it may have been given.
	InDoubt bool `json:"in_doubt,omitempty"`
}

// Missed says why an answer lacks its secret output, or returns "".
func (o Outcome) Missed() string {
	switch {
	case o.Secret == nil || o.Output != "":
		return ""
	case o.Secret.InDoubt:
		return "its output was secret, and is deleted; the database has lost changes, so it may have been given before"
	case o.Secret.Shown.IsZero():
		return "its output was secret, and nobody fetched it in time"
	}
	return "its output was secret, and was given once, at " + o.Secret.Shown.UTC().Format(time.RFC3339)
}

// A Grant is an effect that the server has yet to undo.
type Grant struct {
	Due time.Time `json:"revert_due_at"`
	// Overdue means that the revert is under way or has failed. Due is then when the server next looks at it.
	Overdue bool `json:"overdue,omitzero"`
}

// A Claim is permission to start the caller's command, once.
type Claim struct {
	ID             request.ID `json:"id"`
	TimeoutSeconds float64    `json:"timeout_seconds"`
}

// A Result says how the caller's command ended.
type Result struct {
	Exit *int `json:"exit_status"` // nil if it was killed
}

// Accepted says that a device's answer counts.
type Accepted struct {
	Request request.ID    `json:"request"`
	State   request.State `json:"state"`
	Phase   request.Phase `json:"phase"`
	Hold    string        `json:"hold,omitempty"` // why it does not go on
}

// The kinds of error that do not come from the gate.
const (
	TooLarge    gate.RefusalKind = "too_large"
	WrongMethod gate.RefusalKind = "wrong_method"
	Busy                         = gate.Busy     // nothing was done
	Unavailable gate.RefusalKind = "unavailable" // the call may have taken effect
	Internal    gate.RefusalKind = "internal"    // likewise
)

// A Failure is the body of every answer that is not a success.
type Failure struct {
	Error Error `json:"error"`
}

// An Error is a refusal or a fault, in words that are safe to show.
type Error struct {
	Kind    gate.RefusalKind  `json:"kind"`
	Message string            `json:"message"`
	Fields  map[string]string `json:"fields,omitempty"`
	RetryAt time.Time         `json:"retry_at,omitzero"`
}
