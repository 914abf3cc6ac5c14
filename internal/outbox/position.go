package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Position locates a message that follows a request: its card, or the call to
// one approver. The zero value means that there is none.
type Position struct {
	Request request.ID
	To      config.UserID // empty for the card
	Channel config.ChannelID
	TS      string // Slack's id of the message
	Stage   Stage  // what a call shows
}

// A Stage is as much of a request's state as a call shows. There are few, since
// each change costs an update for every approver.
type Stage string

// The stages.
const (
	Wanted   Stage = "wanted"
	Approved Stage = "approved" // by this approver
	Vetoable Stage = "vetoable"
	Closed   Stage = "closed"
)

// StageOf returns what the call to an approver should show.
func StageOf(r *request.Request, to config.UserID, now time.Time) Stage {
	switch {
	case r.ApprovedBy(to):
		return Approved
	case r.State == request.Pending:
		return Wanted
	case r.State == request.Scheduled && (r.Unseen > 0 || r.RunAt.After(now)):
		return Vetoable
	}
	return Closed
}

// RedrawCalls queues those of a request's calls to approvers that are out of date.
func RedrawCalls(tx Tx, r *request.Request, now time.Time) error {
	positions, err := tx.Positions(r.ID)
	for _, p := range positions {
		err = errors.Join(err, follow(tx, p, r, now))
	}
	return err
}

// follow has a call redrawn if it is out of date, and forgets it once it is final.
func follow(tx Tx, p Position, r *request.Request, now time.Time) error {
	switch {
	case p.To == "":
	case p.Stage != StageOf(r, p.To, now):
		return Queue(tx, Message{Kind: Redraw, Request: r.ID, To: p.To}, r, now)
	case !r.State.Open():
		return tx.RemovePosition(r.ID, p.To)
	}
	return nil
}

// Position returns where a request's message to somebody is, or for nobody its card.
func (o *Outbox) Position(ctx context.Context, id request.ID, to config.UserID) (p Position, err error) {
	err = o.Read(ctx, func(db Reader) error {
		p, err = db.Position(id, to)
		return err
	})
	return p, err
}

// CardIsComing reports whether a card is not posted yet, and nothing is known to keep it from its channel.
func (o *Outbox) CardIsComing(ctx context.Context, id request.ID, channel config.ChannelID) (coming bool, err error) {
	err = o.Read(ctx, func(db Reader) error {
		card, cardErr := db.Position(id, "")
		problems, err := db.Problems()
		coming = card.TS == "" && !slices.ContainsFunc(problems, Problem{Channel: channel}.Covers)
		return errors.Join(cardErr, err)
	})
	return coming, err
}

// Place stores where an item's message is, or with the zero Position that it is
// gone. The item stays queued, and is due at once.
func (o *Outbox) Place(ctx context.Context, item Item, p Position) error {
	item.Failures = 0
	return o.Write(ctx, func(tx Tx) error {
		err := tx.RemovePosition(item.Request, item.To)
		if p != (Position{}) {
			err = errors.Join(err, tx.SavePosition(p))
		}
		return errors.Join(err, tx.AddMessage(item.ID, item.Message, o.Now()), tx.DeferMessage(item, atOnce))
	})
}

// Shown is Sent for a call. The request may have moved on while it was drawn.
func (o *Outbox) Shown(ctx context.Context, item Item, p Position) error {
	return o.Write(ctx, func(tx Tx) error {
		r, err := tx.Request(p.Request)
		if r == nil {
			return err
		}
		return errors.Join(tx.SavePosition(p), follow(tx, p, r, o.Now()), o.finish(tx, item))
	})
}
