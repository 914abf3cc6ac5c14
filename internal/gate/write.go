package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

// A writeTx changes the store. A failed write or a forbidden transition rolls
// everything back, so there is no change without its audit entry.
type writeTx struct {
	*readTx
	db     *loggingTx
	signer *audit.Signer
	events []markedEntry

	// These are written once, at the end.
	dirtyPeople   []*Person
	dirtyRequests []*request.Request
	messages      []outbox.Message
}

// A loggingTx remembers what it last added to the audit log. The witness is told of
// that after the commit, and so can notice later if the database has lost it.
type loggingTx struct {
	Tx
	added  audit.Mark
	sealed audit.Checkpoint
}

func (tx *loggingTx) AddRecord(record audit.Record) error {
	tx.added = audit.Mark{Index: record.Index, Leaf: record.Hashes[0]}
	return tx.Tx.AddRecord(record)
}

func (tx *loggingTx) AddCheckpoint(checkpoint audit.Checkpoint) error {
	tx.sealed = checkpoint
	return tx.Tx.AddCheckpoint(checkpoint)
}

// write runs fn as a transaction, if this process may decide things.
func (g *Gate) write(ctx context.Context, fn func(*writeTx) error) error {
	return g.writeFor(ctx, "", attempt{}, fn)
}

// writeAnyway is for stops and results, which even a server that is out of date
// must take. Only a rekey or a move takes the database away altogether.
func (g *Gate) writeAnyway(ctx context.Context, fn func(*writeTx) error) error {
	return g.writeFor(ctx, "", attempt{stop: true}, fn)
}

// writeFor runs fn as a transaction. Unless the attempt is a stop, a server that is out of
// date is refused. It reads the person and the attempt's request in one query beforehand.
func (g *Gate) writeFor(ctx context.Context, user UserID, try attempt, fn func(*writeTx) error) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	return g.transact(ctx, func(tx *writeTx) error {
		if user != "" || try.request != "" {
			tx.readAhead(user, try.request)
		}
		err := tx.checkSite()
		if err == nil && !try.stop {
			err = tx.mayDecide()
		}
		if err != nil {
			return err
		}
		return fn(tx)
	})
}

var databaseBackoff = retry.Backoff{First: 10 * time.Millisecond, Max: time.Second}

// transient reports whether a transaction that failed is worth another try.
func transient(err error) bool {
	return err != nil && KindOf(err) == "" && !errors.Is(err, ErrWrongMasterKey)
}

// withRequest loads a request for fn.
func withRequest(id request.ID, fn func(*writeTx, *request.Request) error) func(*writeTx) error {
	return func(tx *writeTx) error {
		r, err := tx.request(id)
		if err != nil {
			return err
		}
		return fn(tx, r)
	}
}

func (g *Gate) writeRequest(ctx context.Context, id request.ID, fn func(*writeTx, *request.Request) error) error {
	return g.writeFor(ctx, "", attempt{request: id}, withRequest(id, fn))
}

// transact runs fn as a transaction. If the database has lost commits, another records that first.
func (g *Gate) transact(ctx context.Context, fn func(*writeTx) error) error {
	for {
		w, intact := g.witness.Load(), true
		err := g.update(ctx, w, func(tx *writeTx) (err error) {
			if intact, _, err = w.check(tx.db); err != nil || !intact {
				return cmp.Or(err, audit.ErrRewritten)
			}
			return fn(tx)
		})
		if intact || !errors.Is(err, audit.ErrRewritten) {
			return err
		}
		if err := g.recordLoss(ctx, w); err != nil {
			return err
		}
	}
}

// update is the transaction itself.
func (g *Gate) update(ctx context.Context, w *witness, fn func(*writeTx) error) error {
	var tx *writeTx
	err := g.opt.Store.Update(ctx, func(db Tx) error {
		tx = &writeTx{readTx: g.newReadTx(db), db: &loggingTx{Tx: db}, signer: w.signer}
		defer g.noteSuperseded(tx.readTx)
		if err := fn(tx); tx.err != nil || err != nil {
			return cmp.Or(tx.err, err)
		}
		tx.flush()
		return tx.err
	})
	if err == nil {
		g.committed(tx, w)
	} else if errors.Is(err, audit.ErrRewritten) {
		w.contradict()
	}
	return err
}

func (tx *writeTx) flush() {
	for _, p := range tx.dirtyPeople {
		tx.fail(tx.db.SavePerson(p))
	}
	for _, r := range tx.dirtyRequests { // a peer that this adds needs no turn of its own
		if r.State == request.Scheduled || !r.Started.IsZero() {
			tx.updateOverlaps(r)
		}
	}
	for _, r := range tx.dirtyRequests {
		r.RevertKey = tx.revertKeys(r).sameRevert
		tx.fail(tx.db.SaveRequest(r))
	}
	for _, m := range tx.messages {
		tx.enqueue(m)
	}
}

// committed tells the rest of the process what a transaction has done.
func (g *Gate) committed(tx *writeTx, w *witness) {
	w.signer.Committed(tx.db.sealed)
	for _, event := range tx.events {
		w.see(event)
		g.opt.Observe(event.Entry)
	}
	if len(tx.messages) > 0 {
		g.mail.wake()
	}
	if slices.ContainsFunc(tx.dirtyRequests, func(r *request.Request) bool { return r.Next(tx.now, false) != request.NoTask }) {
		g.work.wake()
	}
}

func (tx *writeTx) saveSite() { tx.fail(tx.db.SaveInstallation(*tx.site())) }

func (tx *writeTx) savePerson(p *Person) { tx.dirtyPeople = appendNew(tx.dirtyPeople, p) }

func (tx *writeTx) saveRequest(r *request.Request) { tx.dirtyRequests = appendNew(tx.dirtyRequests, r) }

func (tx *writeTx) queue(m outbox.Message) { tx.messages = appendNew(tx.messages, m) }

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// An author is who an audit entry says acted.
type author struct {
	id    audit.Actor
	name  string
	group config.GroupName
	via   request.Via
}

func (a author) from(via request.Via) author {
	a.via = via
	return a
}

var server = author{id: audit.Server}

// record appends to the audit log.
func (tx *writeTx) record(by author, e audit.Entry) *audit.Entry {
	e.Time, e.Actor, e.Name, e.Group, e.Via = tx.now, by.id, by.name, by.group, by.via
	tx.fail(tx.signer.Append(tx.db, e))
	tx.events = append(tx.events, markedEntry{e, tx.db.added})
	return &e
}

// advance records a step in a request's life, and saves the request and its card.
func (tx *writeTx) advance(r *request.Request, by author, e audit.Entry) *audit.Entry {
	e.Request, e.Operation = string(r.ID), r.Operation
	tx.redraw(r)
	return tx.record(by, e)
}
