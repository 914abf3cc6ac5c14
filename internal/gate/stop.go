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
	errHeld = refuse(Held, "Countersign cannot check right now that you may deny this. The request will not start until it can, and your denial then counts if you are among its approvers.")
)

// BeginDenial refuses whom Deny would refuse, before they write a note, and keeps the
// request from starting while they do. The view is empty if their right could not be checked.
func (g *Gate) BeginDenial(ctx context.Context, actor Actor, id request.ID) (v View, err error) {
	err = g.actOn(ctx, actor, id, toDeny, func(tx *writeTx, who *member, r *request.Request) error {
		group, err := tx.mayDeny(r, who)
		if _, again := r.Pauses[who.ID]; err == nil && (group != "" || !again) { // whoever may be no approver gets one pause
			r.Pause(who.ID, tx.now)
			tx.saveRequest(r)
			tx.recheckHolds(r)
		}
		if group != "" { // otherwise nobody knows whether they may see it
			v = tx.view(r, who.ID, who.Roster)
		}
		return err
	})
	return v, err
}

// DropDenial ends the pause of somebody who has closed the dialog without denying.
func (g *Gate) DropDenial(ctx context.Context, user UserID, id request.ID) error {
	return g.writeAnyway(ctx, withRequest(id, func(tx *writeTx, r *request.Request) error {
		if r.Pauses[user].After(tx.now) {
			r.Pauses[user] = tx.now
			tx.saveRequest(r)
			tx.recheckHolds(r)
		}
		return nil
	}))
}

// Deny lets an approver stop a request, also during its veto window.
func (g *Gate) Deny(ctx context.Context, actor Actor, id request.ID, typedNote string) error {
	var held bool // not the rule's own error, since the objection must commit
	err := g.actOn(ctx, actor, id, toDeny, func(tx *writeTx, who *member, r *request.Request) error {
		err := tx.denyOrObject(r, who, "", typedNote)
		held = r.Objected()
		return err
	})
	if err == nil && held {
		return errHeld
	}
	return err
}

// denyOrObject keeps a denial as an objection if the person's right to it could not be checked.
func (tx *writeTx) denyOrObject(r *request.Request, who *member, via request.Via, typedNote string) error {
	switch group, err := tx.mayDeny(r, who); {
	case err != nil:
		return err
	case group != "":
		tx.deny(r, who.author(group).from(via), tx.note(typedNote))
	case !slices.ContainsFunc(r.Objections, func(o request.Objection) bool { return o.User == who.ID }):
		r.Objections = append(r.Objections, request.Objection{User: who.ID, Note: tx.note(typedNote), Via: via})
		r.RecheckAt = tx.now
		tx.advance(r, who.author("").from(via), audit.Entry{Event: audit.Objected})
	}
	return nil
}

// mayDeny returns the group that entitles the person. With neither a group nor an error, that could not be checked.
func (tx *readTx) mayDeny(r *request.Request, who *member) (config.GroupName, error) {
	group, err := tx.may(request.Deny, r, who)
	outdated := KindOf(err) == Forbidden && !r.AskedBy(who.ID) && KindOf(tx.mayDecide()) == Busy // a newer configuration may list them
	// A look-up's answer may be old, so it runs again, once, for whoever it omits.
	omitted := KindOf(err) == Forbidden && r.Refuses(request.Deny, request.Viewer{}, tx.circumstances(r)) == "" && !r.AskedBy(who.ID) &&
		len(tx.policy.LookUps(r.ApproverGroups()...)) > 0 && !slices.Contains(r.Overruled, who.ID)
	if KindOf(err) == Unconfirmed || outdated || omitted {
		return "", nil
	}
	return group, err
}

func (tx *writeTx) deny(r *request.Request, by author, note string) {
	tx.end(r, request.Denied, by, request.Result{By: UserID(by.id), Note: note})
}

// checkObjections turns each into a denial, or drops it, once the directory answers.
func (g *Gate) checkObjections(ctx context.Context, seen *request.Request) error {
	groups, people := seen.ApproverGroups(), map[UserID]request.Participant{}
	answers := g.runLookUps(ctx, seen, g.policy.LookUpsToStart(seen))
	for _, o := range seen.Objections {
		who, err := g.identify(ctx, o.User, directory.ToStart, groups...)
		needed := groups
		if who = who.with(answers); len(who.Among(groups)) > 0 { // one group is enough to deny
			needed = nil
		}
		people[o.User] = who.participant(groups, needed, err)
	}
	return g.writeRequest(ctx, seen.ID, func(tx *writeTx, r *request.Request) error {
		if !r.State.Open() {
			return nil
		}
		tx.keepAnswers(r, answers)
		for _, o := range r.Objections {
			if who := people[o.User]; len(who.Groups) > 0 && r.State.Open() {
				tx.deny(r, author{id: audit.Actor(o.User), group: who.Groups[0], via: o.Via}, o.Note)
			} else if who.Membership != request.Unchecked {
				r.Overruled = append(r.Overruled, o.User)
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
		group, err := tx.may(request.Cancel, r, who)
		if err != nil { // a newer configuration may list them
			return cmp.Or[error](tx.mayDecide(), refuse(Forbidden, "Only the requester or an admin can cancel a request. An approver can deny it."))
		}
		return tx.cancel(r, who.author(group))
	})
}

func (tx *writeTx) cancel(r *request.Request, by author) error {
	if !r.State.Open() {
		return explain(r, request.Closed)
	}
	tx.end(r, request.Cancelled, by, request.Result{By: UserID(by.id)})
	return nil
}

// note drops a note that holds a secret, so that it never blocks a stop.
func (tx *readTx) note(typed string) string {
	text, _ := tx.policy.StopNote(typed, tx.now)
	return text
}
