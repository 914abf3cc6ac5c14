package gate

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
)

// A Refusal is the gate saying no. It is safe to show, and never repeats what
// was typed. Any other error is a fault, whose text is for the log alone.
type Refusal struct {
	Kind    RefusalKind
	Message string            // one or more whole sentences
	Fields  map[string]string // what is wrong with which parameter, or with [policy.ReasonField]
	Until   time.Time         // when trying again may help
	Cause   error             // why the directory did not answer; not part of the message
}

// A RefusalKind lets a front end choose how to show a refusal.
type RefusalKind string

// The kinds.
const (
	Forbidden        RefusalKind = "forbidden"
	Unauthenticated  RefusalKind = "unauthenticated"
	Invalid          RefusalKind = "invalid"
	NotFound         RefusalKind = "not_found"
	Conflict         RefusalKind = "conflict" // the state does not allow it
	TooSoon          RefusalKind = "too_soon" // a cooldown, a rate limit or a veto window
	Frozen           RefusalKind = "frozen"
	Unconfirmed      RefusalKind = "unconfirmed" // membership could not be checked
	Locked           RefusalKind = "locked"
	WrongCode        RefusalKind = "wrong_code"
	Unproven         RefusalKind = "unproven" // an unknown caller's answer proves nothing
	StaleChallenge   RefusalKind = "stale_challenge"
	NeedsFingerprint RefusalKind = "needs_fingerprint"
	Busy             RefusalKind = "busy" // this server did nothing, and another try may reach one that can
	Held             RefusalKind = "held" // a denial was kept as an objection
	NoDevice         RefusalKind = "no_device"
	PasswordTyped    RefusalKind = "password_typed"
	Repeated         RefusalKind = "repeated" // this event has been acted on
)

func (r *Refusal) Error() string {
	if r.Until.IsZero() {
		return r.Message
	}
	return r.Message + " Try again at " + r.Until.UTC().Format("2006-01-02 15:04:05 UTC") + "."
}

// KindOf returns the kind of a refusal, and "" for any other error.
func KindOf(err error) RefusalKind {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Kind
	}
	return ""
}

func refuse(kind RefusalKind, message string) *Refusal { return &Refusal{Kind: kind, Message: message} }

// refusalFor turns one of the policy's errors into a refusal.
func refusalFor(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if fault, ok := errors.AsType[*policy.Invalid](err); ok {
		return &Refusal{Kind: Invalid, Message: fault.Message, Fields: fault.Fields}
	}
	if err != nil {
		return refuse(Forbidden, sentence(err))
	}
	return nil
}

func (r Refusal) until(t time.Time) *Refusal {
	r.Until = t
	return &r
}

var (
	errNoSuchRequest = refuse(NotFound, "There is no such request, or it is not yours to see.")
	errFrozen        = refuse(Frozen, "Countersign is frozen: nothing new runs until an admin ends the freeze.")
)

func inCooldown(name config.OperationName) *Refusal {
	return refuse(TooSoon, string(name)+" is in its cooldown.")
}

func invalid(field, message string) *Refusal {
	return &Refusal{Kind: Invalid, Message: message, Fields: map[string]string{field: message}}
}

// sentence turns a Go error, which is safe to show, into a sentence.
func sentence(err error) string {
	text := err.Error()
	return string(unicode.ToUpper(rune(text[0]))) + strings.TrimSuffix(text[1:], ".") + "."
}
