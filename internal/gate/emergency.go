package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// A Freeze stops every new run. Reverts, and the ways of recovering, go on.
type Freeze struct {
	By    UserID    `json:"by"`
	Since time.Time `json:"since"`
}

const whyFrozen = "Countersign is frozen: nothing new runs until an admin ends the freeze."

var errFrozen = refuse(Frozen, whyFrozen)

func (f *Freeze) stops(name config.OperationName) bool {
	return f != nil && (!IsBuiltin(name) || name == Loosen)
}

// Freeze lets an admin stop every new run. Stopping things needs no code.
func (g *Gate) Freeze(ctx context.Context, caller Caller, typedNote string) error {
	return g.act(ctx, caller, attempt{verb: "freeze"}, func(c *change, who *actor) error {
		if err := who.require(config.Admins, "freeze Countersign"); err != nil {
			return err
		}
		if c.site.Freeze != nil {
			return refuse(Conflict, "Countersign is frozen already.")
		}
		note, err := c.note(typedNote)
		if err != nil {
			return err
		}
		c.site.Freeze = &Freeze{who.ID, c.now}
		c.saveSite()
		c.announce(who.author(config.Admins), audit.Entry{Event: audit.Frozen, Note: note})
		for _, r := range c.live(everyone) {
			if r.State == Scheduled && c.site.Freeze.stops(r.Operation) {
				c.hold(r, whyFrozen, never)
			}
		}
		return nil
	})
}

// sinceParam binds a request to one freeze, so that it cannot end a later one.
const sinceParam = "frozen_since"

func prepareUnfreeze(c *change, _ *actor, t *Terms) error {
	if c.site.Freeze != nil {
		t.Params[sinceParam] = c.site.Freeze.Since.Format(time.RFC3339Nano)
	}
	return nil
}

func (c *change) unfreezeEffect(t Terms) (effect, error) {
	if c.site.Freeze == nil {
		return nil, refuse(Conflict, "Countersign is not frozen.")
	}
	if since, bound := t.Params[sinceParam]; bound && since != c.site.Freeze.Since.Format(time.RFC3339Nano) {
		return nil, refuse(Conflict, "That freeze has ended, and this is a later one.")
	}
	return func(by author, e audit.Entry) {
		c.site.Freeze = nil
		c.saveSite()
		e.Event = audit.Unfrozen
		c.announce(by, e)
		for _, r := range c.live(everyone) {
			if r.Hold != nil {
				r.Hold = nil
				c.redraw(r)
			}
		}
	}, nil
}

// SuspendOwn is "This wasn't me": it suspends the caller's own account.
func (g *Gate) SuspendOwn(ctx context.Context, caller Caller) error {
	return g.act(ctx, caller, attempt{verb: "suspend"}, func(c *change, who *actor) error {
		return c.carryOut(who.author(""), (*change).suspendEffect, about(who.ID, ""))
	})
}

func (c *change) suspendEffect(t Terms) (effect, error) {
	p := c.person(UserID(t.Params[PersonParam]))
	if p.Suspended {
		return nil, refuse(Conflict, string(p.ID)+" is suspended already.")
	}
	return func(by author, e audit.Entry) {
		p.Suspended = true
		p.Epoch++
		c.savePerson(p)
		e.Event, e.Person = audit.Suspended, p.ID
		c.announce(by, e)
		const why = "The account was suspended."
		for _, r := range c.live(everyone) {
			if r.State.Open() && r.Requester == p.ID {
				c.void(r, why)
			} else if r.State.Open() {
				c.withdraw(r, why, func(proof Proof) bool { return proof.User == p.ID })
			}
		}
	}, nil
}

func (c *change) restoreEffect(t Terms) (effect, error) {
	p := c.person(UserID(t.Params[PersonParam]))
	if !p.Suspended {
		return nil, refuse(Conflict, string(p.ID)+" is not suspended.")
	}
	return func(by author, e audit.Entry) {
		p.Suspended = false
		c.savePerson(p)
		e.Event, e.Person = audit.Restored, p.ID
		c.announce(by, e)
	}, nil
}

func (c *change) unlockEffect(t Terms) (effect, error) {
	p := c.person(UserID(t.Params[PersonParam]))
	if !p.Attempts.Locked(c.now) {
		return nil, refuse(Conflict, string(p.ID)+" is not locked out.")
	}
	return func(by author, e audit.Entry) {
		p.Attempts = c.lockout().Lift(p.Attempts)
		c.savePerson(p)
		e.Event, e.Person = audit.Unlocked, p.ID
		c.announce(by, e)
	}, nil
}
