package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// mayBreakGlass returns the policy under which a person may break glass for a request.
func (tx *readTx) mayBreakGlass(r *request.Request, who *member) (*config.BreakGlass, error) {
	if who.ID != r.Requester {
		return nil, errNoSuchRequest
	}
	allowed, err := tx.glassPolicy(r)
	if err != nil {
		return nil, err
	}
	return allowed, who.require(allowed.Requesters, "break glass for "+string(r.Operation))
}

func (tx *readTx) glassPolicy(r *request.Request) (*config.BreakGlass, error) {
	op, ok := tx.policy.Operation(r.Operation)
	switch err := tx.stillOpen(r); {
	case err != nil:
		return nil, err
	case !ok || op.BreakGlass == nil:
		return nil, refuse(Forbidden, "The configuration lets nobody break glass for "+string(r.Operation)+".")
	case !r.Waiting():
		return nil, refuse(Conflict, "Glass can be broken only for a request that you have confirmed, and that is waiting.")
	case r.AwaitsPreview():
		return nil, explain(r, request.NoPreview)
	}
	return op.BreakGlass, nil
}

func prepareBreakGlass(tx *writeTx, who *member, t *request.Terms) error {
	r, err := tx.target(*t)
	if err != nil {
		return err
	}
	allowed, err := tx.mayBreakGlass(r, who)
	if err == nil {
		policy.DescribeOriginal(t, r)
		t.Requesters = allowed.Requesters
	}
	return err
}

func planBreakGlass(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	allowed, err := tx.glassPolicy(r)
	if err != nil {
		return nil, err
	}
	return func(by author, e audit.Entry) {
		own, _ := tx.request(request.ID(e.Request))
		due := tx.now.Add(allowed.ReviewWithin)
		glass := request.Glass{Proof: *own.Proof, Reason: t.Reason, Reviewers: allowed.Reviewers, ReviewBy: due, AlertAt: due}
		tx.fail(r.BreakGlass(glass, tx.now, tx.policy.Timing(r).Expires))
		e.Event, e.Device, e.Until = audit.GlassBroken, own.Proof.Device, due
		tx.advance(r, by, e)
		tx.scheduled(r)
		tx.callReviewers(r)
	}, nil
}

func (tx *writeTx) callReviewers(r *request.Request) {
	overdue := r.Glass.Overdue(tx.now)
	tx.queue(outbox.Message{Kind: outbox.Glass, Request: r.ID, Reminder: overdue})
	tx.queue(outbox.Message{Kind: outbox.Reviewers, Request: r.ID, Reminder: overdue})
}

// alertOverdueReview tells people that a review is late, and has them told again in a day.
func (tx *writeTx) alertOverdueReview(r *request.Request) {
	r.Glass.AlertAt = tx.now.Add(24 * time.Hour)
	tx.advance(r, server, audit.Entry{Event: audit.ReviewOverdue})
	tx.callReviewers(r)
}

func (tx *readTx) mayReview(r *request.Request, who *member) error {
	switch {
	case r.Glass == nil:
		return errNoSuchRequest
	case r.Barred(who.ID):
		return refuse(Forbidden, "Somebody else must review this.")
	}
	return cmp.Or(who.require(tx.policy.Reviewers(r), "review this"), awaitsReview(r))
}

func awaitsReview(r *request.Request) error {
	if !r.Glass.AwaitsReview() {
		return refuse(Conflict, "Request "+string(r.ID)+" is not waiting for a review.")
	}
	return nil
}

func prepareReview(tx *writeTx, who *member, t *request.Terms) error {
	r, err := tx.target(*t)
	if err == nil {
		err = tx.mayReview(r, who)
	}
	if err == nil {
		policy.DescribeOriginal(t, r)
		t.Requesters = tx.policy.Reviewers(r)
	}
	return err
}

func planReview(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	return func(by author, e audit.Entry) {
		r.Glass.Review = &request.Review{By: t.Requester, At: tx.now, Note: t.Reason}
		e.Event = audit.ReviewAccepted
		tx.advance(r, by, e)
	}, awaitsReview(r)
}

// Flag ends a review with an alarm. It needs no code, since it clears nobody.
func (g *Gate) Flag(ctx context.Context, actor Actor, id request.ID, typedNote string) error {
	return g.act(ctx, actor, attempt{verb: "flag", groups: g.policy.AllGroups()}, func(tx *writeTx, who *member) error {
		r, err := tx.request(id)
		if err != nil {
			return err
		}
		note, err := tx.policy.Note(typedNote, tx.now)
		if err := cmp.Or(tx.mayReview(r, who), refusalFor(err)); err != nil {
			return err
		}
		if note == "" {
			return invalid(policy.ReasonField, "Say what is wrong.")
		}
		r.Glass.Review = &request.Review{By: who.ID, At: tx.now, Flagged: true, Note: note}
		tx.advance(r, who.author(tx.policy.Reviewers(r)), audit.Entry{Event: audit.ReviewFlagged, Note: note})
		tx.alarm(r, outbox.Glass)
		return nil
	})
}

// OverdueReviews counts the uses of break glass whose review is late.
func (g *Gate) OverdueReviews(ctx context.Context) (int, error) {
	return fetch(ctx, g, func(tx *readTx) (int, error) {
		return len(slices.DeleteFunc(tx.live(everyone), func(r *request.Request) bool { return !r.Glass.Overdue(tx.now) })), nil
	})
}
