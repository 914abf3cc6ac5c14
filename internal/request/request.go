// Package request holds the rules of a request: its states, whose code it waits
// for, whether it may start, what is due next, and what becomes of its grant. It is
// pure: the gate loads the facts, calls it, and commits the effects.
package request

import (
	"regexp"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/screening"
	"github.com/countersign-bot/countersign/verify"
)

// An ID is "r-" and a few letters and digits.
type ID string

var idForm = regexp.MustCompile(`^r-[a-z2-7]{8,12}$`)

// Valid reports whether id has the form that the gate gives it.
func (id ID) Valid() bool { return idForm.MatchString(string(id)) }

// A Digest is a SHA-256 in hex.
type Digest string

// A Request asks for one operation to be run once. Its JSON is its stored form,
// which [Decode] reads.
type Request struct {
	ID ID `json:"id"`
	Terms
	State   State     `json:"state"`
	Created time.Time `json:"created"`
	// Expires is when the present state runs out: an open request expires, and
	// a running one becomes unknown.
	Expires time.Time `json:"expires"`

	Proof      *Proof                      `json:"proof,omitempty"` // the requester's; a pipeline has none
	Approvals  []Proof                     `json:"approvals,omitempty"`
	Challenges map[config.UserID]Challenge `json:"challenges,omitempty"`
	Issued     map[config.UserID][]Issued  `json:"issued,omitempty"`  // each person's last few, oldest first
	Preview    *Preview                    `json:"preview,omitempty"` // nil if the operation has none
	RemindAt   time.Time                   `json:"remind_at,omitzero"`
	RunAt      time.Time                   `json:"run_at,omitzero"`
	Unseen     time.Duration               `json:"unseen,omitempty"` // a veto window that has not begun, since no card shows it yet
	Veto       *Veto                       `json:"veto,omitempty"`   // one that has begun
	Objections []Objection                 `json:"objections,omitempty"`
	RecheckAt  time.Time                   `json:"recheck_at,omitzero"` // the objections
	Hold       *Hold                       `json:"hold,omitempty"`
	Pauses     map[config.UserID]time.Time `json:"pauses,omitempty"` // see [Request.Pause]
	// Called are the approvers, or after break glass the reviewers, who know that it waits for them.
	Called map[config.UserID]Barrier `json:"called,omitempty"` // with what kept them from answering then
	Calls  Calls                     `json:"calls,omitzero"`
	// Answers are of the look-ups that take its values, which are due to run at LookUpAt.
	Answers  Answers   `json:"answers,omitempty"`
	LookUpAt time.Time `json:"look_up_at,omitzero"`
	// Overruled are those whose objection was checked, and who turned out to be no approvers.
	Overruled []config.UserID `json:"overruled,omitempty"`

	Glass   *Glass   `json:"glass,omitempty"`
	Overlap *Overlap `json:"overlap,omitempty"`
	// RevertKey is the [Request.SameRevert] by which the store finds overlapping grants. The gate sets it as it saves.
	RevertKey Digest `json:"-"`

	Started time.Time `json:"started,omitzero"`
	Result  *Result   `json:"ending,omitempty"`
	Grant   *Grant    `json:"grant,omitempty"`
	Secret  *Secret   `json:"secret,omitempty"`
}

// Terms are what was asked for. They never change.
type Terms struct {
	Operation  config.OperationName `json:"operation"`
	Definition Digest               `json:"definition"`
	Title      string               `json:"title"`
	Risk       config.Risk          `json:"risk,omitempty"`
	Params     map[string]string    `json:"params,omitempty"`
	Texts      verify.Texts         `json:"texts,omitempty"` // the parameters that are long texts, which Params leaves out
	Reason     string               `json:"reason,omitempty"`
	RunBy      RunBy                `json:"-"`
	Command    string               `json:"command,omitempty"` // what the caller will run
	Source     screening.ID         `json:"source,omitempty"`
	Candidate  string               `json:"candidate,omitempty"`  // the public key of a NewDevice
	Invitation Digest               `json:"invitation,omitempty"` // which one vouches for the Candidate
	// Channel is the operation's own, so that no later edit moves a private request to a shared one.
	Channel config.ChannelID `json:"channel,omitempty"`

	Origin        Origin           `json:"-"`
	Requester     config.UserID    `json:"requester"`
	RequesterName string           `json:"requester_name,omitempty"`
	Holders       []config.UserID  `json:"holders,omitempty"` // of a pipeline's token
	Requesters    config.GroupName `json:"requesters,omitempty"`
	// For is the person behind a pipeline's request: its own claim, or the actor of
	// a Job. They cannot approve, and neither they nor it gain any right by that.
	For   config.UserID `json:"for,omitempty"`
	Job   *Job          `json:"job,omitempty"`
	Trust Digest        `json:"trust,omitempty"` // of the settings that let the Job ask
	// JobToken is a digest of the token that the Job spent on this request. The second release stored none.
	JobToken Digest `json:"job_token,omitempty"`

	// These are from the Plan.
	Rule        int              `json:"rule,omitempty"` // its index
	RequesterIn config.GroupName `json:"requester_in,omitempty"`
	Quorum      config.Quorum    `json:"quorum,omitempty"`
	Excluded    []config.UserID  `json:"excluded,omitempty"`
	StartAt     time.Time        `json:"start_at,omitzero"`
	Lasts       time.Duration    `json:"lasts,omitempty"`
	// RequesterGroups are from [TimedRules.RequesterGroups]. They serve only to warn of a [RuleChange]: the start looks them up again.
	RequesterGroups []config.GroupName `json:"requester_groups,omitempty"`
	// MayBreakGlass lets a request be made that could never start otherwise. The right is checked again when it is used.
	MayBreakGlass bool `json:"may_break_glass,omitempty"`
}

// An Origin says how the requester proves that the request is theirs.
type Origin int

// The origins.
const (
	Person    Origin = iota // with a code from an enrolled device
	Pipeline                // with a token
	NewDevice               // with a code from a key that is not enrolled, which proves only that they hold it
)

// RunBy says who runs an approved request's command.
type RunBy int

// The server runs it, or the caller does.
const (
	Server RunBy = iota
	Caller       // the pipeline that asked, once it has claimed the request
)

// A Proof is a right code, given by a person entitled to give it.
type Proof struct {
	User   config.UserID      `json:"user"`
	Name   string             `json:"name,omitempty"`
	Group  config.GroupName   `json:"group,omitempty"`  // what entitled them
	Groups []config.GroupName `json:"groups,omitempty"` // for an approval, whose seats they could fill
	Device verify.Fingerprint `json:"device"`
	At     time.Time          `json:"at"`

	SigningKey string `json:"signing_key,omitempty"` // the device's, if it is known
	Answer     string `json:"answer,omitempty"`      // a keyed hash, by which a repeat is known

	Signed signers.Signed `json:"signed,omitzero"` // of a long answer
}

// An Objection is a denial by somebody whose right to deny could not be checked.
type Objection struct {
	User config.UserID `json:"user"`
	Note string        `json:"note,omitempty"`
	Via  Via           `json:"via,omitempty"`
}

// A Via says which way a stop came. It is empty for Slack, the API and the host.
type Via string

// Page is the responder page, whose caller held the person's challenge.
const Page Via = "page"

// A Hold is why a request that could go on does not, and when to look again.
type Hold struct {
	Cause Cause     `json:"cause"`
	Why   string    `json:"why"`
	Until time.Time `json:"until"`
}

// A Result says how a request came to its last state.
type Result struct {
	At       time.Time     `json:"at"`
	By       config.UserID `json:"by,omitempty"` // who stopped or settled it
	Note     string        `json:"note,omitempty"`
	Detail   string        `json:"detail,omitempty"`
	Exit     *int          `json:"exit,omitempty"`     // a caller's exit status
	Overdue  bool          `json:"overdue,omitempty"`  // no result came in time; a late one still counts
	Restored bool          `json:"restored,omitempty"` // it was unfinished in a backup, and may have gone on in the original
	Refused  bool          `json:"refused,omitempty"`  // by the executor, which started nothing

	OutputSHA256 string `json:"output_sha256,omitempty"` // of what the server's step said
}

// NeedsSettling reports whether an admin must find out what happened.
func (r *Request) NeedsSettling() bool { return r.State == Unknown || r.Grant.Is(GrantStuck) }
