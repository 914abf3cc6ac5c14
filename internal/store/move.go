package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/gate"
)

// No transaction spans two databases, so a move takes three steps:
//
//  1. PostgreSQL commits a copy that is marked as retired, which no gate will use.
//  2. SQLite is retired.
//  3. The copy's mark is lifted.
//
// Wherever it stops, at most one of the two is usable, and moving again finishes
// the job: from step 1 if SQLite is still in use, else from step 3.

// A Handover calls transfer while it keeps writers out, and retires the
// database if that succeeds. [gate.Host.Move] is one.
type Handover func(ctx context.Context, transfer func(context.Context) error) error

// Move takes the installation from SQLite to an empty PostgreSQL database, and
// returns the audit log's tree, which is then the same in both.
func (s *Store) Move(ctx context.Context, url string, handover Handover) (tlog.Tree, error) {
	if _, ok := s.engine.(*sqliteEngine); !ok {
		return tlog.Tree{}, errors.New("the database is on PostgreSQL already; to change servers, stop Countersign and use pg_dump")
	}
	if !IsPostgres(url) {
		return tlog.Tree{}, fmt.Errorf("%w: it must be a URL such as postgres://countersign@db.example.com/countersign", ErrDestination)
	}
	m := move{source: reader{s.engine.reader(ctx)}}
	site, err := m.source.Installation()
	if err != nil {
		return tlog.Tree{}, err
	}
	if m.target, err = connect(ctx, url, readWrite); err != nil {
		return tlog.Tree{}, advise(err, site.Retired)
	}
	defer m.target.Close()
	if !site.Retired {
		if err := m.handOver(ctx, handover); err != nil {
			return tlog.Tree{}, err
		}
	}
	tree, err := m.activate(ctx)
	return tree, advise(err, true)
}

// advise says where a failed move has left things.
func advise(err error, mayBeRetired bool) error {
	switch {
	case err == nil:
		return nil
	case mayBeRetired:
		return fmt.Errorf("%w\nthe move may be half done, with neither database usable and nothing lost; "+
			"keep both, leave 'database' as it is, and run 'countersign admin move' again with the same URL as at first", err)
	}
	return fmt.Errorf("%w\nnothing was moved, and the SQLite database is still the one to use; fix the cause and run 'countersign admin move' again", err)
}

type move struct {
	source reader
	target *Store
}

// onTarget runs fn as one transaction, however long that takes.
func (m move) onTarget(ctx context.Context, fn func(*writer) error) error {
	return m.target.write(ctx, func(w *writer) error {
		err := w.exec(`SELECT set_config('idle_in_transaction_session_timeout', '0', true), set_config('statement_timeout', '0', true)`)
		if err != nil {
			return err
		}
		return fn(w)
	})
}

// handOver takes steps 1 and 2.
func (m move) handOver(ctx context.Context, handover Handover) error {
	// Look first, so that a move that cannot start is not announced.
	if err := m.onTarget(ctx, m.checkRoom); err != nil {
		return advise(err, false)
	}
	copied := false
	err := handover(ctx, func(ctx context.Context) error {
		err := m.onTarget(ctx, m.copy)
		copied = err == nil
		return err
	})
	return advise(err, copied)
}

// checkRoom accepts an empty target, or the unused copy of an earlier attempt,
// which holds nothing that the source does not.
func (m move) checkRoom(target *writer) error {
	site, err := target.Installation()
	if err != nil {
		return err
	}
	if site.Retired {
		if _, shared, err := logBegins(m.source, target.reader); err != nil || shared {
			return err
		}
	}
	tables, err := sqliteTables(m.source)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if rows, err := t.count(target); err != nil {
			return err
		} else if rows > 0 {
			return fmt.Errorf("%w: the PostgreSQL database is not empty; create a new one, and start no server on it before the move", ErrDestination)
		}
	}
	return nil
}

func (m move) copy(target *writer) error {
	if err := m.checkRoom(target); err != nil {
		return err
	}
	tables, err := sqliteTables(m.source)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := t.copy(m.source, target); err != nil {
			return fmt.Errorf("copying %s: %w", t, err)
		}
	}
	// The counts agree, so a log that begins with the source's is the source's.
	if _, same, err := logBegins(target.reader, m.source); err != nil {
		return err
	} else if !same {
		return errors.New("the copy's audit log has another tree hash than the original's")
	}
	site, err := target.Installation()
	if err != nil {
		return err
	}
	site.Retired = true
	return target.SaveInstallation(site)
}

// activate takes step 3, if it has not been taken. Each attempt adds an entry
// to the source's log, so only the last attempt's copy holds all of it.
func (m move) activate(ctx context.Context) (tree tlog.Tree, err error) {
	err = m.onTarget(ctx, func(target *writer) (err error) {
		var whole bool
		if tree, whole, err = logBegins(target.reader, m.source); err != nil {
			return err
		} else if !whole {
			return errors.New("the SQLite database was retired by a move to some other database than this one; if that move finished, set 'database' to its URL")
		}
		site, err := target.Installation()
		if err != nil {
			return err
		}
		site.Retired = false
		return target.SaveInstallation(site)
	})
	return tree, err
}

// refuseHalfMoved explains a retired PostgreSQL database: only step 1 makes one.
func (s *Store) refuseHalfMoved(ctx context.Context) error {
	return s.View(ctx, func(r gate.Reader) error {
		site, err := r.Installation()
		if err == nil && site.Retired {
			return errors.New("a move to this PostgreSQL database did not finish; set 'database' back to the SQLite file, and run 'countersign admin move' again")
		}
		return err
	})
}

// logBegins reports whether long's log begins with all of short's, whose tree it returns.
func logBegins(long, short reader) (tlog.Tree, bool, error) {
	want, err := hashLog(short, math.MaxInt64)
	if err != nil {
		return want, false, err
	}
	got, err := hashLog(long, want.N)
	return want, got == want && want.N > 0, err
}

// hashLog computes the tree of up to limit entries from their bytes alone.
func hashLog(r reader, limit int64) (tree tlog.Tree, err error) {
	// Growing a tree and hashing it need only the latest node of each level.
	var latest [64]tlog.Hash
	nodes := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, index := range indexes {
			level, _ := tlog.SplitStoredHashIndex(index)
			found = append(found, latest[level])
		}
		return found, nil
	})
	for record, err := range r.Records() {
		if err != nil {
			return tree, err
		}
		if tree.N == limit {
			break
		}
		completed, err := tlog.StoredHashes(tree.N, record.Data, nodes)
		if err != nil {
			return tree, err
		}
		copy(latest[:], completed)
		tree.N++
	}
	tree.Hash, err = tlog.TreeHash(tree.N, nodes)
	return tree, err
}
