// Package bot is Countersign's face in Slack: both transports, the commands,
// modals, cards and Home tab, and the sender of the messages in the outbox.
//
// It holds no rule. It turns an event from Slack into a call on the gate, and
// the gate's answer into blocks. Only commands, clicks and submissions reach
// the gate; the bot reads no messages.
//
// What is exported here is for the countersign command to wire together.
package bot

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/secret"
)

// maxInFlight bounds the events being handled or followed up, and with
// them the memory. The next one is told that the bot is busy.
const maxInFlight = 128

// A Bot serves one workspace.
type Bot struct {
	slack    *Workspace
	gate     *gate.Gate
	outbox   *outbox.Outbox
	policy   *policy.Policy
	now      func() time.Time
	log      *slog.Logger
	metrics  *metrics.Metrics
	inFlight *semaphore.Weighted
	stops    *semaphore.Weighted // once inFlight is full, for events that stop things

	transportSecret secret.Value[string] // see [New]

	sockets       atomic.Int32 // that are open
	badSignatures throttle
}

// New returns a bot. The transport's secret is the app-level token in Socket
// Mode, and the signing secret over HTTP.
func New(w *Workspace, g *gate.Gate, transport secret.Value[string], m *metrics.Metrics) *Bot {
	w.transport.metrics.Store(m)
	return &Bot{
		slack: w, gate: g, outbox: g.Outbox(), policy: g.Policy(), now: g.Now, log: w.log, metrics: m,
		transportSecret: transport, inFlight: semaphore.NewWeighted(maxInFlight), stops: semaphore.NewWeighted(maxInFlight),
	}
}

// Listen takes events over Socket Mode, if that is configured, until ctx
// ends and those under way are done. It has then left its socket, and may be
// called again. It fails if Slack rejects a token at start-up, and outlasts any
// other trouble.
func (b *Bot) Listen(ctx context.Context) error {
	defer b.drain()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return b.watchBotToken(ctx) })
	if b.policy.Slack.Mode == config.SocketMode {
		tasks.Go(func() error { return b.listenOnSocket(ctx) })
	}
	return tasks.Wait()
}

// drain waits for the events under way, for as long as one may take. It polls
// b.stops, because waiting in Acquire would turn away every new stop meanwhile.
func (b *Bot) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), ackBudget)
	defer cancel()
	if b.inFlight.Acquire(ctx, maxInFlight) == nil {
		b.inFlight.Release(maxInFlight)
	}
	for ; ctx.Err() == nil; retry.Sleep(ctx, tick) {
		if b.stops.TryAcquire(maxInFlight) {
			b.stops.Release(maxInFlight)
			return
		}
	}
}

// Ready reports whether Slack can reach the bot, as far as the bot can tell.
func (b *Bot) Ready() error {
	if b.policy.Slack.Mode == config.SocketMode && b.sockets.Load() == 0 {
		return errors.New("not connected to Slack")
	}
	return nil
}
