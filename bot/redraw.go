package bot

import (
	"cmp"
	"context"
	"errors"

	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// updatesInATurn keeps a request with hundreds of calls from holding up the redrawing of others.
const updatesInATurn = 10

var errTurnOver = errors.New("there is more to redraw")

// redraw updates those of a request's messages that no longer show what they would be
// drawn with now. Each update is recorded at once, so a turn that is cut short loses nothing.
func (b *Bot) redraw(ctx context.Context, item outbox.Item) error {
	subjects, err := b.gate.Subjects(ctx, item.Request)
	if err != nil {
		return err
	}
	d, updates := &drafter{Bot: b}, 0
	var final []outbox.Position
	var undrawn error
	for _, s := range subjects {
		m, err := d.draw(ctx, s)
		if err != nil { // the others are redrawn all the same
			undrawn = cmp.Or(undrawn, err)
			continue
		}
		if request.DigestOf(m) != s.Where.Shows {
			if updates++; updates > updatesInATurn {
				return errTurnOver
			}
			if err := b.replace(ctx, s.Where, m); err != nil {
				return err
			}
		}
		if s.Final() {
			final = append(final, s.Where)
		}
	}
	if len(final) > 0 {
		undrawn = errors.Join(undrawn, b.outbox.Forget(ctx, final...))
	}
	if undrawn != nil {
		return undrawn
	}
	return b.outbox.Sent(ctx, item)
}

func (b *Bot) replace(ctx context.Context, where outbox.Position, m message) error {
	if where.Shows != "" { // if the update's answer is lost, nobody knows what the message shows
		where.Shows = ""
		if err := b.outbox.Remember(ctx, where); err != nil {
			return err
		}
	}
	switch err := b.update(ctx, where, m); {
	case slackerr.Is(err, messageGone...), slackerr.Is(err, closedChannel...), slackerr.Is(err, closedInbox...):
		return b.outbox.Forget(ctx, where)
	case err != nil:
		return err
	}
	where.Shows = request.DigestOf(m)
	return b.outbox.Remember(ctx, where)
}
