// Package audit keeps Countersign's tamper-evident log: entries are the leaves
// of a Merkle tree, and signed checkpoints pin the tree down.
// docs/audit-format.md defines every format.
package audit

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

const entryVersion = 1

// An Entry records one event. It never holds a password, code, key or token.
type Entry struct {
	Version int       `json:"v"`
	Index   int64     `json:"index"`
	Time    time.Time `json:"time"`
	Event   Event     `json:"event"`

	Actor  Actor            `json:"actor"`
	Name   string           `json:"name,omitempty"`   // the actor's, in Slack at the time
	Group  config.GroupName `json:"group,omitempty"`  // what entitled the actor
	Via    request.Via      `json:"via,omitempty"`    // how a stop came, if not through Slack
	Person config.UserID    `json:"person,omitempty"` // the subject of the event

	Request   string               `json:"request,omitempty"`
	Operation config.OperationName `json:"operation,omitempty"`
	Params    map[string]string    `json:"params,omitempty"`
	Texts     map[string]Text      `json:"texts,omitempty"`
	Reason    string               `json:"reason,omitempty"`
	Command   string               `json:"command,omitempty"` // a caller's command line
	Source    string               `json:"source,omitempty"`  // the screened message that prompted the request

	For config.UserID `json:"for,omitempty"` // the person behind a pipeline's request
	Job *request.Job  `json:"job,omitempty"` // if it asked with an OpenID Connect token

	Rule  int             `json:"rule,omitempty"` // counted from 1, if the operation has rules
	Seats request.Seating `json:"seats,omitempty"`

	Role   verify.Role        `json:"role,omitempty"`
	Device verify.Fingerprint `json:"device,omitempty"`
	Grace  bool               `json:"grace,omitempty"` // the code used the previous day's password
	Until  time.Time          `json:"until,omitzero"`  // when a lock, delay or grant ends

	signers.Signed // of a long answer

	Note   string `json:"note,omitempty"`   // a person's words
	Detail string `json:"detail,omitempty"` // the server's words, or a preview's

	Changes      []string `json:"changes,omitempty"`       // how a configuration differs from the last, what a leaver held, or what an offboarding ended and left
	OutputSHA256 string   `json:"output_sha256,omitempty"` // of a run's output, as it was kept

	Key         string `json:"key,omitempty"` // the verifier key that signs from this entry on
	PreviousKey string `json:"previous_key,omitempty"`
}

// A Text is a long text as the log has it. A private one has only its digest.
type Text struct {
	Digest verify.TextDigest `json:"digest"`
	Salt   verify.Salt       `json:"salt,omitzero"`
	Text   string            `json:"text,omitempty"`
}

// TextsOf returns texts for an entry that holds them whole.
func TextsOf(texts verify.Texts) map[string]Text {
	logged := map[string]Text{}
	for name, t := range texts {
		logged[name] = Text{t.Digest(), t.Salt, t.Text}
	}
	return logged
}

// Site returns the installation's name from this entry on, or "" if the entry does not say.
func (e Entry) Site() string {
	switch e.Event {
	case LogCreated:
		return strings.TrimPrefix(e.Detail, "site ")
	case ConfigChanged:
		return e.Params["site"]
	default:
		return ""
	}
}

// An Actor is a Slack user id, "token:NAME", "host:USER" or [Server].
type Actor string

// Server is the actor of whatever Countersign does by itself.
const Server Actor = "server"

// HostPrefix starts the actor of a host command.
const HostPrefix = "host:"

// An Event says what an entry records.
type Event string

// The life of a request.
const (
	Requested       Event = "request.created"
	Verified        Event = "request.verified" // the requester's right answer
	Previewed       Event = "request.previewed"
	Approved        Event = "request.approved" // an approver's right answer
	ApprovalDropped Event = "request.approval_dropped"
	Scheduled       Event = "request.scheduled"
	Held            Event = "request.held"
	Objected        Event = "request.objected" // a denial that could not be checked
	Started         Event = "request.started"
	Succeeded       Event = "request.succeeded"
	Failed          Event = "request.failed"
	Unknown         Event = "request.unknown"
	OutputShown     Event = "output.shown"     // a secret output, to its requester
	OutputDiscarded Event = "output.discarded" // a secret output with no showing on record
	Settled         Event = "request.settled"
	Denied          Event = "request.denied"
	Cancelled       Event = "request.cancelled"
	Expired         Event = "request.expired"
	GlassBroken     Event = "request.break_glass"
	ReviewAccepted  Event = "review.accepted"
	ReviewFlagged   Event = "review.flagged"
	ReviewOverdue   Event = "review.overdue"
	Superseded      Event = "revert.superseded"
	CutShort        Event = "revert.cut_short" // another grant's revert was the same call
	RevertAdvanced  Event = "revert.advanced"
	RevertStarted   Event = "revert.started"
	Reverted        Event = "revert.succeeded"
	RevertFailed    Event = "revert.failed"
	RevertSettled   Event = "revert.settled"
)

// People, their devices and tokens.
const (
	WrongCode         Event = "answer.wrong"
	Refused           Event = "refusal"
	RefusalsSummed    Event = "refusal.summary"
	Locked            Event = "person.locked"
	Unlocked          Event = "person.unlocked"
	Suspended         Event = "person.suspended"
	Offboarded        Event = "person.offboarded"
	Deactivated       Event = "person.deactivated" // in Slack, while they held access
	Reactivated       Event = "person.reactivated"
	Restored          Event = "person.restored"
	Enrolled          Event = "device.enrolled"
	Revoked           Event = "device.revoked"
	Invited           Event = "invitation.created"
	InvitationRevoked Event = "invitation.revoked"
	TokenCreated      Event = "token.created"
	TokenRevoked      Event = "token.revoked"
)

// The installation as a whole.
const (
	LogCreated    Event = "log.created"
	KeyChanged    Event = "key.changed"
	ConfigChanged Event = "config.changed"
	Frozen        Event = "freeze.started"
	Unfrozen      Event = "freeze.ended"
	PolicyChanged Event = "screening.policy"
	InboxChanged  Event = "screening.inbox"
	MembersListed Event = "group.members" // by a user group or a look-up
	LookUpFailing Event = "group.look_up_failing"
	OutputDeleted Event = "output.deleted"
	BackedUp      Event = "backup.taken"
	BackupOpened  Event = "backup.opened"
	CommitsLost   Event = "database.lost_commits"
	Moved         Event = "database.moved"
)

// AfterLoss is the Detail of a BackupOpened that follows a CommitsLost.
const AfterLoss = "after a loss of commits"

// sealed reports whether a checkpoint ends exactly with each entry of this event.
func (e Event) sealed() bool {
	switch e {
	case Succeeded, Failed, Unknown, Settled, Denied, Cancelled, Expired,
		ReviewFlagged, Superseded, Reverted, RevertFailed, RevertSettled, LogCreated, KeyChanged:
		return true
	default:
		return false
	}
}
