package bot

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

const (
	batchSize = 32
	// No call starts after sendWindow, so all have ended before the lease does.
	sendWindow = outbox.Lease - callTimeout - 3*time.Second
	// Waits are rounded up to a tick, so that few transactions give a batch back.
	tick = 100 * time.Millisecond
)

var (
	backoff = retry.Backoff{First: time.Second, Max: 30 * time.Second}

	errNotYet     = errors.New("a card is still on its way")
	notYetBackoff = retry.Backoff{First: tick, Max: 2 * time.Second}
)

// Deliver sends the messages in the outbox, until ctx ends. Each is sent
// at least once; what is unsent stays in the database.
func (b *Bot) Deliver(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { b.refreshViews(ctx) })

	// Each priority has a lane of its own, so that a slow call holds up no other.
	var lanes []chan struct{}
	for _, level := range priority.Levels {
		lane := make(chan struct{}, 1)
		defer close(lane)
		lanes = append(lanes, lane)
		tasks.Go(func() {
			for range lane {
				b.sendDue(ctx, level)
			}
		})
	}
	for ; ctx.Err() == nil; b.outbox.Wait(ctx) {
		for _, lane := range lanes {
			select {
			case lane <- struct{}{}:
			default:
			}
		}
	}
}

func (b *Bot) sendDue(ctx context.Context, level priority.Level) {
	for ctx.Err() == nil {
		batch, err := b.outbox.Take(ctx, level, batchSize)
		switch {
		case err != nil && ctx.Err() == nil:
			b.log.Error("cannot read the outbox", "error", err)
			retry.Sleep(ctx, backoff.First)
		case err != nil || len(batch) == 0:
			return
		default:
			retry.Sleep(ctx, b.sendAll(ctx, batch))
		}
	}
}

// A thread is the messages that must keep their order.
type thread struct {
	kind    outbox.Kind
	to      gate.UserID
	request request.ID
}

// sendAll starts on each item while the window is open, and gives the rest back.
// Alarms and cards go round one that must wait. The other lanes can hold thousands
// that would wait alike, so they rest for as long as it returns.
func (b *Bot) sendAll(ctx context.Context, batch []outbox.Item) (rest time.Duration) {
	window, closeWindow := context.WithTimeout(ctx, sendWindow)
	defer closeWindow()
	// A call that is cut off leaves it unknown whether the message went out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outbox.Lease-time.Second)
	defer cancel()
	waits, postponed := map[thread]time.Duration{}, map[time.Duration][]outbox.Item{}
	for _, item := range batch {
		t := thread{item.Kind, item.To, item.Request}
		if waits[t] == 0 && window.Err() == nil {
			err := b.recovering(func() error { return b.sendOrGiveUp(ctx, item) })
			if err == nil {
				continue
			}
			wait, limited := slackerr.RetryAfter(err)
			if item.Kind == outbox.Redraw {
				item.Turn++ // other requests' messages go first now
			}
			switch {
			case errors.Is(err, errTurnOver):
			case limited && item.Priority > priority.Card:
				rest, wait = min(wait, outbox.Lease), 0
				closeWindow()
			case limited:
			case errors.Is(err, errNotYet), errors.Is(err, directory.ErrPending):
				wait = notYetBackoff.Delay(item.Failures)
				item.Failures++
			default:
				wait = backoff.Delay(item.Failures)
				item.Failures++
				b.log.Warn("cannot send a message to Slack; will try again", "kind", item.Kind, "request", item.Request, "failures", item.Failures, "error", withoutURL(err))
			}
			waits[t] = (wait + tick - 1).Truncate(tick)
		}
		postponed[waits[t]] = append(postponed[waits[t]], item)
	}
	for wait, items := range postponed {
		if err := b.outbox.Postpone(ctx, wait, items...); err != nil {
			b.log.Error("cannot give messages back to the outbox; their lease will run out", "error", err)
		}
	}
	return rest
}

// The errors that no retry cures.
var (
	closedChannel = []string{
		"channel_not_found", "not_in_channel", "is_archived", "app_access_restricted", "team_access_not_granted", "ekm_access_denied",
		"restricted_action", "restricted_action_read_only_channel", "restricted_action_thread_only_channel",
	}
	closedInbox = []string{"user_not_found", "user_disabled", "cannot_dm_bot", "messages_tab_disabled"}
	badContent  = []string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text", "block_mismatch"}
)

// sendOrGiveUp returns nil once the outbox has been told what became of the item.
func (b *Bot) sendOrGiveUp(ctx context.Context, item outbox.Item) error {
	s := gate.Subject{Where: outbox.Position{Message: item.Message}}
	if item.Request != "" {
		var err error
		if s, err = b.gate.Subject(ctx, item.Message); err != nil {
			return err
		}
	}
	refusal := b.send(ctx, item, s)
	var channel config.ChannelID
	switch {
	case item.To == "" && slackerr.Is(refusal, closedChannel...):
		channel = item.Channel(b.policy, s.Request)
	case !slackerr.Is(refusal, closedChannel...) && !slackerr.Is(refusal, closedInbox...) && !slackerr.Is(refusal, badContent...):
		return refusal
	}
	answer, _ := errors.AsType[slack.SlackErrorResponse](refusal)
	keep, err := b.gate.Refused(ctx, item, outbox.Problem{Channel: channel, Code: answer.Err})
	if err != nil || keep {
		return errors.Join(err, refusal)
	}
	b.log.Error("giving up a message that Slack refuses", "kind", item.Kind, "request", item.Request, "user", item.To, "channel", channel, "error", answer.Err)
	b.metrics.Abandoned.Inc()
	return b.outbox.Sent(ctx, item)
}
