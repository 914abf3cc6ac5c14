package gatetest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// ErrInjected is the error of every [Fault].
var ErrInjected = errors.New("injected fault")

// A Store passes everything to a real store, except the updates that a test
// has planned faults for.
type Store struct {
	gate.Store
	mu   sync.Mutex
	plan []Fault
}

// A Fault stands in for one call of Update.
type Fault func(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error

// Plan says what happens to the next updates, one each, in place of any earlier plan.
func (s *Store) Plan(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan = faults
}

// Update implements [gate.Store].
func (s *Store) Update(ctx context.Context, fn func(gate.Tx) error) error {
	fault := Sound
	s.mu.Lock()
	if len(s.plan) > 0 {
		fault, s.plan = s.plan[0], s.plan[1:]
	}
	s.mu.Unlock()
	return fault(ctx, s.Store, fn)
}

// Sound is no fault at all.
func Sound(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
	return store.Update(ctx, fn)
}

// Lost fails at the commit, and saves nothing.
func Lost(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
	return store.Update(ctx, func(tx gate.Tx) error { return cmp.Or(fn(tx), ErrInjected) })
}

// Unacknowledged saves everything, and yet reports a failure.
func Unacknowledged(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
	return cmp.Or(store.Update(ctx, fn), ErrInjected)
}

// NoAudit fails each write to the audit log, and leaves the transaction usable.
func NoAudit(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
	return store.Update(ctx, func(tx gate.Tx) error { return fn(noAudit{tx}) })
}

type noAudit struct{ gate.Tx }

func (noAudit) AddRecord(audit.Record) error { return ErrInjected }

// NoOutbox fails each write of a message, and leaves the transaction usable.
func NoOutbox(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
	return store.Update(ctx, func(tx gate.Tx) error { return fn(noOutbox{tx}) })
}

type noOutbox struct{ gate.Tx }

func (noOutbox) AddMessage(outbox.ID, outbox.Message, time.Time) error { return ErrInjected }

// After lets something else happen just before the update gets its turn.
func After(meanwhile func()) Fault {
	return func(ctx context.Context, store gate.Store, fn func(gate.Tx) error) error {
		meanwhile()
		return store.Update(context.WithoutCancel(ctx), fn) // however long that took
	}
}

// Queued returns every message in the outbox, due or not, in the order of sending.
func Queued(db outbox.Reader) (queued []outbox.Item, err error) {
	for _, level := range priority.Levels {
		items, err := db.DueMessages(level, request.Never, 10_000)
		if err != nil {
			return nil, err
		}
		queued = append(queued, items...)
	}
	return queued, nil
}
