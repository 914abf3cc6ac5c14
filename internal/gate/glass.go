package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// prepareAbout is the prepare of a built-in operation that takes an action on a request.
func prepareAbout(action request.Action) func(*writeTx, *member, *request.Terms) error {
	return func(tx *writeTx, who *member, t *request.Terms) error {
		r, err := tx.target(*t)
		if err == nil {
			policy.DescribeOriginal(t, r)
			t.Requesters, err = tx.may(action, r, who)
		}
		return err
	}
}

func planBreakGlass(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	if cause := r.RefusesGlass(tx.circumstances(r)); cause != "" {
		return nil, explain(r, cause)
	}
	op, _ := tx.policy.Operation(r.Operation)
	allowed := op.BreakGlass
	return func(by author, e audit.Entry) {
		own, _ := tx.request(request.ID(e.Request))
		due := tx.now.Add(allowed.ReviewWithin)
		glass := request.Glass{Proof: *own.Proof, Reason: t.Reason, Reviewers: allowed.Reviewers, ReviewBy: due, AlertAt: due}
		tx.fail(r.BreakGlass(glass, tx.now, tx.policy.Timing(r).Expires))
		e.Event, e.Device, e.Until = audit.GlassBroken, own.Proof.Device, due
		tx.advance(r, by, e)
		tx.scheduled(r)
		tx.callReviewers(r)
		tx.tellRequester(r, outbox.Glass)
	}, nil
}

func (tx *writeTx) callReviewers(r *request.Request) {
	tx.queue(outbox.Message{Kind: outbox.Glass, Request: r.ID})
	tx.queue(outbox.Message{Kind: outbox.Reviewers, Request: r.ID, Reminder: r.Glass.Overdue(tx.now)})
}

// alertOverdueReview tells people that a review is late, and has them told again in a day.
func (tx *writeTx) alertOverdueReview(r *request.Request) {
	r.Glass.AlertAt = tx.now.Add(24 * time.Hour)
	tx.advance(r, server, audit.Entry{Event: audit.ReviewOverdue})
	tx.callReviewers(r)
}

func planReview(tx *writeTx, t request.Terms) (effect, error) {
	r, err := tx.target(t)
	if err != nil {
		return nil, err
	}
	if !r.Glass.AwaitsReview() {
		return nil, explain(r, request.Reviewed)
	}
	return func(by author, e audit.Entry) {
		r.Glass.Review = &request.Review{By: t.Requester, At: tx.now, Note: t.Reason}
		e.Event = audit.ReviewAccepted
		tx.advance(r, by, e)
	}, nil
}

// Flag ends a review with an alarm. It needs no code, since it clears nobody.
func (g *Gate) Flag(ctx context.Context, actor Actor, id request.ID, typedNote string) error {
	return g.act(ctx, actor, attempt{verb: "flag", groups: g.policy.AllGroups()}, func(tx *writeTx, who *member) error {
		r, err := tx.request(id)
		if err != nil {
			return err
		}
		group, err := tx.may(request.Flag, r, who)
		note, fault := tx.policy.Note(typedNote, tx.now)
		if err := cmp.Or(err, refusalFor(fault)); err != nil {
			return err
		}
		if note == "" {
			return invalid(policy.ReasonField, "Say what is wrong.")
		}
		r.Glass.Review = &request.Review{By: who.ID, At: tx.now, Flagged: true, Note: note}
		tx.advance(r, who.author(group), audit.Entry{Event: audit.ReviewFlagged, Note: note})
		tx.alarm(r, outbox.Glass)
		tx.tellRequester(r, outbox.Glass)
		return nil
	})
}

// OverdueReviews counts the uses of break glass whose review is late.
func (g *Gate) OverdueReviews(ctx context.Context) (int, error) {
	return fetch(ctx, g, func(tx *readTx) (int, error) {
		return len(slices.DeleteFunc(tx.live(), func(r *request.Request) bool { return !r.Glass.Overdue(tx.now) })), nil
	})
}
