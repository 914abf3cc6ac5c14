package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

const (
	postgresConnections = 8
	// connectionLifetime makes the pool follow a name that now leads to another server.
	connectionLifetime = 5 * time.Minute
)

// postgresSchema locks for a transaction and not a session, which a pooler may not keep.
var postgresSchema = schema{
	dialect: goose.DialectPostgres, folder: "postgres",
	hasTable: `SELECT COUNT(to_regclass($1))`,
	lock:     fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(%d)`, lock.DefaultLockID),
}

type postgresEngine struct {
	db   *sql.DB
	mode access
}

func openPostgres(ctx context.Context, url string, mode access) (*postgresEngine, error) {
	if spillsPassword(url) {
		return nil, errors.New("the URL has a stray @, or a password that is not escaped; write @ as %40, and set PGPASSWORD or PGPASSFILE")
	}
	cfg, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and cannot mask a password in one that it could not parse.
		return nil, errors.New("the URL, or a PG variable or file that it relies on, is not valid")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = 5 * time.Second
	}
	// A reader keeps to the URL's order, or a standby that lags could win by answering faster.
	connector := stdlib.GetConnector(*cfg)
	if mode == readWrite {
		connector = newPrimaryConnector(*cfg)
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxLifetime(connectionLifetime)
	if err := postgresSchema.ensure(ctx, db, mode); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &postgresEngine{db, mode}, nil
}

// spillsPassword reports whether part of a password could be taken for the host,
// the database or an option, all of which errors quote.
func spillsPassword(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	user := rest[:max(strings.LastIndex(rest, "@"), 0)]
	return strings.Contains(user, ":") && strings.ContainsAny(user, "@/?#")
}

func (e *postgresEngine) close() error { return e.db.Close() }

func (e *postgresEngine) reader(ctx context.Context) querier { return postgresReader{ctx, e.db} }

type postgresReader struct {
	ctx context.Context
	db  *sql.DB
}

func (r postgresReader) query(each func(row) error, query string, args ...any) error {
	rows, err := r.db.QueryContext(r.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return eachRow(rows, each)
}
