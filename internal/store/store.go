// Package store keeps the gate's state in SQLite or PostgreSQL. The two share
// every query; they differ in their migrations and in how a writer gets its turn.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/gate"
)

// A Store implements [gate.Store].
type Store struct {
	engine engine
	turn   chan struct{} // held while this process has a transaction open
	relay  chan *group   // passes that transaction to a writer that is waiting
}

// An engine is what differs between databases.
type engine interface {
	// reader runs queries outside a transaction.
	reader(ctx context.Context) querier
	// begin waits, for as long as ctx lasts, until no other process is writing.
	begin(ctx context.Context) (transaction, error)
	close() error
}

type row interface{ Scan(into ...any) error }

type querier interface {
	// query calls each for every row.
	query(each func(row) error, query string, args ...any) error
	health() (gate.Health, error)
}

type session interface {
	querier
	// exec may only queue its statement, and leave the error to the next query or the commit.
	exec(query string, args ...any) error
}

type transaction interface {
	session
	// knows returns what was read together with the lock, to save round trips.
	knows() memory
	commit() error
	rollback() // ends the use of the transaction, also after commit
	// interrupt makes a statement that waits for the network fail. Any goroutine may call it at any time.
	interrupt()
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

// OpenReadOnly opens a database that exists, and writes nothing to it, so it migrates nothing.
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
	s := &Store{turn: make(chan struct{}, 1), relay: make(chan *group)}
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
	return s.write(ctx, func(w *writer) error { return fn(w) })
}

var errReadOnly = errors.New("the database is open for reading only")
