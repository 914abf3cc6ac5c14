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

// A Status is a person's own affairs.
type Status struct {
	Person   *Person
	Freeze   *Freeze
	Requests []*request.Request // all that are live, then the latest few that are over
}

// Status returns a person's own affairs.
func (g *Gate) Status(ctx context.Context, user UserID) (status Status, err error) {
	err = g.look(ctx, user, attempt{verb: "look"}, func(tx *readTx, _ *member) error {
		status = tx.status(user)
		return nil
	})
	return status, err
}

func (tx *readTx) status(user UserID) Status {
	const latest = 5
	s, err := tx.db.OwnSnapshot(user, latest)
	tx.fail(err)
	requests := tx.keep(user, s)
	return Status{tx.person(user), tx.site().Freeze, requests}
}

// An Overview is everything that concerns a person.
type Overview struct {
	Status
	Offer
	ToApprove []*request.Request
	ToVeto    []*request.Request // scheduled, and theirs to deny
	ToReview  []*request.Request
	Grants    []*request.Request         // outstanding, and theirs to revert or to watch
	ToSettle  []*request.Request         // for admins
	Problems  []outbox.Problem           // likewise
	May       map[request.ID]Permissions // for each live request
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
	user := who.ID
	o := Overview{Status: tx.status(user), Offer: offerTo(who, tx.policy), May: map[request.ID]Permissions{}}
	for _, r := range tx.live(everyone) {
		if !tx.concerns(r, who) {
			continue
		}
		may := tx.permissions(r, who)
		o.May[r.ID] = may
		for list, belongs := range map[*[]*request.Request]bool{
			&o.ToApprove: may.Answer && !r.AskedBy(user),
			&o.ToVeto:    may.Deny && r.State == request.Scheduled,
			&o.ToReview:  may.Review || (o.Admin && r.Glass.Overdue(tx.now)),
			&o.Grants:    r.Grant.Outstanding(),
			&o.ToSettle:  o.Admin && r.NeedsSettling(),
		} {
			if belongs {
				*list = append(*list, r)
			}
		}
	}
	if o.Admin {
		o.Problems = tx.problems()
	}
	return o
}

// Details are a request as one person sees it.
type Details struct {
	*request.Request
	Output Output // only for the requester
	May    Permissions
}

// Show returns a request to somebody who has a part in it, or to an admin.
func (g *Gate) Show(ctx context.Context, user UserID, id request.ID) (d Details, err error) {
	r, err := g.load(ctx, id)
	if err != nil {
		return d, err
	}
	try := attempt{verb: "look", request: r.ID, operation: r.Operation, groups: g.policy.GroupsOf(r)}
	err = g.look(ctx, user, try, func(tx *readTx, who *member) error {
		if !tx.concerns(r, who) {
			return errNoSuchRequest
		}
		output, err := tx.outputFor(user, r)
		d = Details{r, output, tx.permissions(r, who)}
		return err
	})
	return d, err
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
func (tx *readTx) outputFor(user UserID, r *request.Request) (Output, error) {
	if user != r.Requester || tx.person(user).Suspended {
		return Output{}, nil
	}
	return tx.output(r)
}

func (tx *readTx) output(r *request.Request) (Output, error) {
	if r.Result == nil { // there is none yet
		return Output{}, nil
	}
	return tx.db.Output(r.ID)
}
