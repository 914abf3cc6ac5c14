package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// An Actor is a person doing one thing.
type Actor struct {
	User UserID
	// Event names the command or click, so that a repeat of it acts once.
	Event string
}

// An attempt says what a person is trying, for the audit log if it is refused.
type attempt struct {
	verb      string
	request   request.ID
	operation config.OperationName
	groups    []config.GroupName // whose membership the rule will ask about
	stop      bool               // it only stops things or reports a result, so neither an outage nor an outdated server refuses it
}

func (a attempt) entry() audit.Entry {
	return audit.Entry{Detail: a.verb, Request: string(a.request), Operation: a.operation}
}

func (a attempt) purpose() directory.Purpose {
	if a.stop {
		return directory.ToStop
	}
	return directory.ToInteract
}

// act is the one way in for a person who changes something: it identifies
// them, applies rule in a transaction, and records a refusal.
func (g *Gate) act(ctx context.Context, actor Actor, try attempt, rule func(*writeTx, *member) error) error {
	who, err := g.identify(ctx, actor.User, try.purpose(), try.groups...)
	if err == nil {
		err = g.writeFor(ctx, actor.User, try, func(tx *writeTx) error {
			if err := tx.admit(actor); err != nil {
				return err
			}
			return rule(tx, who)
		})
	}
	return g.recordRefusal(ctx, who.author(""), try.entry(), err)
}

// actOn is act for an open request.
func (g *Gate) actOn(ctx context.Context, actor Actor, id request.ID, try attempt, rule func(*writeTx, *member, *request.Request) error) error {
	seen, err := g.load(ctx, id)
	if err != nil {
		return err
	}
	return g.actOnSeen(ctx, actor, seen, try, rule)
}

// actOnSeen is actOn for a request that has been read, and may have changed since.
func (g *Gate) actOnSeen(ctx context.Context, actor Actor, seen *request.Request, try attempt, rule func(*writeTx, *member, *request.Request) error) error {
	try.request, try.operation, try.groups = seen.ID, seen.Operation, seen.GroupsFor(actor.User)
	if actor.User == seen.Requester && seen.MayBreakGlass { // so that the reply can offer it
		try.groups = append(try.groups, g.policy.Circumstances(seen, g.Now()).GlassBreakers)
	}
	return g.act(ctx, actor, try, func(tx *writeTx, who *member) error {
		r, err := tx.request(seen.ID)
		if err != nil {
			return err
		}
		if err := tx.openTo(try, r); err != nil {
			return err
		}
		return rule(tx, who, r)
	})
}

// openTo refuses an attempt on a request that is no longer open. A stop goes by the stored
// state alone, since this server's clock or configuration may be the one that is wrong.
func (tx *readTx) openTo(try attempt, r *request.Request) error {
	if try.stop && r.State.Open() {
		return nil
	}
	return tx.stillOpen(r)
}

func (tx *readTx) stillOpen(r *request.Request) error {
	if cause := r.Stale(tx.now, tx.policy.Redefined(r)); cause != "" {
		return explain(r, cause)
	}
	return nil
}

const eventsKept = 24

// admit refuses a suspended person and a repeated event.
func (tx *writeTx) admit(actor Actor) error {
	p := tx.person(actor.User)
	if actor.Event != "" {
		event := request.DigestOf(actor.Event)[:12]
		if slices.Contains(p.Events, event) {
			return refuse(Repeated, "That has been handled already.")
		}
		p.Events = append(p.Events[max(0, len(p.Events)-eventsKept+1):], event)
		tx.savePerson(p)
	}
	if p.Suspended {
		return errSuspended
	}
	return nil
}

// look is act for a person who only reads.
func (g *Gate) look(ctx context.Context, user UserID, try attempt, rule func(*readTx, *member) error) error {
	who, err := g.identify(ctx, user, try.purpose(), try.groups...)
	if err == nil {
		err = g.read(ctx, func(tx *readTx) error { return rule(tx, who) })
	}
	if _, background := priority.Of(ctx); background { // the bot is redrawing a view, and the person has tried nothing
		return err
	}
	return g.recordRefusal(ctx, who.author(""), try.entry(), err)
}
