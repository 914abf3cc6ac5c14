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

	"github.com/countersign-bot/countersign/internal/textfile"
)

var sqliteSchema = schema{
	dialect: goose.DialectSQLite3, folder: "sqlite",
	hasTable: `SELECT COUNT(*) FROM sqlite_schema WHERE type = 'table' AND name = $1`,
}

// sqliteEngine reads through a small pool, and writes through one connection.
type sqliteEngine struct {
	db      *sql.DB
	readers *statements
	conn    *sql.Conn // nil if read-only
	writer  *statements
}

func openSQLite(ctx context.Context, path string, mode access) (*sqliteEngine, error) {
	// SQLite would create the file readable by everyone. Closing any descriptor
	// drops this process's locks on a file, so one that exists is not opened.
	_, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) && mode == readWrite {
		if err = createPrivate(path); errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	if err != nil {
		return nil, textfile.Cause(err)
	}
	db, err := sql.Open("sqlite", sqliteURI(path, mode))
	if err != nil {
		return nil, err
	}
	const connections = 5
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	e := &sqliteEngine{db: db, readers: &statements{on: db}}
	err = whileBusy(ctx, func() error { return sqliteSchema.ensure(ctx, db, mode) })
	if err == nil && mode == readWrite {
		err = whileBusy(ctx, func() error {
			_, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
			return err
		})
	}
	if err == nil && mode == readWrite {
		e.conn, err = db.Conn(ctx)
		e.writer = &statements{on: e.conn}
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return e, nil
}

func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func sqliteURI(path string, mode access) string {
	query := url.Values{"_pragma": {"busy_timeout(250)", "synchronous(FULL)"}, "_txlock": {"immediate"}, "mode": {"rw"}}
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
	const patience = 30 * time.Second
	for start := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		err := try()
		if e, ok := errors.AsType[*sqlite.Error](err); !ok || e.Code()&0xff != sqlite3.SQLITE_BUSY || time.Since(start) > patience {
			return err
		}
	}
	return ctx.Err()
}

func (e *sqliteEngine) reader(context.Context) session { return e.readers }

func (e *sqliteEngine) begin(ctx context.Context) (transaction, error) {
	if e.writer == nil {
		return nil, errReadOnly
	}
	return &sqliteTx{statements: e.writer}, whileBusy(ctx, func() error {
		_, err := e.writer.exec(`BEGIN IMMEDIATE`)
		return err
	})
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
	committed bool
}

func (tx *sqliteTx) commit() error {
	_, err := tx.exec(`COMMIT`)
	tx.committed = err == nil
	return err
}

func (tx *sqliteTx) rollback() {
	if !tx.committed {
		_, _ = tx.exec(`ROLLBACK`) // fails only if SQLite has rolled back by itself
	}
}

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

func (s *statements) exec(query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

func (s *statements) query(query string, args ...any) (*sql.Rows, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...)
}

func (s *statements) close() {
	for _, stmt := range s.compiled.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
}
