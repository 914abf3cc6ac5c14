package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// A group takes no more writers beyond either of these.
	maxGroup    = 16
	maxGroupAge = 100 * time.Millisecond
	// sharedTimeout bounds the turn of a writer that is not its group's first.
	sharedTimeout = 10 * time.Second
)

// A group is one transaction that writers use one after another, so that under
// load they share the cost of the lock and of the commit. None of them returns
// before it has ended, since even a refusal may rest on what an earlier one wrote.
type group struct {
	tx           transaction
	writes       *failStop
	writer       *writer
	began        time.Time
	size         int
	worthKeeping bool // a write has succeeded
	ended        chan struct{}
	err          error // set before ended is closed
}

func (s *Store) write(ctx context.Context, fn func(*writer) error) error {
	g, err := s.join(ctx)
	if err != nil {
		return err
	}
	if g.size > 0 { // a caller who hangs up must not undo other people's writes
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), sharedTimeout)
		defer cancel()
	}
	func() {
		defer s.leave(ctx, g)
		defer context.AfterFunc(ctx, g.tx.interrupt)()
		err = g.run(fn)
	}()
	<-g.ended
	return cmp.Or(g.err, err)
}

// join waits to be handed the open group, or to begin one.
func (s *Store) join(ctx context.Context) (*group, error) {
	select {
	case g := <-s.relay:
		return g, nil
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the database: %w", ctx.Err())
	}
	tx, err := s.engine.begin(ctx)
	if err != nil {
		<-s.turn
		return nil, err
	}
	writes := &failStop{session: tx}
	w := newWriter(writes)
	w.memory = tx.knows()
	return &group{tx: tx, writes: writes, writer: w, began: time.Now(), ended: make(chan struct{})}, nil
}

// run undoes fn's writes, and no others, if it fails or panics. The group keeps
// any error of the statements here.
func (g *group) run(fn func(*writer) error) error {
	g.size++
	if !g.worthKeeping { // so a failure can roll back the whole
		err := fn(g.writer)
		g.worthKeeping = err == nil
		return err
	}
	_ = g.writes.exec(`SAVEPOINT write`)
	undo := true
	defer func() {
		if undo {
			_ = g.writes.exec(`ROLLBACK TO write`)
			g.writer.memory = emptyMemory() // it may hold what was undone
		}
		_ = g.writes.exec(`RELEASE write`)
	}()
	err := fn(g.writer)
	undo = err != nil
	return err
}

// leave hands the group to a writer that is already waiting, or else ends it.
func (s *Store) leave(ctx context.Context, g *group) {
	g.err = g.writes.err
	keep := g.err == nil && g.worthKeeping
	// Once ctx has ended, the transaction may have been interrupted.
	if keep && ctx.Err() == nil && g.size < maxGroup && time.Since(g.began) < maxGroupAge {
		select {
		case s.relay <- g:
			return
		default:
		}
	}
	defer context.AfterFunc(ctx, g.tx.interrupt)()
	if keep {
		g.err = g.tx.commit()
	}
	g.tx.rollback()
	close(g.ended)
	<-s.turn
}

// failStop runs nothing after a transaction's first failure. When its disk is
// full SQLite may roll back by itself, and would then commit each later
// statement on its own: a change without its audit entry.
type failStop struct {
	session session
	err     error
}

func (f *failStop) exec(query string, args ...any) error {
	if f.err == nil && !storable(args) {
		f.err = errors.New("text with a NUL or with invalid UTF-8 cannot be stored")
	}
	if f.err == nil {
		f.err = f.session.exec(query, args...)
	}
	return f.err
}

func (f *failStop) query(each func(row) error, query string, args ...any) error {
	if f.err == nil {
		f.err = f.session.query(each, query, args...)
	}
	return f.err
}
