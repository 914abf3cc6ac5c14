package bot

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// send draws and sends a message, or replaces one that is for a whole group.
func (b *Bot) send(ctx context.Context, item outbox.Item, r *request.Request, output gate.Output) error {
	switch item.Kind {
	case outbox.Approvers:
		return b.fanOut(ctx, item, r)
	case outbox.Reviewers:
		return b.gate.FanOut(ctx, item)
	case outbox.Card:
		return b.drawCard(priority.With(ctx, item.Priority), item, r)
	case outbox.Call:
		return b.call(priority.With(ctx, item.Priority), item, r)
	case outbox.Redraw:
		return b.redrawCall(priority.With(ctx, item.Priority), item, r)
	case outbox.Glass, outbox.Outcome, outbox.Revert, outbox.Event, outbox.Checkpoint, outbox.Report, outbox.Probe:
		if m, worthSending := b.compose(item.Message, r, output); worthSending {
			if _, err := b.tell(priority.With(ctx, item.Priority), item, r, m); err != nil {
				return err
			}
		}
		return b.outbox.Sent(ctx, item)
	}
	return fmt.Errorf("this version does not know the kind %q", item.Kind) // it stays queued, for a server that does
}

// tell posts to the item's person, or with none to its channel. It drops a direct
// message to anybody but a full member, and then returns the zero Position.
func (b *Bot) tell(ctx context.Context, item outbox.Item, r *request.Request, m message) (outbox.Position, error) {
	to := string(item.To)
	if to == "" {
		to = string(item.Channel(b.policy, r))
	} else if member, err := b.gate.Directory().MayBeTold(ctx, item.To, item.Priority); !member {
		return outbox.Position{}, err
	}
	where, err := b.post(ctx, to, m)
	where.Request, where.To = item.Request, item.To
	return where, err
}

func (b *Bot) post(ctx context.Context, to string, m message) (outbox.Position, error) {
	channel, ts, err := b.slack.api().PostMessageContext(context.WithValue(ctx, postingTo{}, to), to, m.options()...)
	if err == nil && ts == "" {
		err = errors.New("the answer names no message")
	}
	return outbox.Position{Channel: config.ChannelID(channel), TS: ts}, err
}

// messageGone are the errors of an update whose message can no longer be changed.
var messageGone = []string{"message_not_found", "cant_update_message", "edit_window_closed", "is_inactive"}

func (b *Bot) drawCard(ctx context.Context, item outbox.Item, r *request.Request) error {
	where, err := b.outbox.Position(ctx, r.ID, "")
	if err != nil {
		return err
	}
	if where.TS == "" {
		if where, err = b.tell(ctx, item, r, placeholderCard(r)); err != nil {
			return err
		}
		return b.outbox.Place(ctx, item, where)
	}
	err = b.update(ctx, where, b.card(r, inChannel))
	if slackerr.Is(err, badContent...) {
		err = b.update(ctx, where, b.briefCard(r, inChannel))
	}
	leftBehind := where.Channel != item.Channel(b.policy, r) && slackerr.Is(err, closedChannel...)
	switch {
	case leftBehind || (slackerr.Is(err, messageGone...) && item.Failures > 0): // twice, so that it is no passing fault
		return b.outbox.Place(ctx, item, outbox.Position{}) // to be posted anew
	case err == nil:
		if err = b.gate.CardShown(ctx, r); err == nil {
			return b.outbox.Sent(ctx, item)
		}
	}
	return err
}

func (b *Bot) update(ctx context.Context, where outbox.Position, m message) error {
	_, _, _, err := b.slack.api().UpdateMessageContext(ctx, string(where.Channel), where.TS, m.options()...)
	return err
}
