package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// A Caller is a person doing one thing.
type Caller struct {
	User UserID
	// Delivery names the command or click, so that a repeat of it acts once.
	Delivery string
}

// An attempt says what a person is trying, for the audit log if it is refused.
type attempt struct {
	verb      string
	request   RequestID
	operation config.OperationName
	groups    []config.GroupName // whose membership the rule will ask about
}

func (a attempt) entry() audit.Entry {
	return audit.Entry{Detail: a.verb, Request: string(a.request), Operation: a.operation}
}

// act is the one way in for a person who changes something: it identifies
// them, applies rule in a transaction, and records a refusal.
func (g *Gate) act(ctx context.Context, caller Caller, try attempt, rule func(*change, *actor) error) error {
	who, err := g.identify(ctx, caller.User, interactionMaxAge, try.groups...)
	if err == nil {
		err = g.update(ctx, func(c *change) error {
			if err := c.admit(caller); err != nil {
				return err
			}
			return rule(c, who)
		})
	}
	return g.recordRefusal(ctx, who.Account, try.entry(), err)
}

// actOn is act for an open request.
func (g *Gate) actOn(ctx context.Context, caller Caller, id RequestID, verb string, rule func(*change, *actor, *Request) error) error {
	seen, err := g.load(ctx, id)
	if err != nil {
		return err
	}
	try := attempt{verb, seen.ID, seen.Operation, []config.GroupName{seen.groupFor(caller.User)}}
	return g.act(ctx, caller, try, func(c *change, who *actor) error {
		r, err := c.request(id)
		if err != nil {
			return err
		}
		if err := c.stillOpen(r); err != nil {
			return err
		}
		return rule(c, who, r)
	})
}

// groupFor returns the group that would entitle a person to their part in r.
func (r *Request) groupFor(id UserID) config.GroupName {
	if id == r.Requester {
		return r.Requesters
	}
	return r.Approvers
}

// stillOpen goes by the clock and the configuration, not by whether
// [Gate.Work] has got to the request yet.
func (v *view) stillOpen(r *Request) error {
	switch {
	case !r.State.Open():
		return refuse(Conflict, "Request "+string(r.ID)+" is no longer open: its state is "+string(r.State)+".")
	case !v.now.Before(r.Expires):
		return refuse(Conflict, "Request "+string(r.ID)+" has expired.")
	case v.redefined(r):
		return refuse(Conflict, whyRedefined)
	}
	return nil
}

const deliveriesKept = 24

// admit refuses a suspended person and a repeated delivery.
func (c *change) admit(caller Caller) error {
	p := c.person(caller.User)
	if caller.Delivery != "" {
		delivery := digestOf(caller.Delivery)[:12]
		if slices.Contains(p.Deliveries, delivery) {
			return refuse(Repeated, "That has been handled already. See /countersign status.")
		}
		p.Deliveries = append(p.Deliveries[max(0, len(p.Deliveries)-deliveriesKept+1):], delivery)
		c.savePerson(p)
	}
	if p.Suspended {
		return errSuspended
	}
	return nil
}

// look is act for a person who only reads.
func (g *Gate) look(ctx context.Context, user UserID, try attempt, rule func(*view, *actor) error) error {
	who, err := g.identify(ctx, user, interactionMaxAge, try.groups...)
	if err == nil {
		err = g.view(ctx, func(v *view) error { return rule(v, who) })
	}
	return g.recordRefusal(ctx, who.Account, try.entry(), err)
}
