package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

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
func (g *Gate) recordRefusal(ctx context.Context, who author, about audit.Entry, err error) error {
	if kind := KindOf(err); kind == "" || kind == Repeated || kind == Busy || kind == NeedsFingerprint {
		return err
	}
	about.Event, about.Detail = audit.Refused, about.Detail+": "+err.Error()
	failure := g.writeAnyway(ctx, func(tx *writeTx) error {
		p := tx.person(UserID(who.id))
		tx.sumRefusals(p)
		if p.Refusals.Count++; p.Refusals.Count <= refusalsRecorded {
			tx.record(who, about)
			if about.Request != "" { // nothing says when somebody leaves a group, so their buttons may be stale
				tx.queue(outbox.Message{Kind: outbox.Redraw, Request: request.ID(about.Request)})
			}
		}
		tx.savePerson(p)
		return nil
	})
	if failure != nil {
		g.opt.Log.Error("cannot record a refusal", "user", who.id, "error", failure)
	}
	return err
}

// sumRefusals starts a new window if the last one has ended.
func (tx *writeTx) sumRefusals(p *Person) {
	if tx.now.Before(p.Refusals.Since.Add(refusalWindow)) {
		return
	}
	if more := p.Refusals.Count - refusalsRecorded; more > 0 {
		detail := fmt.Sprintf("%d more refusals in the hour from %s", more, p.Refusals.Since.Format(time.RFC3339))
		tx.record(server, audit.Entry{Event: audit.RefusalsSummed, Person: p.ID, Detail: detail})
	}
	p.Refusals = refusalCount{Since: tx.now}
	tx.savePerson(p)
}
