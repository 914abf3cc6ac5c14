package gate

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Freeze stops every new run. Reverts, and the ways of recovering, go on.
type Freeze struct {
	By    UserID    `json:"by"`
	Since time.Time `json:"since"`
}

func (tx *readTx) frozen(name config.OperationName) bool {
	return tx.site().Freeze != nil && policy.Freezable(name)
}

// Freeze lets an admin stop every new run. Stopping things needs no code.
func (g *Gate) Freeze(ctx context.Context, actor Actor, typedNote string) error {
	return g.act(ctx, actor, attempt{verb: "freeze", stop: true}, func(tx *writeTx, who *member) error {
		if err := who.require(config.Admins, "freeze Countersign"); err != nil {
			return cmp.Or(tx.mayDecide(), err) // a newer configuration may list them
		}
		return tx.freeze(who.author(config.Admins), typedNote)
	})
}

func (tx *writeTx) freeze(by author, typedNote string) error {
	if tx.site().Freeze != nil {
		return refuse(Conflict, "Countersign is frozen already.")
	}
	tx.site().Freeze = &Freeze{UserID(by.id), tx.now}
	tx.saveSite()
	tx.announce(by, audit.Entry{Event: audit.Frozen, Note: tx.note(typedNote)})
	tx.freezeChanged()
	return nil
}

func (tx *writeTx) freezeChanged() {
	open := tx.open(everyone)
	tx.recheckHolds(open...)
	tx.redrawMessages(open...) // a freeze takes away Break glass
}

func prepareUnfreeze(tx *writeTx, _ *member, t *request.Terms) error {
	if tx.site().Freeze != nil {
		t.Params[policy.SinceParam] = tx.site().Freeze.Since.Format(time.RFC3339Nano)
	}
	return nil
}

func planUnfreeze(tx *writeTx, t request.Terms) (effect, error) {
	if tx.site().Freeze == nil {
		return nil, refuse(Conflict, "Countersign is not frozen.")
	}
	if since, bound := t.Params[policy.SinceParam]; bound && since != tx.site().Freeze.Since.Format(time.RFC3339Nano) {
		return nil, refuse(Conflict, "That freeze has ended, and this is a later one.")
	}
	return func(by author, e audit.Entry) {
		tx.site().Freeze = nil
		tx.saveSite()
		e.Event = audit.Unfrozen
		tx.announce(by, e)
		tx.freezeChanged()
	}, nil
}
