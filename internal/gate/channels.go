package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

func (tx *readTx) channelInUse(channel config.ChannelID) bool {
	return channel == tx.policy.Slack.Channel || channel == tx.policy.Slack.Notices ||
		slices.ContainsFunc(tx.policy.Operations, func(op config.Operation) bool { return op.Channel == channel }) ||
		slices.ContainsFunc(tx.live(), func(r *request.Request) bool { return r.Channel == channel })
}

func (tx *readTx) problems() []outbox.Problem {
	problems, err := tx.db.Problems()
	tx.fail(err)
	return slices.DeleteFunc(problems, func(p outbox.Problem) bool { return p.Over(tx.now) })
}

// Refused tells the admins of a problem that is new. It reports whether the item
// is worth keeping: a card waits for its channel to be repaired, and so does the probe.
func (g *Gate) Refused(ctx context.Context, item outbox.Item, p outbox.Problem) (keep bool, err error) {
	known := func(tx *readTx) bool { return slices.ContainsFunc(tx.problems(), p.Covers) }
	var news bool
	err = g.read(ctx, func(tx *readTx) error {
		matters := p.Channel == "" || tx.channelInUse(p.Channel)
		keep = matters && p.Channel != "" && (item.Kind == outbox.Card || item.Kind == outbox.Probe)
		news = matters && !known(tx)
		return nil
	})
	if err != nil || !news {
		return keep, err
	}
	return keep, g.writeAnyway(ctx, func(tx *writeTx) error {
		if known(tx.readTx) {
			return nil
		}
		p.Since = tx.now
		for _, admin := range tx.policy.Groups[config.Admins].Users {
			tx.queue(outbox.Message{Kind: outbox.Report, To: admin, Problem: &p})
		}
		if p.Channel != "" {
			tx.queue(outbox.Message{Kind: outbox.Probe, Problem: &p})
		}
		return tx.db.SaveProblems(append(tx.problems(), p))
	})
}
