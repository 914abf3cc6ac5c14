package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/countersign-bot/countersign/internal/gate"
)

// writerLock is the advisory lock that makes writers take turns. The audit log
// needs one order for all changes, so finer locks would gain nothing.
const writerLock = 0x636f756e74657273 // "counters"

// takeLock makes the commit durable whatever the server's default, and keeps a
// replica that hangs from holding the lock. The clock is read once the lock is
// held; the schema's version is from before the wait, and so from before any
// write that queued behind this one.
const takeLock = `SELECT ` + healthColumns + ` FROM
	set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), true) AS durable,
	set_config('idle_in_transaction_session_timeout', '10s', true) AS bounded,
	pg_advisory_xact_lock($1)`

// evict ends a session that holds the lock, and whose replica has stopped in the
// middle of a batch. To PostgreSQL that is not idle, so no timeout would end it.
const evict = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = $1 AND datname = current_database()
		AND state = 'active' AND wait_event = 'ClientRead' AND state_change < now() - interval '10s'`

func (e *postgresEngine) evictStuckWriter() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = e.db.ExecContext(ctx, evict, writerLock) // the next writer that has to wait tries again
}

// maxQueued bounds the memory of a transaction that only writes.
const maxQueued = 200

var errNoAnswer = errors.New("gave up waiting for the database")

// A postgresTx queues its writes, and sends them with its next query or its
// commit, since round trips are most of the time for which it holds the lock.
type postgresTx struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	conn   *sql.Conn
	queued pgx.Batch
	ended  bool
	atLock gate.Health
	locked time.Time
	known  memory
}

func (e *postgresEngine) begin(ctx context.Context) (transaction, error) {
	if e.mode == readOnly {
		return nil, errReadOnly
	}
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(time.Second, e.evictStuckWriter).Stop()
	tx := &postgresTx{ctx: ctx, conn: conn, known: emptyMemory()}
	// Under READ COMMITTED each statement after the lock sees the last writer's work.
	tx.queued.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	tx.queued.Queue(takeLock, writerLock).QueryRow(func(row pgx.Row) (err error) {
		tx.atLock, err = scanHealth(row)
		return err
	})
	tx.known.readAhead(&tx.queued)
	if err := tx.flush(); err != nil {
		tx.rollback()
		return nil, err
	}
	tx.locked = time.Now()
	tx.ctx, tx.cancel = context.WithCancelCause(context.Background()) // it is no longer one writer's
	return tx, nil
}

func (tx *postgresTx) knows() memory { return tx.known }

func (tx *postgresTx) exec(query string, args ...any) error {
	if tx.queued.Queue(query, args...); tx.queued.Len() < maxQueued {
		return nil
	}
	return tx.flush()
}

func (tx *postgresTx) query(each func(row) error, query string, args ...any) error {
	tx.queued.Queue(query, args...).Query(func(rows pgx.Rows) error { return eachRow(rows, each) })
	return tx.flush()
}

func (tx *postgresTx) flush() error {
	batch := tx.queued
	tx.queued = pgx.Batch{}
	err := tx.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(tx.ctx, &batch).Close() })
	if err != nil {
		return cmp.Or(context.Cause(tx.ctx), err)
	}
	return nil
}

func (tx *postgresTx) commit() error { return tx.end(`COMMIT`) }

func (tx *postgresTx) end(statement string) error {
	tx.queued.Queue(statement)
	err := tx.flush()
	tx.ended = err == nil
	return err
}

func (tx *postgresTx) rollback() {
	if tx.queued = (pgx.Batch{}); !tx.ended && tx.end(`ROLLBACK`) != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn }) // closes it, since it may still hold the lock
	}
	_ = tx.conn.Close()
}

func (tx *postgresTx) interrupt() { tx.cancel(errNoAnswer) }
