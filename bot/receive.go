package bot

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/metrics"
)

// ackBudget is how much of Slack's three seconds the gate gets.
const ackBudget = 2500 * time.Millisecond

// busyReply is encoded once. In a flood, encoding it for each connection would double that goroutine's stack.
var busyReply = ephemeral(message{refusalBlock(errBusy)})

// roomFor takes a place for the event, and returns the semaphore to release it to, or nil if there is no room.
func (b *Bot) roomFor(e *event) *semaphore.Weighted {
	switch {
	case b.inFlight.TryAcquire(1):
		return b.inFlight
	case e.stops() && b.stops.TryAcquire(1):
		return b.stops
	}
	return nil
}

// receive handles an event: the gate commits, then Slack is acknowledged,
// and only then is Slack's API called. It returns false, and does not
// acknowledge, if it is too busy and has no way to say so.
func (b *Bot) receive(e *event, ack func(payload json.RawMessage)) (taken bool) {
	start := time.Now()
	room := b.roomFor(e)
	if room == nil {
		b.metrics.Failures.WithLabelValues(metrics.Busy).Inc()
		switch e.kind {
		case command:
			ack(busyReply)
		case submission, suggestion:
			payload, _ := b.present(e, b.problem(e, errBusy))
			ack(payload)
		case click, closing, homeOpened, ignored:
			return false
		}
		return true
	}
	payload, followUp := b.answer(e)
	ack(payload)
	b.metrics.Acks.WithLabelValues(string(e.kind)).Observe(time.Since(start).Seconds())
	if followUp == nil {
		room.Release(1)
		return true
	}
	go func() {
		defer room.Release(1)
		ctx, cancel := context.WithTimeout(context.Background(), 2*callTimeout)
		defer cancel()
		if err := b.recovering(func() error { return followUp(ctx) }); err != nil {
			b.log.Warn("cannot show a reply in Slack", "user", e.user, "error", withoutURL(err))
		}
	}()
	return true
}

func (b *Bot) answer(e *event) (payload json.RawMessage, then followUp) {
	ctx, cancel := context.WithTimeout(context.Background(), ackBudget)
	defer cancel()
	action, _, _ := strings.Cut(string(e.action), ":") // a suffix keeps ids apart within a block
	err := b.recovering(func() (err error) {
		var r reply
		if handle := handlers[e.kind][actionID(action)]; handle != nil {
			r, err = handle(b, ctx, e)
		}
		if err == nil {
			payload, then = b.present(e, r)
		}
		return err
	})
	if b.log.Enabled(ctx, slog.LevelDebug) {
		b.log.Debug("event", "kind", e.kind, "action", action, "user", e.user, "refused", gate.KindOf(err))
	}
	if err != nil {
		return b.present(e, b.problem(e, err))
	}
	return payload, then
}
