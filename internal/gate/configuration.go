package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// WouldSupersede reports whether AdoptConfig would make other servers step aside.
func (g *Gate) WouldSupersede(ctx context.Context) (bool, error) {
	return fetch(ctx, g, func(tx *readTx) (bool, error) {
		return tx.site().Config != "" && tx.site().Config != request.DigestOf(tx.policy.Shared()), nil
	})
}

// AdoptConfig makes this gate's configuration the database's, revokes weak devices, and voids
// the open requests whose operation has changed. A server calls it before it serves.
func (g *Gate) AdoptConfig(ctx context.Context) error {
	shared := g.policy.Shared()
	now := request.DigestOf(shared)
	g.adopted.Store(&now)
	// A commit that failed may have been saved, and have superseded every server.
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	return databaseBackoff.Do(ctx, func() (again bool, err error) {
		err = g.writeAnyway(ctx, func(tx *writeTx) error {
			if last := tx.site().Config; last != now {
				tx.site().Config, tx.site().Sources = now, nil // a look-up's place in the file may now be another's
				tx.saveSite()
				tx.recordConfig(shared, last == "")
				tx.redrawMessages(tx.live()...)
			}
			tx.revokeWeakDevices()
			for _, r := range tx.open(everyone) {
				if tx.policy.Redefined(r) {
					tx.voidRedefined(r)
				} else if slices.ContainsFunc(tx.policy.OwnLookUps(r), r.Answers.Lack) {
					tx.lookUpSoon(r)
				}
			}
			return nil
		})
		return transient(err), err
	})
}

// recordConfig logs a new configuration, and announces how it differs from the
// last, which is kept encrypted since a webhook's address may hold a secret.
func (tx *writeTx) recordConfig(shared *config.Config, first bool) {
	const place = "configuration"
	entry := audit.Entry{Event: audit.ConfigChanged, Detail: "configuration " + string(tx.site().Config), Params: tx.policy.Describe()}
	stored, err := tx.db.Configuration()
	tx.fail(err)
	var public []string
	if last := decrypt[config.Config](tx.keys, place, stored); last != nil {
		for _, change := range configdiff.Compare(last, shared) {
			entry.Changes = append(entry.Changes, change.String())
			if isPrivate(change, last) || isPrivate(change, shared) {
				change.Words = "changed"
			}
			public = append(public, change.String())
		}
	} else if !first {
		public = []string{"It cannot be compared with the last, which is from before a rekey or an upgrade."}
	}
	tx.fail(tx.db.SaveConfiguration(encrypt(tx.keys, place, shared)))
	if announced := tx.record(server, entry); len(public) > 0 {
		announced.Changes, announced.Params = public, nil
		tx.queue(outbox.Message{Kind: outbox.Event, Entry: announced})
	}
}

// isPrivate reports whether a change could show values of an operation that has its own channel.
func isPrivate(change configdiff.Change, cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Operations, func(op config.Operation) bool {
		return op.Channel != "" && strings.HasPrefix(change.Setting+".", "operations."+string(op.Name)+".")
	})
}
