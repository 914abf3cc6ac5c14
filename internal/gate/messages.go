package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// announce records an event, and tells the channel and the event's subject. The
// admins hear too when somebody is stopped, since it may take one of them to put that right.
func (tx *writeTx) announce(by author, e audit.Entry) {
	entry, told := tx.record(by, e), []UserID{"", e.Person}
	if e.Event == audit.Suspended || e.Event == audit.Locked || (e.Event == audit.Revoked && by.id == audit.Server) {
		told = append(told, slices.DeleteFunc(slices.Clone(tx.policy.Groups[config.Admins].Users), func(id UserID) bool { return audit.Actor(id) == by.id || id == e.Person })...)
	}
	for _, to := range told {
		tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry, To: to})
	}
}

// redraw saves a request and brings its messages up to date. It has no card before
// the requester's code, so that a chat account alone puts nothing before approvers.
// Built-in operations that need no approver are announced instead.
func (tx *writeTx) redraw(r *request.Request) {
	tx.saveRequest(r)
	if r.Verified() && (r.Quorum.Total() > 0 || !policy.IsBuiltin(r.Operation)) {
		tx.queue(outbox.Message{Kind: outbox.Card, Request: r.ID})
		tx.redrawMessages(r)
	}
}

// redrawMessages has the requests' messages, other than their cards, compared with their status.
func (tx *writeTx) redrawMessages(requests ...*request.Request) {
	for _, r := range requests {
		tx.queue(outbox.Message{Kind: outbox.Redraw, Request: r.ID})
	}
}

// forgetMessages leaves a request's messages as they are. Any later card is a new one.
func (tx *writeTx) forgetMessages(r *request.Request) {
	others, err := tx.db.Positions(r.ID)
	tx.fail(errors.Join(err, tx.db.RemoveCard(r.ID)))
	for _, p := range others {
		tx.fail(tx.db.RemovePosition(p))
	}
}

func (tx *writeTx) tellRequester(r *request.Request, kind outbox.Kind) {
	people := []UserID{r.Requester}
	if r.Origin == request.Pipeline {
		people = r.Holders
	}
	for _, to := range people {
		tx.queue(outbox.Message{Kind: kind, Request: r.ID, To: to})
	}
}

func (tx *writeTx) tellAdmins(entry *audit.Entry) {
	for _, admin := range tx.policy.Groups[config.Admins].Users {
		tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry, To: admin})
	}
}

// alarm tells the channel and, since nobody may be watching it, each admin.
func (tx *writeTx) alarm(r *request.Request, kind outbox.Kind) {
	for _, to := range append([]UserID{""}, tx.policy.Groups[config.Admins].Users...) {
		tx.queue(outbox.Message{Kind: kind, Request: r.ID, To: to})
	}
}

// enqueue stores a message once its request is as the transaction leaves it.
func (tx *writeTx) enqueue(m outbox.Message) {
	verifies := func(e markedEntry) bool { return e.Event == audit.Verified && e.Request == string(m.Request) }
	if m.Kind == outbox.Redraw && slices.ContainsFunc(tx.events, verifies) {
		return // nothing is sent before the requester's code, so this saves a statement
	}
	r, _ := tx.request(m.Request) // nil if it is about none
	tx.fail(outbox.Queue(tx.db, m, r, tx.now))
}

// Outbox returns the queue of the gate's messages.
func (g *Gate) Outbox() *outbox.Outbox {
	return &outbox.Outbox{
		Now: g.Now, Wait: g.mail.wait, Wake: g.mail.wake,
		Read: func(ctx context.Context, fn func(outbox.Reader) error) error {
			return g.read(ctx, func(tx *readTx) error { return fn(tx.db) })
		},
		Write: func(ctx context.Context, fn func(outbox.Tx) error) error {
			ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
			defer cancel()
			// These log nothing, so they spare themselves the query that looks for a loss.
			return g.update(ctx, g.witness.Load(), func(tx *writeTx) error { return cmp.Or(tx.checkSite(), fn(tx.db)) })
		},
	}
}
