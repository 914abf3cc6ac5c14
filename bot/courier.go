package bot

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

const (
	batchSize = 32
	// No call starts after sendWindow, so all have ended before the lease does.
	sendWindow = 2 * time.Second
	lease      = sendWindow + callTimeout + 3*time.Second

	longestBackoff = 30 * time.Second
)

// Deliver sends the messages that the gate owes, until ctx ends. Each is sent
// at least once; what is unsent stays in the database.
func (b *Bot) Deliver(ctx context.Context) {
	for ctx.Err() == nil {
		batch, err := b.gate.NextDeliveries(ctx, batchSize, lease)
		if err != nil {
			if ctx.Err() == nil {
				b.log.Error("cannot read the outbox", "error", err)
			}
			sleep(ctx, time.Second)
			continue
		}
		// Posts keep their order, and do not hold up the cards.
		var cards, posts []gate.Delivery
		for _, d := range batch {
			if d.Kind == gate.CardNotice {
				cards = append(cards, d)
			} else {
				posts = append(posts, d)
			}
		}
		window, cancel := context.WithTimeout(ctx, sendWindow)
		var lanes sync.WaitGroup
		lanes.Go(func() { b.sendAll(window, cards) })
		lanes.Go(func() { b.sendAll(window, posts) })
		lanes.Wait()
		cancel()
	}
}

// sendAll starts on each delivery while the window is open, and gives the rest back.
func (b *Bot) sendAll(window context.Context, batch []gate.Delivery) {
	// A call that is cut off leaves it unknown whether the message went out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(window), lease-time.Second)
	defer cancel()
	postponed := map[time.Duration][]gate.Delivery{}
	for _, d := range batch {
		var wait time.Duration
		if window.Err() == nil {
			err := b.recovering(func() error { return b.send(ctx, d) })
			if err == nil {
				continue
			}
			var limited bool
			if wait, limited = slackerr.RetryAfter(err); !limited {
				wait = min(time.Second<<min(d.Failures, 10), longestBackoff)
				d.Failures++
				b.log.Warn("cannot send a message to Slack; will try again", "kind", d.Kind, "request", d.Request, "failures", d.Failures, "error", withoutURL(err))
			}
		}
		wait = (wait + time.Second - 1).Truncate(time.Second)
		postponed[wait] = append(postponed[wait], d)
	}
	for wait, deliveries := range postponed {
		if err := b.gate.Postpone(ctx, wait, deliveries...); err != nil {
			b.log.Error("cannot give messages back to the outbox; their lease will run out", "error", err)
		}
	}
}

func (b *Bot) send(ctx context.Context, d gate.Delivery) error {
	if d.Kind == gate.ApproversNotice {
		return b.gate.FanOut(ctx, d)
	}
	var r *gate.Request
	var output gate.Output
	if d.Request != "" {
		var err error
		if r, output, err = b.gate.Subject(ctx, d.Notice); err != nil {
			return err
		}
	}
	if d.Kind == gate.CardNotice {
		return b.drawCard(ctx, d, r)
	}
	if m, worthSending := b.compose(d.Notice, r, output); worthSending {
		if err := b.tell(ctx, d.To, m); err != nil {
			return err
		}
	}
	return b.gate.Delivered(ctx, d)
}

// tell posts to a person, or with none to the channel. A direct message waits
// until Slack confirms a full member, and is dropped for anybody else.
func (b *Bot) tell(ctx context.Context, user gate.UserID, m message) error {
	if user == "" {
		_, err := b.post(ctx, string(b.cfg.Slack.Channel), m)
		return err
	}
	lookup, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if account, err := b.slack.Account(lookup, user, time.Minute); err != nil || account.Standing != gate.FullMember {
		return err
	}
	_, err := b.post(ctx, string(user), m)
	if slackerr.Is(err, "user_not_found", "channel_not_found", "cannot_dm_bot", "user_disabled", "is_archived") {
		b.log.Warn("dropping a direct message that can never be delivered", "user", user, "error", err)
		return nil
	}
	return err
}

func (b *Bot) drawCard(ctx context.Context, d gate.Delivery, r *gate.Request) error {
	if r.Card == nil {
		where, err := b.post(ctx, string(b.cfg.Slack.Channel), message{"Request " + string(r.ID) + ": " + r.Title, placeholderCard(r)})
		if err != nil {
			return err
		}
		return b.gate.PlaceCard(ctx, d, where)
	}
	summary := "Request " + string(r.ID) + ": " + r.Title + " (" + string(r.State) + ")"
	err := b.update(ctx, *r.Card, message{summary, b.card(r)})
	if slackerr.Is(err, "msg_blocks_too_long", "msg_too_long", "invalid_blocks") {
		err = b.update(ctx, *r.Card, message{summary, b.briefCard(r)})
	}
	leftBehind := r.Card.Channel != b.cfg.Slack.Channel && slackerr.Is(err, "not_in_channel", "is_archived")
	switch {
	case leftBehind || slackerr.Is(err, "message_not_found", "channel_not_found", "cant_update_message", "edit_window_closed", "is_inactive"):
		if d.Failures > 0 { // twice, so that it is no passing fault: post a new card
			return b.gate.PlaceCard(ctx, d, nil)
		}
	case err == nil:
		return b.gate.Delivered(ctx, d)
	}
	return err
}

// A message has a summary for notifications, which never holds people's text.
type message struct {
	summary string
	blocks  []slack.Block
}

func (m message) options() []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(slackutilsx.EscapeMessage(m.summary), false), slack.MsgOptionBlocks(m.blocks...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

func (b *Bot) post(ctx context.Context, to string, m message) (*gate.MessageRef, error) {
	channel, id, err := b.slack.api().PostMessageContext(ctx, to, m.options()...)
	if err == nil && id == "" {
		err = errors.New("the answer names no message")
	}
	return &gate.MessageRef{Channel: config.ChannelID(channel), ID: id}, err
}

func (b *Bot) update(ctx context.Context, where gate.MessageRef, m message) error {
	_, _, _, err := b.slack.api().UpdateMessageContext(ctx, string(where.Channel), where.ID, m.options()...)
	return err
}
