// Package outbox hands out the messages that the gate has queued, and remembers
// where those that follow a request are. Each is queued in the transaction that
// causes it, and sent at least once.
package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

const (
	// Lease is how long a leased message is kept from other replicas, and the
	// longest that any message is put off.
	Lease = 15 * time.Second
	// Horizon is the Lease, plus a little for replicas' clocks to differ. Only a wrong
	// clock can put a message off for longer, so such a message is treated as due.
	Horizon = Lease + 5*time.Second
)

// An Item is a queued message.
type Item struct {
	ID       ID
	Version  int64
	Failures int
	Message

	leaseEnds time.Time
}

// A Backlog measures the messages that wait.
type Backlog struct {
	Messages int
	Oldest   time.Duration // of the alarms, cards and outcomes; the rest may wait their turn
}

// A Reader reads the queue.
type Reader interface {
	// DueMessages returns those that are not put off to within the Horizon, by turn and then by age.
	DueMessages(level priority.Level, now time.Time, limit int) ([]Item, error)
	Backlog(now time.Time) (Backlog, error)

	Card(request.ID) (Position, error)
	// Positions returns where a request's other messages are.
	Positions(request.ID) ([]Position, error)
	// ShownTo returns the requests that have a message to the person.
	ShownTo(config.UserID) ([]request.ID, error)
	Problems() ([]Problem, error)
}

// A Tx changes the queue.
type Tx interface {
	Reader
	// AddMessage queues a message, which is due by any clock. If the id is queued
	// already, it only raises that one's version and sets its priority.
	// It leaves out a Redraw for a request that has no Positions.
	AddMessage(id ID, m Message, now time.Time) error
	// DeferMessage stores an item's count of failures, its turn and its next time.
	DeferMessage(item Item, due time.Time) error
	// RemoveMessage removes an item unless its version has risen since.
	RemoveMessage(Item) (removed bool, err error)

	SavePosition(Position) error
	RemovePosition(Position) error
	// RemoveCard removes the position of a request's card, if it has one.
	RemoveCard(request.ID) error
	SaveProblems([]Problem) error
}

// atOnce is due by any clock.
var atOnce = time.Unix(0, 0)

// Queue adds a message about r, which may be nil.
func Queue(tx Tx, m Message, r *request.Request, now time.Time) error {
	m.Priority = rank(m, r)
	return tx.AddMessage(m.NewID(), m, now)
}

// An Outbox reaches the queue through the gate's transactions.
type Outbox struct {
	Now   func() time.Time
	Read  func(context.Context, func(Reader) error) error
	Write func(context.Context, func(Tx) error) error
	Wait  func(context.Context) // until there may be new messages
	Wake  func()                // ends a Wait
}

// Take leases the due messages of one priority, if there are any. Each must be
// passed to Sent, ForgetCard or Postpone, or to the gate.
func (o *Outbox) Take(ctx context.Context, level priority.Level, limit int) (batch []Item, err error) {
	err = o.Read(ctx, func(db Reader) error {
		batch, err = db.DueMessages(level, o.Now(), 1)
		return err
	})
	if err != nil || len(batch) == 0 {
		return nil, err
	}
	err = o.Write(ctx, func(tx Tx) error {
		batch, err = tx.DueMessages(level, o.Now(), limit)
		for i := range batch {
			batch[i].leaseEnds = o.Now().Add(Lease)
			err = errors.Join(err, tx.DeferMessage(batch[i], batch[i].leaseEnds))
		}
		return err
	})
	return batch, err
}

// Sent takes a message off the queue, unless it is a drawing whose request has
// changed in the meantime.
func (o *Outbox) Sent(ctx context.Context, item Item) error {
	return o.Write(ctx, func(tx Tx) error { return o.Finish(tx, item) })
}

// Finish is Sent within a transaction.
func (o *Outbox) Finish(tx Tx, item Item) error {
	if (item.Kind == Card || item.Kind == Redraw) && o.Now().After(item.leaseEnds) {
		return tx.AddMessage(item.ID, item.Message, o.Now()) // this drawing may have covered another replica's newer one
	}
	if item.Kind == Probe {
		if err := resolve(tx, item.Problem.Channel); err != nil {
			return err
		}
	}
	if removed, err := tx.RemoveMessage(item); err != nil || removed {
		return err
	}
	item.Failures, item.Turn = 0, 0
	defer o.Wake() // it may have moved to another priority
	return tx.DeferMessage(item, atOnce)
}

// Postpone gives messages back, to be tried again after wait, or after Lease if that is sooner.
func (o *Outbox) Postpone(ctx context.Context, wait time.Duration, batch ...Item) error {
	wait = min(wait, Lease)
	defer time.AfterFunc(wait, o.Wake) // sooner than the next poll
	return o.Write(ctx, func(tx Tx) (err error) {
		due := atOnce
		if wait > 0 {
			due = o.Now().Add(wait)
		}
		for _, item := range batch {
			err = errors.Join(err, tx.DeferMessage(item, due))
		}
		return err
	})
}

// Backlog measures the messages that wait.
func (o *Outbox) Backlog(ctx context.Context) (backlog Backlog, err error) {
	err = o.Read(ctx, func(db Reader) error {
		backlog, err = db.Backlog(o.Now())
		return err
	})
	return backlog, err
}
