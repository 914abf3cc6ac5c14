package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// TrySamples posts, updates and removes one sample message of each kind, and returns
// what went wrong. In the main channel it updates each through all of its forms. If ctx
// ends it stops early, and still removes what it has posted. It uses no database.
func (w *Workspace) TrySamples(ctx context.Context, channel config.ChannelID) (faults []error) {
	self, err := w.identity(ctx)
	if err != nil {
		return []error{fmt.Errorf("cannot sign in to Slack: %w", err)}
	}
	cfg, err := sampleConfig()
	if err != nil {
		return []error{err}
	}
	t := &trial{bot: &Bot{slack: w, policy: policy.New(cfg), now: func() time.Time { return sampleNow }}, channel: channel, everyForm: channel == w.cfg.Slack.Channel}
	var kinds []outbox.Kind
	forms := map[outbox.Kind][]drawing{}
	for _, d := range slices.Concat(t.bot.sampleCards(), t.bot.sampleMessages()) {
		if forms[d.kind] == nil {
			kinds = append(kinds, d.kind)
		}
		d.message = disarm(d.message, self.UserID, channel)
		forms[d.kind] = append(forms[d.kind], d)
	}
	for _, kind := range kinds {
		if t.stopped || ctx.Err() != nil {
			break
		}
		t.try(ctx, forms[kind])
	}
	return t.faults
}

// disarm marks a sample, makes it mention only the bot and its channel, and unwires its
// buttons: some, such as the one that suspends whoever presses it, need no request to act.
func disarm(m message, botUser string, channel config.ChannelID) message {
	for _, block := range m {
		switch block := block.(type) {
		case *slack.RichTextBlock:
			for _, s := range flatten(block.Elements) {
				switch s := s.(type) {
				case *slack.RichTextSectionUserElement:
					s.UserID = botUser
				case *slack.RichTextSectionChannelElement:
					s.ChannelID = string(channel)
				}
			}
		case *slack.ActionBlock:
			for i, element := range block.Elements.ElementSet {
				element.(*slack.ButtonBlockElement).ActionID = string(justASample) + ":" + strconv.Itoa(i)
			}
		}
	}
	mark := rich(line(bold("Sample"), text(" from "), code("countersign doctor --live"), text(". None of this happened, and its buttons do nothing.")))
	return append(message{mark}, m...)
}

// A trial has at most one sample in its channel at a time.
type trial struct {
	bot       *Bot
	channel   config.ChannelID
	everyForm bool
	faults    []error
	stopped   bool // by a fault that the next sample would meet too
}

func (t *trial) try(ctx context.Context, forms []drawing) {
	var where outbox.Position
	err := paced(ctx, func(ctx context.Context) (err error) {
		where, err = t.bot.post(ctx, string(t.channel), forms[0].message)
		return err
	})
	if err != nil {
		t.note("post", forms[0], err)
		if inDoubt(err) {
			t.faults = append(t.faults, fmt.Errorf("that sample may have been posted all the same, so delete it by hand if you see it: %w", err))
		}
		return
	}
	defer t.remove(context.WithoutCancel(ctx), where)
	if !t.everyForm {
		forms = forms[len(forms)-1:]
	}
	for _, d := range forms {
		if t.stopped || ctx.Err() != nil {
			return
		}
		t.note("update to", d, paced(ctx, func(ctx context.Context) error { return t.bot.update(ctx, where, d.message) }))
	}
}

func (t *trial) note(verb string, d drawing, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		t.faults = append(t.faults, fmt.Errorf("cannot %s the sample %q (%s): %w", verb, d.name, d.kind, err))
		t.stopped = !slackerr.Is(err, badContent...)
	}
}

func (t *trial) remove(ctx context.Context, where outbox.Position) {
	const mostTries = 4
	tries := 0
	err := retry.Backoff{First: tick, Max: time.Second}.Do(ctx, func() (again bool, err error) {
		err = paced(ctx, func(ctx context.Context) error {
			_, _, err := t.bot.slack.api().DeleteMessageContext(ctx, string(where.In), where.TS)
			return err
		})
		tries++
		return inDoubt(err) && tries < mostTries, err
	})
	if err != nil && !slackerr.Is(err, "message_not_found") {
		t.faults = append(t.faults, fmt.Errorf("cannot remove the sample %s, so delete it by hand: %w", where.TS, err))
		t.stopped = true
	}
}

// paced makes a call at the lowest priority, since a server may need the same quotas. Only
// the wait for a turn ends with ctx: a post that is cut off could never be removed.
func paced(ctx context.Context, call func(context.Context) error) error {
	return slackerr.WaitOut(ctx, time.Minute, func() error {
		return call(priority.With(context.WithoutCancel(ctx), priority.Refresh))
	})
}

// inDoubt reports whether a call that failed may have taken effect.
func inDoubt(err error) bool {
	_, refused := errors.AsType[slack.SlackErrorResponse](err)
	_, limited := slackerr.RetryAfter(err)
	return slackerr.Is(err, slackerr.Outage...) || (err != nil && !refused && !limited && !errors.Is(err, context.Canceled))
}
