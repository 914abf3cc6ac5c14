package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
)

var (
	toDeny  = attempt{verb: "deny", stop: true}
	errHeld = refuse(Held, "Countersign cannot check right now that you may deny this. The request will not start until it can, and your denial then counts.")
)

// MayDeny refuses whom Deny would refuse, before they write a note.
func (g *Gate) MayDeny(ctx context.Context, actor Actor, id request.ID) error {
	return g.actOn(ctx, actor, id, toDeny, func(tx *writeTx, who *member, r *request.Request) error {
		_, err := tx.mayDeny(r, who)
		return err
	})
}

// Deny lets an approver stop a request, also during its veto window.
func (g *Gate) Deny(ctx context.Context, actor Actor, id request.ID, typedNote string) error {
	var held error // not the rule's own error, since the objection must commit
	err := g.actOn(ctx, actor, id, toDeny, func(tx *writeTx, who *member, r *request.Request) error {
		switch certain, err := tx.mayDeny(r, who); {
		case err != nil:
			return err
		case certain:
			tx.deny(r, who.author(who.Among(r.ApproverGroups())[0]), tx.note(typedNote))
		default:
			held = errHeld
			if !slices.ContainsFunc(r.Objections, func(o request.Objection) bool { return o.User == who.ID }) {
				r.Objections = append(r.Objections, request.Objection{User: who.ID, Note: tx.note(typedNote)})
				r.RecheckAt = tx.now
				tx.advance(r, who.author(""), audit.Entry{Event: audit.Objected})
			}
		}
		return nil
	})
	return cmp.Or(err, held)
}

func (tx *readTx) mayDeny(r *request.Request, who *member) (certain bool, err error) {
	switch {
	case r.AskedBy(who.ID):
		return false, refuse(Forbidden, "This is your own request. Use Cancel to withdraw it.")
	case r.State == request.Unverified:
		return false, errNoSuchRequest
	}
	err = who.requireAny(r.ApproverGroups(), "deny this")
	outdated := KindOf(err) == Forbidden && KindOf(tx.mayDecide()) == Busy // a newer configuration may list them
	if KindOf(err) == Unconfirmed || outdated {
		return false, nil
	}
	return err == nil, err
}

func (tx *writeTx) deny(r *request.Request, by author, note string) {
	tx.end(r, request.Denied, by, request.Result{By: UserID(by.id), Note: note})
}

// checkObjections turns each into a denial, or drops it, once the directory answers.
func (g *Gate) checkObjections(ctx context.Context, seen *request.Request) error {
	groups, people := seen.ApproverGroups(), map[UserID]request.Participant{}
	for _, o := range seen.Objections {
		people[o.User] = g.lookUp(ctx, o.User, directory.ToStart, groups)
	}
	return g.writeRequest(ctx, seen.ID, func(tx *writeTx, r *request.Request) error {
		for _, o := range r.Objections {
			if entitling := people[o.User].Groups; len(entitling) > 0 && r.State.Open() {
				tx.deny(r, author{id: audit.Actor(o.User), group: entitling[0]}, o.Note)
			}
		}
		r.Objections = slices.DeleteFunc(r.Objections, func(o request.Objection) bool { return people[o.User].Membership != request.Unchecked })
		r.RecheckAt = tx.now.Add(request.RecheckAfter)
		if tx.saveRequest(r); !r.Objected() {
			tx.release(request.Objected, r)
			tx.redraw(r)
		}
		return nil
	})
}

// Cancel lets the requester, or an admin, withdraw a request.
func (g *Gate) Cancel(ctx context.Context, actor Actor, id request.ID) error {
	return g.actOn(ctx, actor, id, attempt{verb: "cancel", stop: true}, func(tx *writeTx, who *member, r *request.Request) error {
		switch {
		case r.AskedBy(who.ID):
			return tx.cancel(r, who.author(""))
		case who.In(config.Admins):
			return tx.cancel(r, who.author(config.Admins))
		}
		return cmp.Or[error](tx.mayDecide(), refuse(Forbidden, "Only the requester or an admin can cancel a request. An approver can deny it."))
	})
}

func (tx *writeTx) cancel(r *request.Request, by author) error {
	if !r.State.Open() {
		return explain(r, request.Closed)
	}
	tx.end(r, request.Cancelled, by, request.Result{By: UserID(by.id)})
	return nil
}

// note drops a note that cannot be kept, so that it never blocks a stop.
func (tx *readTx) note(typed string) string {
	text, _ := tx.policy.Note(typed, tx.now)
	return text
}
