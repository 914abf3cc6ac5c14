package gate

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A UserID names a person, or the record of a token.
type UserID = config.UserID

// A Person is what the gate remembers about somebody, or about a token. Its
// JSON is its stored form.
type Person struct {
	ID         UserID          `json:"id"`
	Devices    []Device        `json:"devices,omitempty"`
	Attempts   verify.Attempts `json:"attempts,omitzero"`
	Suspended  bool            `json:"suspended,omitempty"`
	Invitation *Invitation     `json:"invitation,omitempty"`
	// Deactivated is when the admins were told that Slack has deactivated the person. It is zero again once they are back.
	Deactivated time.Time `json:"deactivated,omitzero"`
	// Epoch rises to void all of the person's open challenges at once.
	Epoch int `json:"epoch,omitempty"`
	// Recall is when their lockout ends, and they are to be called for what waits.
	Recall time.Time `json:"recall,omitzero"`

	LastRun         map[config.OperationName]request.ID `json:"last_run,omitempty"`
	RequestBucket   time.Time                           `json:"pace,omitzero"` // see rateLimit, also for the next two
	EnrolmentBucket time.Time                           `json:"enrolments,omitzero"`
	InboxBucket     time.Time                           `json:"inboxes,omitzero"`
	Refusals        refusalCount                        `json:"refusals,omitzero"`
	Events          []request.Digest                    `json:"deliveries,omitempty"` // the latest that were acted on
	Spent           map[request.Digest]time.Time        `json:"spent,omitempty"`      // jobs' tokens that have made a request, until they expire
}

// A Device is an enrolled public key.
type Device struct {
	Key         []byte             `json:"key"`
	Fingerprint verify.Fingerprint `json:"fingerprint"`
	Enrolled    time.Time          `json:"enrolled"`
	// SigningKey is as OpenSSH writes it, and empty until the device's first long answer.
	SigningKey string `json:"signing_key,omitempty"`
}

// Due returns when [Gate.Work] must next look at the person, or the zero time.
func (p *Person) Due() time.Time {
	summed := p.Refusals.Since.Add(refusalWindow)
	if p.Refusals.Count > refusalsRecorded && (p.Recall.IsZero() || summed.Before(p.Recall)) {
		return summed
	}
	return p.Recall
}

// Barrier says what keeps the person from giving a code at t.
func (p *Person) Barrier(t time.Time) request.Barrier {
	switch {
	case p.Suspended:
		return request.Suspended
	case p.mayAnswer(t) != nil:
		return request.LockedOut
	case len(p.Devices) == 0:
		return request.NoDevice
	}
	return request.NoBarrier
}

func (p *Person) hasDevice(fingerprint verify.Fingerprint) bool {
	return slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Fingerprint == fingerprint })
}

// mayAnswer refuses a person whose codes are not checked at t.
func (p *Person) mayAnswer(t time.Time) error {
	switch {
	case p.Attempts.NeedsAdmin():
		return refuse(Locked, "You are locked out after too many wrong codes, until an admin unlocks you.")
	case p.Attempts.Locked(t):
		return refuse(Locked, "You are locked out after too many wrong codes.").until(p.Attempts.LockedUntil)
	}
	return nil
}

var (
	errNoDevice  = refuse(NoDevice, "You have no enrolled device.")
	errSuspended = refuse(Forbidden, "Your account is suspended until an admin restores it.")
)
