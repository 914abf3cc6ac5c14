package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
)

// A Refusal is the gate saying no. It is safe to show, and never repeats what
// was typed. Any other error is a fault, whose text is for the log alone.
type Refusal struct {
	Kind    RefusalKind
	Message string            // one or more whole sentences
	Fields  map[string]string // what is wrong with which parameter, or with ReasonField
	Until   time.Time         // when trying again may help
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
	StaleChallenge   RefusalKind = "stale_challenge"
	NeedsFingerprint RefusalKind = "needs_fingerprint"
	Repeated         RefusalKind = "repeated" // this delivery has been acted on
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

func (r *Refusal) until(t time.Time) *Refusal {
	r.Until = t
	return r
}

var errNoSuchRequest = refuse(NotFound, "There is no such request, or it is not yours to see.")

// A person's first refusals in each window get an entry each, and the rest
// share one, so that a flood cannot fill the disk.
const (
	refusalWindow    = time.Hour
	refusalsRecorded = 20
)

type refusalCount struct {
	Since time.Time `json:"since"`
	Count int       `json:"count"`
}

// recordRefusal logs err if it is a refusal, and returns it. The attempt has
// been rolled back by now, so this is a transaction of its own.
func (g *Gate) recordRefusal(ctx context.Context, who Account, about audit.Entry, err error) error {
	if kind := KindOf(err); kind == "" || kind == Repeated || kind == NeedsFingerprint {
		return err
	}
	about.Event, about.Detail = audit.Refused, about.Detail+": "+err.Error()
	failure := g.update(ctx, func(c *change) error {
		p := c.person(who.ID)
		c.sumRefusals(p)
		if p.Refusals.Count++; p.Refusals.Count <= refusalsRecorded {
			c.record(who.author(""), about)
		}
		c.savePerson(p)
		return nil
	})
	if failure != nil {
		g.opt.Log.Error("cannot record a refusal", "user", who.ID, "error", failure)
	}
	return err
}

// sumRefusals starts a new window if the last one has ended.
func (c *change) sumRefusals(p *Person) {
	if c.now.Before(p.Refusals.Since.Add(refusalWindow)) {
		return
	}
	if more := p.Refusals.Count - refusalsRecorded; more > 0 {
		detail := fmt.Sprintf("%d more refusals in the hour from %s", more, p.Refusals.Since.Format(time.RFC3339))
		c.record(server, audit.Entry{Event: audit.RefusalsSummed, Person: p.ID, Detail: detail})
	}
	p.Refusals = refusalCount{Since: c.now}
	c.savePerson(p)
}
