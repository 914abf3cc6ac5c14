package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// announce records an event, and tells the channel and the event's subject.
func (tx *writeTx) announce(by author, e audit.Entry) {
	entry := tx.record(by, e)
	tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry})
	if e.Person != "" {
		tx.queue(outbox.Message{Kind: outbox.Event, Entry: entry, To: e.Person})
	}
}

// redraw saves a request and brings its card up to date. It has none before the
// requester's code, so that a chat account alone puts nothing before approvers.
// Built-in operations that need no approver are announced instead.
func (tx *writeTx) redraw(r *request.Request) {
	tx.saveRequest(r)
	if r.Verified() && (r.Quorum.Total() > 0 || !policy.IsBuiltin(r.Operation)) {
		tx.queue(outbox.Message{Kind: outbox.Card, Request: r.ID})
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

// enqueue stores a message once its request is as the transaction leaves it.
func (tx *writeTx) enqueue(m outbox.Message) {
	r, _ := tx.request(m.Request) // nil if it is about none
	tx.fail(outbox.Queue(tx.db, m, r, tx.now))
	justVerified := func(e audit.Entry) bool { return e.Event == audit.Verified && e.Request == string(m.Request) }
	if m.Kind == outbox.Card && !slices.ContainsFunc(tx.events, justVerified) { // before that, nobody is called
		tx.fail(outbox.RedrawCalls(tx.db, r, tx.now))
	}
}

// Outbox returns the queue of the gate's messages.
func (g *Gate) Outbox() *outbox.Outbox {
	return &outbox.Outbox{
		Now: g.Now, Wait: g.mail.wait, Wake: g.mail.wake,
		Read: func(ctx context.Context, fn func(outbox.Reader) error) error {
			return g.read(ctx, func(tx *readTx) error { return fn(tx.db) })
		},
		Write: func(ctx context.Context, fn func(outbox.Tx) error) error {
			return g.writeAnyway(ctx, func(tx *writeTx) error { return fn(tx.db) })
		},
	}
}

// Subject returns the request that a message is about, and its output if the
// message goes to the one person who may see that.
func (g *Gate) Subject(ctx context.Context, m outbox.Message) (r *request.Request, output Output, err error) {
	err = g.read(ctx, func(tx *readTx) error {
		if r, err = tx.request(m.Request); err == nil && m.Kind == outbox.Outcome {
			output, err = tx.outputFor(m.To, r)
		}
		return err
	})
	return r, output, err
}

// FanOut replaces a message to the approvers, or to the reviewers, with one to each
// of them who could help now. The bot leaves out guests and outsiders as it sends.
func (g *Gate) FanOut(ctx context.Context, item outbox.Item) error {
	seen, err := g.load(ctx, item.Request)
	if err != nil {
		return err
	}
	kind, quorum := outbox.Call, seen.Quorum
	if item.Kind == outbox.Reviewers && seen.Glass != nil {
		kind, quorum = outbox.Glass, config.Quorum{{Group: g.policy.Reviewers(seen)}}
	}
	members := g.directory.Roster(ctx, directory.ToNotify, request.GroupsOf(quorum)...)
	if err := members.Err(); err != nil {
		return err
	}
	return g.writeRequest(ctx, item.Request, func(tx *writeTx, r *request.Request) error {
		if removed, err := tx.db.RemoveMessage(item); !removed {
			return err
		}
		for _, a := range members.Candidates(quorum) {
			p := tx.person(a.ID)
			wanted := r.Glass.AwaitsReview() && !r.Barred(a.ID)
			if kind == outbox.Call {
				wanted = len(p.Devices) > 0 && tx.stillOpen(r) == nil && r.RefusesCode(a) == ""
			}
			if wanted && !r.AskedBy(a.ID) && !p.Suspended {
				tx.queue(outbox.Message{Kind: kind, To: a.ID, Request: r.ID, Reminder: item.Reminder})
			}
		}
		return nil
	})
}
