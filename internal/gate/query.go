package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
)

// An Offer is what a person may use.
type Offer struct {
	Operations []*config.Operation
	Admin      bool
	Screens    bool
	Partial    bool // Slack did not confirm some groups, so there may be more
}

// Offer says what a person may ask for in Slack.
func (g *Gate) Offer(ctx context.Context, user UserID) (Offer, error) {
	groups := []config.GroupName{g.cfg.Screening}
	for i := range g.cfg.Operations {
		groups = appendNew(groups, g.cfg.Operations[i].Requesters)
	}
	who, err := g.identify(ctx, user, interactionMaxAge, groups...)
	if err != nil {
		return Offer{}, g.recordRefusal(ctx, who.Account, attempt{verb: "look"}.entry(), err)
	}
	return g.offer(who), nil
}

func (g *Gate) offer(who *actor) Offer {
	offer := Offer{Admin: who.in(config.Admins), Screens: who.in(g.cfg.Screening)}
	for i := range g.cfg.Operations {
		op := &g.cfg.Operations[i]
		if who.in(op.Requesters) && !op.Run.Caller {
			offer.Operations = append(offer.Operations, op)
		}
		offer.Partial = offer.Partial || who.groups[op.Requesters] == unconfirmed
	}
	return offer
}

// A Status is a person's own affairs.
type Status struct {
	Person   *Person
	Freeze   *Freeze
	Requests []*Request // all that are live, then the latest few that are over
}

// Status returns a person's own affairs.
func (g *Gate) Status(ctx context.Context, user UserID) (status Status, err error) {
	err = g.look(ctx, user, attempt{verb: "look"}, func(v *view, _ *actor) error {
		status = v.status(user)
		return nil
	})
	return status, err
}

func (v *view) status(user UserID) Status {
	const latest = 5
	recent, err := v.db.RecentRequests(user, latest)
	v.fail(err)
	over := slices.DeleteFunc(recent, func(r *Request) bool { return !r.Due().IsZero() })
	return Status{v.person(user), v.installation().Freeze, append(v.live(user), over...)}
}

// An Overview is everything that concerns a person.
type Overview struct {
	Status
	Offer
	ToApprove []*Request
	Grants    []*Request // outstanding, and theirs to revert or to watch
	ToSettle  []*Request // for admins
}

// Overview returns everything that concerns a person.
func (g *Gate) Overview(ctx context.Context, user UserID) (o Overview, err error) {
	err = g.look(ctx, user, attempt{verb: "look", groups: g.allGroups()}, func(v *view, who *actor) error {
		o = Overview{Status: v.status(user), Offer: g.offer(who)}
		for _, r := range v.live(everyone) {
			if r.State == Pending && v.stillOpen(r) == nil && !r.AskedBy(user) && r.wants(who) == nil {
				o.ToApprove = append(o.ToApprove, r)
			}
			if r.Grant.Outstanding() && r.concerns(who) {
				o.Grants = append(o.Grants, r)
			}
			if o.Admin && r.NeedsSettling() {
				o.ToSettle = append(o.ToSettle, r)
			}
		}
		return nil
	})
	return o, err
}

// NeedsSettling reports whether an admin must find out what happened.
func (r *Request) NeedsSettling() bool {
	return r.State == Unknown || (r.Grant != nil && r.Grant.State == GrantStuck)
}

func (r *Request) concerns(who *actor) bool {
	return r.AskedBy(who.ID) || (r.verified() && (who.in(r.Approvers) || who.in(config.Admins)))
}

// Show returns a request to its requester, its approvers or an admin. Only the
// requester also gets the output.
func (g *Gate) Show(ctx context.Context, user UserID, id RequestID) (*Request, Output, error) {
	r, err := g.load(ctx, id)
	if err != nil {
		return nil, Output{}, err
	}
	var output Output
	try := attempt{"look", r.ID, r.Operation, []config.GroupName{r.Approvers}}
	err = g.look(ctx, user, try, func(v *view, who *actor) (err error) {
		switch {
		case !r.concerns(who):
			err = errNoSuchRequest
		case user == r.Requester && !v.person(user).Suspended:
			output, err = v.db.Output(r.ID)
		}
		return err
	})
	if err != nil {
		return nil, Output{}, err
	}
	return r, output, nil
}

// Devices returns a person's record to that person or to an admin.
func (g *Gate) Devices(ctx context.Context, user, of UserID) (p *Person, err error) {
	err = g.look(ctx, user, attempt{verb: "look"}, func(v *view, who *actor) error {
		if of != user {
			if err := who.require(config.Admins, "see other people's devices"); err != nil {
				return err
			}
		}
		p = v.person(of)
		return nil
	})
	return p, err
}
