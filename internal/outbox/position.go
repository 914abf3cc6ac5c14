package outbox

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Position locates a message that shows a request's status, so that it can be
// redrawn. The zero value means that there is none.
type Position struct {
	Message // what was queued for it
	In      config.ChannelID
	TS      string         // Slack's id of the message
	Shows   request.Digest // of what it was last drawn with; empty if that is in doubt
}

// Card returns where a request's card is.
func (o *Outbox) Card(ctx context.Context, id request.ID) (p Position, err error) {
	err = o.Read(ctx, func(db Reader) error {
		p, err = db.Card(id)
		return err
	})
	return p, err
}

// CardIsComing reports whether a card is not posted yet, and nothing is known to keep it from its channel.
func (o *Outbox) CardIsComing(ctx context.Context, id request.ID, channel config.ChannelID) (coming bool, err error) {
	err = o.Read(ctx, func(db Reader) error {
		card, cardErr := db.Card(id)
		problems, err := db.Problems()
		coming = card.TS == "" && !slices.ContainsFunc(problems, Problem{Channel: channel}.Covers)
		return errors.Join(cardErr, err)
	})
	return coming, err
}

// PlaceCard stores where a request's card has been posted, and returns the item, which is still leased.
// It queues the item again, in case the lease has run out and another replica has finished with it.
func (o *Outbox) PlaceCard(ctx context.Context, item Item, p Position) (Item, error) {
	item.Failures = 0
	item.Version++ // as AddMessage raises the stored one
	return item, o.Write(ctx, func(tx Tx) error {
		return errors.Join(tx.RemoveCard(item.Request), tx.SavePosition(p), tx.AddMessage(item.ID, item.Message, o.Now()))
	})
}

// ForgetCard drops a card that is gone, and makes its item due at once, to be posted anew.
func (o *Outbox) ForgetCard(ctx context.Context, item Item) error {
	item.Failures = 0
	return o.Write(ctx, func(tx Tx) error {
		return errors.Join(tx.RemoveCard(item.Request), tx.AddMessage(item.ID, item.Message, o.Now()), tx.DeferMessage(item, atOnce))
	})
}

// Remember stores what a message shows.
func (o *Outbox) Remember(ctx context.Context, p Position) error {
	return o.Write(ctx, func(tx Tx) error { return tx.SavePosition(p) })
}

// Forget drops messages that are gone, or that show how their request ended for good.
func (o *Outbox) Forget(ctx context.Context, positions ...Position) error {
	return o.Write(ctx, func(tx Tx) (err error) {
		for _, p := range positions {
			err = errors.Join(err, tx.RemovePosition(p))
		}
		return err
	})
}
