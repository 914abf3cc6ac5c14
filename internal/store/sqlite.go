package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

var sqliteSchema = schema{
	dialect: goose.DialectSQLite3, folder: "sqlite",
	hasTable: `SELECT COUNT(*) FROM sqlite_schema WHERE type = 'table' AND name = $1`,
}

var errForeign = errors.New("it holds another program's tables, so it was left untouched")

// sqliteEngine reads through a small pool, and writes through one connection.
type sqliteEngine struct {
	db      *sql.DB
	readers *statements
	conn    *sql.Conn // nil if read-only
	writer  *statements
}

func openSQLite(ctx context.Context, path string, mode access) (*sqliteEngine, error) {
	if err := ensureFile(path, mode); err != nil {
		return nil, textfile.Cause(err)
	}
	if _, err := os.Stat(path + "-wal"); err == nil && mode == readWrite {
		// A writer folds this log into the file as it closes, even after a refusal.
		probe, err := openSQLite(ctx, path, readOnly)
		if errors.Is(err, ErrNewer) {
			return nil, err
		} else if err == nil {
			_ = probe.close()
		}
	}
	db, err := sql.Open("sqlite", sqliteURI(path, mode))
	if err != nil {
		return nil, err
	}
	const connections = 5
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	e := &sqliteEngine{db: db, readers: &statements{on: db}}
	if err := whileBusy(ctx, func() error { return e.setUp(ctx, mode) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return e, nil
}

// setUp changes nothing until it knows that the database is one of its own.
func (e *sqliteEngine) setUp(ctx context.Context, mode access) error {
	var foreign bool
	err := e.db.QueryRowContext(ctx, `SELECT COUNT(*) > 0 AND SUM(name = $1) = 0 FROM sqlite_schema`, versionTable).Scan(&foreign)
	if err != nil {
		return err
	}
	if foreign {
		return errForeign
	}
	if err := sqliteSchema.ensure(ctx, e.db, mode); err != nil || mode == readOnly {
		return err
	}
	if _, err := e.db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	e.conn, err = e.db.Conn(ctx)
	e.writer = &statements{on: e.conn}
	return err
}

// ensureFile creates the file, which SQLite would make readable by everyone.
// Closing any descriptor drops this process's locks on a file, so one that
// exists is not opened.
func ensureFile(path string, mode access) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case errors.Is(err, os.ErrNotExist) && mode == readWrite:
		if err = createPrivate(path); errors.Is(err, os.ErrExist) {
			return nil
		}
	}
	return err
}

func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func sqliteURI(path string, mode access) string {
	// Each connection has a cache of its own, and the system caches the file too.
	pragmas := []string{"busy_timeout(250)", "synchronous(FULL)", "temp_store(MEMORY)", "cache_size(-1000)"}
	query := url.Values{"_pragma": pragmas, "_txlock": {"immediate"}, "mode": {"rw"}}
	if mode == readOnly {
		query.Set("mode", "ro")
	}
	if abs, err := filepath.Abs(path); err == nil {
		path = "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/") // a drive letter needs the slash
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// whileBusy repeats try while another process holds the database. SQLite's own
// wait is kept short because it cannot be cancelled.
func whileBusy(ctx context.Context, try func() error) error {
	const timeout = 30 * time.Second
	for start := time.Now(); ctx.Err() == nil; retry.Sleep(ctx, time.Millisecond) {
		err := try()
		if !isBusy(err) || time.Since(start) > timeout {
			return err
		}
	}
	return ctx.Err()
}

func isBusy(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == sqlite3.SQLITE_BUSY
}

func (e *sqliteEngine) reader(context.Context) querier { return e.readers }

func (e *sqliteEngine) begin(ctx context.Context) (transaction, error) {
	if e.writer == nil {
		return nil, errReadOnly
	}
	tx := &sqliteTx{statements: e.writer, healthOnce: sync.OnceValues(e.writer.health)}
	return tx, whileBusy(ctx, func() error { return e.writer.exec(`BEGIN IMMEDIATE`) })
}

func (e *sqliteEngine) close() error {
	if e.conn != nil {
		e.writer.close()
		_ = e.conn.Close() // it only returns to the pool, which closes next
	}
	return e.db.Close()
}

type sqliteTx struct {
	*statements
	healthOnce func() (gate.Health, error) // nobody can migrate while it holds the lock
	committed  bool
}

func (tx *sqliteTx) commit() error {
	err := tx.exec(`COMMIT`)
	tx.committed = err == nil
	return err
}

func (tx *sqliteTx) rollback() {
	if !tx.committed {
		_ = tx.exec(`ROLLBACK`) // fails only if SQLite has rolled back by itself
	}
}

func (*sqliteTx) interrupt() {}

func (*sqliteTx) knows() memory { return emptyMemory() }

// statements is a session that compiles each query once. It passes no context:
// the queries are short and local, and watching one costs more than they do.
type statements struct {
	on interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	compiled sync.Map // query → *sql.Stmt
}

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := s.compiled.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	if first, lost := s.compiled.LoadOrStore(query, stmt); lost {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *statements) exec(query string, args ...any) error {
	stmt, err := s.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

func (s *statements) query(each func(row) error, query string, args ...any) error {
	stmt, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return eachRow(rows, each)
}

func (s *statements) close() {
	for _, stmt := range s.compiled.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
}
