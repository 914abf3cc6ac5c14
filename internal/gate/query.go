package gate

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// An Offer is what a person may use.
type Offer struct {
	Operations []*config.Operation
	Admin      bool
	Screens    bool
	Partial    error // why some groups could not be looked up, so there may be more
}

// Offer says what a person may ask for.
func (g *Gate) Offer(ctx context.Context, user UserID) (Offer, error) {
	groups := []config.GroupName{g.policy.Screening}
	for i := range g.policy.Operations {
		groups = appendNew(groups, g.policy.Operations[i].Requesters)
	}
	who, err := g.identify(ctx, user, directory.ToInteract, groups...)
	if err != nil {
		return Offer{}, g.recordRefusal(ctx, who.author(""), attempt{verb: "look"}.entry(), err)
	}
	return offerTo(who, g.policy), nil
}

func offerTo(who *member, p *policy.Policy) Offer {
	offer := Offer{Admin: who.In(config.Admins), Screens: who.In(p.Screening)}
	for i := range p.Operations {
		op := &p.Operations[i]
		if who.In(op.Requesters) && !op.Run.Caller {
			offer.Operations = append(offer.Operations, op)
		}
		offer.Partial = cmp.Or(offer.Partial, who.Doubt(op.Requesters))
	}
	return offer
}

// Affairs are a person's own.
type Affairs struct {
	Person   *Person
	Freeze   *Freeze
	Lost     error  // why nothing starts, if the database has lost commits
	Requests []View // all that are live, then the latest few that are over
}

// Affairs returns a person's own affairs. It looks up no groups, so the views offer too little.
func (g *Gate) Affairs(ctx context.Context, user UserID) (a Affairs, err error) {
	err = g.look(ctx, user, attempt{verb: "look"}, func(tx *readTx, who *member) error {
		a = tx.affairs(who)
		return nil
	})
	return a, err
}

func (tx *readTx) affairs(who *member) Affairs {
	const latest = 5
	s, err := tx.db.OwnSnapshot(who.ID, latest)
	tx.fail(err)
	var views []View
	for _, r := range tx.keep(who.ID, s) {
		if r.State != request.Succeeded || policy.Target(r) == "" { // that shows on the request that it was about
			views = append(views, tx.view(r, who.ID, who.Roster))
		}
	}
	return Affairs{tx.person(who.ID), tx.site().Freeze, tx.intact(), views}
}

// An Overview is everything that concerns a person.
type Overview struct {
	Affairs
	Offer
	Others   []View           // the live requests that somebody else made
	Problems []outbox.Problem // for admins
}

// Overview returns everything that concerns a person.
func (g *Gate) Overview(ctx context.Context, user UserID) (o Overview, err error) {
	err = g.look(ctx, user, attempt{verb: "look", groups: g.policy.AllGroups()}, func(tx *readTx, who *member) error {
		o = tx.overview(who)
		return nil
	})
	return o, err
}

func (tx *readTx) overview(who *member) Overview {
	o := Overview{Affairs: tx.affairs(who), Offer: offerTo(who, tx.policy)}
	for _, name := range tx.policy.AllGroups() {
		o.Partial = cmp.Or(o.Partial, who.Doubt(name))
	}
	for _, r := range tx.live() {
		if r.Requester != who.ID && tx.concerns(r, who) {
			o.Others = append(o.Others, tx.view(r, who.ID, who.Roster))
		}
	}
	if o.Admin {
		o.Problems = tx.problems()
	}
	return o
}

// Show returns a request to somebody who has a part in it, or to an admin.
func (g *Gate) Show(ctx context.Context, user UserID, id request.ID) (v View, err error) {
	s, err := fetch(ctx, g, func(tx *readTx) (Snapshot, error) { return tx.db.Snapshot(user, cleanID(id)) })
	if err != nil || len(s.Requests) == 0 {
		return v, cmp.Or[error](err, errNoSuchRequest)
	}
	r := s.Requests[0]
	try := attempt{verb: "look", request: r.ID, operation: r.Operation, groups: g.policy.GroupsOf(r)}
	err = g.look(ctx, user, try, func(tx *readTx, who *member) error {
		tx.keep(user, s)
		if !tx.concerns(r, who) {
			return errNoSuchRequest
		}
		v = tx.view(r, user, who.Roster)
		v.Output = tx.outputFor(user, r)
		return nil
	})
	return v, err
}

// Devices returns a person's record to an admin or to that person, who may need
// it to revoke a device.
func (g *Gate) Devices(ctx context.Context, user, of UserID) (p *Person, err error) {
	err = g.look(ctx, user, attempt{verb: "look", stop: of == user}, func(tx *readTx, who *member) error {
		if of != user {
			if err := who.require(config.Admins, "see other people's devices"); err != nil {
				return err
			}
		}
		p = tx.person(of)
		return nil
	})
	return p, err
}

// Output is what a command or webhook said.
type Output struct {
	Text      []byte
	Truncated bool
}

// outputFor is empty for anybody but the requester.
func (tx *readTx) outputFor(user UserID, r *request.Request) Output {
	if user != r.Requester || tx.person(user).Suspended {
		return Output{}
	}
	return tx.output(r)
}

func (tx *readTx) output(r *request.Request) Output {
	if r.Result == nil { // there is none yet
		return Output{}
	}
	output, err := tx.db.Output(r.ID)
	tx.fail(err)
	return output
}
