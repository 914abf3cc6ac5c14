// Package store keeps the gate's state in SQLite or PostgreSQL. The two share
// every query; they differ in their migrations and in how a writer gets its turn.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/gate"
)

// A Store implements [gate.Store].
type Store struct {
	engine engine
	turn   chan struct{} // held by this process's one writer
}

// An engine is what differs between databases.
type engine interface {
	// reader runs statements outside a transaction.
	reader(ctx context.Context) session
	// begin waits until no other process is writing.
	begin(ctx context.Context) (transaction, error)
	close() error
}

// A session runs statements.
type session interface {
	exec(query string, args ...any) (sql.Result, error)
	// query calls each for every row.
	query(each func(*sql.Rows) error, query string, args ...any) error
}

type transaction interface {
	session
	commit() error
	rollback() // harmless after commit
}

// IsPostgres reports whether a database setting is a URL and not a file.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// Open opens a SQLite file or a PostgreSQL URL, and creates or migrates it as
// needed. A database from a newer version is refused untouched.
func Open(ctx context.Context, database string) (*Store, error) {
	return open(ctx, database, readWrite)
}

// OpenReadOnly opens a database that exists, and writes nothing to it.
func OpenReadOnly(ctx context.Context, database string) (*Store, error) {
	return open(ctx, database, readOnly)
}

type access bool

const (
	readOnly  access = false
	readWrite access = true
)

func open(ctx context.Context, database string, mode access) (*Store, error) {
	s, err := connect(ctx, database, mode)
	if err != nil {
		return nil, err
	}
	if IsPostgres(database) && mode == readWrite {
		if err := s.refuseHalfMoved(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func connect(ctx context.Context, database string, mode access) (*Store, error) {
	s := &Store{turn: make(chan struct{}, 1)}
	var err error
	if IsPostgres(database) {
		s.engine, err = openPostgres(ctx, database, mode)
		database = "on PostgreSQL" // the URL may hold a password
	} else {
		s.engine, err = openSQLite(ctx, database, mode)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", database, err)
	}
	return s, nil
}

// Close releases the database, once the transaction under way has ended.
func (s *Store) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return s.engine.close()
}

// View implements [gate.Store].
func (s *Store) View(ctx context.Context, fn func(gate.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(reader{s.engine.reader(ctx)})
}

// Update implements [gate.Store].
func (s *Store) Update(ctx context.Context, fn func(gate.Tx) error) error {
	return s.write(ctx, func(tx session) error { return fn(&writer{reader: reader{tx}}) })
}

func (s *Store) write(ctx context.Context, fn func(session) error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return fmt.Errorf("waiting for the database: %w", ctx.Err())
	}
	tx, err := s.engine.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.rollback()
	guarded := &failStop{session: tx}
	if err := fn(guarded); err != nil || guarded.err != nil {
		return cmp.Or(err, guarded.err)
	}
	return tx.commit()
}

// failStop runs nothing after a transaction's first failure. When its disk is
// full SQLite may roll back by itself, and would then commit each later
// statement on its own: a change without its audit entry.
type failStop struct {
	session session
	err     error
}

func (f *failStop) exec(query string, args ...any) (result sql.Result, err error) {
	if f.err == nil && !storable(args) {
		f.err = errors.New("text with a NUL or with invalid UTF-8 cannot be stored")
	}
	if f.err == nil {
		result, f.err = f.session.exec(query, args...)
	}
	return result, f.err
}

func (f *failStop) query(each func(*sql.Rows) error, query string, args ...any) error {
	if f.err == nil {
		f.err = f.session.query(each, query, args...)
	}
	return f.err
}

var errReadOnly = errors.New("the database is open for reading only")
