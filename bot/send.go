package bot

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// send draws and sends a message, or replaces one that stands for others.
func (b *Bot) send(ctx context.Context, item outbox.Item, s gate.Subject) error {
	paced := priority.With(ctx, item.Priority)
	switch item.Kind {
	case outbox.Approvers:
		return b.fanOut(ctx, item, s.View)
	case outbox.Reviewers:
		return b.gate.FanOut(ctx, item)
	case outbox.Card:
		return b.drawCard(paced, item, s.View)
	case outbox.Redraw:
		return b.redraw(paced, item)
	case outbox.Call:
		// One that has had to wait may have nothing left to ask for.
		if s.Doubt == nil && s.Status.Part != request.Wanted && (item.Reminder || !s.Status.Awaits() || s.Glass != nil) {
			return b.outbox.Sent(ctx, item)
		}
	case outbox.Glass, outbox.Outcome, outbox.Revert, outbox.Event, outbox.Checkpoint, outbox.Report, outbox.Probe:
	}
	m, err := (&drafter{Bot: b}).draw(paced, s)
	if err != nil {
		return err
	}
	if s.Where, err = b.tell(paced, item, s.View, m); err != nil {
		return err
	}
	if s.Where.TS == "" || s.Request == nil || item.Kind == outbox.Event { // an event stays true as it is
		return b.outbox.Sent(ctx, item)
	}
	return b.gate.Posted(ctx, item, s)
}

// tell posts to the item's person, or with none to its channel. It drops a direct
// message to anybody but a full member, and then returns the zero Position.
func (b *Bot) tell(ctx context.Context, item outbox.Item, v gate.View, m message) (outbox.Position, error) {
	to := string(item.To)
	if to == "" {
		to = string(item.Channel(b.policy, v.Request))
	} else if member, err := b.gate.Directory().MayBeTold(ctx, item.To, item.Priority); !member {
		return outbox.Position{}, err
	}
	where, err := b.post(ctx, to, m)
	where.Message, where.Shows = item.Message, request.DigestOf(m)
	return where, err
}

func (b *Bot) post(ctx context.Context, to string, m message) (outbox.Position, error) {
	channel, ts, err := b.slack.api().PostMessageContext(context.WithValue(ctx, postingTo{}, to), to, m.options()...)
	if err == nil && ts == "" {
		err = errors.New("the answer names no message")
	}
	return outbox.Position{In: config.ChannelID(channel), TS: ts}, err
}

// messageGone are the errors of an update whose message can no longer be changed.
var messageGone = []string{"message_not_found", "cant_update_message", "edit_window_closed", "is_inactive"}

func (b *Bot) drawCard(ctx context.Context, item outbox.Item, v gate.View) error {
	where, err := b.outbox.Card(ctx, v.ID)
	if err != nil {
		return err
	}
	if where.TS == "" {
		if where, err = b.tell(ctx, item, v, placeholderCard(v)); err != nil {
			return err
		}
		if item, err = b.outbox.PlaceCard(ctx, item, where); err != nil {
			return err
		}
	}
	err = b.update(ctx, where, b.card(v))
	if slackerr.Is(err, badContent...) {
		err = b.update(ctx, where, briefCard(v))
	}
	leftBehind := where.In != item.Channel(b.policy, v.Request) && slackerr.Is(err, closedChannel...)
	switch {
	case leftBehind || (slackerr.Is(err, messageGone...) && item.Failures > 0): // twice, so that it is no passing fault
		return b.outbox.ForgetCard(ctx, item)
	case err == nil:
		if err = b.gate.CardShown(ctx, v.Request); err == nil {
			return b.outbox.Sent(ctx, item)
		}
	}
	return err
}

func (b *Bot) update(ctx context.Context, where outbox.Position, m message) error {
	_, _, _, err := b.slack.api().UpdateMessageContext(ctx, string(where.In), where.TS, m.options()...)
	return err
}
