package gate

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/screening"
	"github.com/countersign-bot/countersign/verify"
)

// A RequestID is "r-" and a few letters and digits.
type RequestID string

var requestID = regexp.MustCompile(`^r-[a-z2-7]{8,12}$`)

func newRequestID() RequestID { return RequestID("r-" + strings.ToLower(rand.Text()[:8])) }

// A State is where a request stands. It passes through the first four in order,
// unless it is denied, cancelled or expires before it runs.
type State string

// The states.
const (
	Unverified State = "unverified" // waits for the requester's code
	Pending    State = "pending"    // waits for approvals
	Scheduled  State = "scheduled"  // approved; waits for its time
	Running    State = "running"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Unknown    State = "unknown" // may or may not have taken effect, and is never started again
	Denied     State = "denied"
	Cancelled  State = "cancelled"
	Expired    State = "expired"
)

// Open reports whether a request can still be stopped.
func (s State) Open() bool { return s == Unverified || s == Pending || s == Scheduled }

// A Request is one person's or pipeline's wish to run one operation. Its JSON
// is its stored form.
type Request struct {
	ID RequestID `json:"id"`
	Terms
	State   State     `json:"state"`
	Created time.Time `json:"created"`
	// Expires is when the present state runs out: an open request expires, and
	// a running one becomes unknown.
	Expires time.Time `json:"expires"`

	Proof      *Proof               `json:"proof,omitempty"` // the requester's; a token has none
	Approvals  []Proof              `json:"approvals,omitempty"`
	Challenges map[UserID]challenge `json:"challenges,omitempty"`
	Preview    *Preview             `json:"preview,omitempty"` // nil if the operation has none
	RemindAt   time.Time            `json:"remind_at,omitzero"`
	RunAt      time.Time            `json:"run_at,omitzero"`
	Hold       *Hold                `json:"hold,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ending  *Ending   `json:"ending,omitempty"`
	Grant   *Grant    `json:"grant,omitempty"`

	Card *MessageRef `json:"card,omitempty"`
}

// Terms are what was asked for. They never change.
type Terms struct {
	Operation  config.OperationName `json:"operation"`
	Definition digest               `json:"definition"`
	Title      string               `json:"title"`
	Risk       config.Risk          `json:"risk,omitempty"`
	Params     map[string]string    `json:"params,omitempty"`
	Reason     string               `json:"reason,omitempty"`
	Command    string               `json:"command,omitempty"` // set if the caller runs it
	Source     screening.ID         `json:"source,omitempty"`
	Candidate  string               `json:"candidate,omitempty"` // the public key to enrol

	Requester     UserID           `json:"requester"`
	RequesterName string           `json:"requester_name,omitempty"`
	Holders       []UserID         `json:"holders,omitempty"` // of the requester, if that is a token
	Requesters    config.GroupName `json:"requesters,omitempty"`
	Approvers     config.GroupName `json:"approvers,omitempty"`
	Needed        int              `json:"needed"`
}

// A Proof is a right code, given by a person entitled to give it.
type Proof struct {
	User   UserID             `json:"user"`
	Name   string             `json:"name,omitempty"`
	Group  config.GroupName   `json:"group,omitempty"`
	Device verify.Fingerprint `json:"device"`
	At     time.Time          `json:"at"`
}

// A Hold is why a request that could go on does not, and when to look again.
type Hold struct {
	Why   string    `json:"why"`
	Until time.Time `json:"until"`
}

// An Ending says how a request came to its last state.
type Ending struct {
	At      time.Time `json:"at"`
	By      UserID    `json:"by,omitempty"` // who stopped or settled it
	Note    string    `json:"note,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Exit    *int      `json:"exit,omitempty"`    // a caller's exit status
	Overdue bool      `json:"overdue,omitempty"` // no result came in time; a late one still counts
}

// Output is what a command or webhook said. Only the requester sees it.
type Output struct {
	Text      []byte
	Truncated bool
}

// A MessageRef locates a posted message.
type MessageRef struct {
	Channel config.ChannelID `json:"channel"`
	ID      string           `json:"id"`
}

// never is the Due of what only a person can move on.
var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// Due returns when [Gate.Work] must next look at the request, or the zero time
// if the request is over for good.
func (r *Request) Due() time.Time {
	switch {
	case r.State.Open() && r.Hold != nil:
		return earlier(r.Hold.Until, r.Expires)
	case r.State == Pending && r.AwaitsPreview():
		return r.Created
	case r.State == Pending && !r.RemindAt.IsZero():
		return r.RemindAt
	case r.State == Scheduled && r.Command == "":
		return r.RunAt
	case r.State.Open() || r.State == Running:
		return r.Expires
	case r.Grant.Outstanding():
		return r.Grant.Due
	case r.State == Unknown:
		return never
	}
	return time.Time{}
}

func (r *Request) dueAt(t time.Time) bool { return !r.Due().IsZero() && !r.Due().After(t) }

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// AwaitsPreview reports whether approvers cannot yet see what will be affected.
func (r *Request) AwaitsPreview() bool { return r.Preview != nil && r.Preview.Digest == "" }

// AskedBy reports whether the person is the requester, or counts as such.
func (r *Request) AskedBy(id UserID) bool { return id == r.Requester || slices.Contains(r.Holders, id) }

// byToken reports whether a pipeline asked.
func (r *Request) byToken() bool { return strings.HasPrefix(string(r.Requester), tokenPrefix) }

func (r *Request) approvedBy(id UserID) bool {
	return slices.ContainsFunc(r.Approvals, func(p Proof) bool { return p.User == id })
}

// verified reports whether the requester has ever stood behind the request.
func (r *Request) verified() bool { return r.Proof != nil || r.byToken() }

// hasCard is false until the requester's code, so that a Slack account alone
// puts nothing before approvers. Built-in operations that need no approver are
// announced instead.
func (r *Request) hasCard() bool { return r.verified() && (r.Needed > 0 || !IsBuiltin(r.Operation)) }
