package store

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
)

// reportsHealth holds a reader and a transaction to the same answers.
func reportsHealth(t *testing.T, database string) {
	s := openStore(t, database)
	expect := func(schemaChanged bool) {
		t.Helper()
		ask := func(r reader) error {
			before := time.Now()
			health, err := r.Health()
			equal(t, "schema changed", health.SchemaChanged, schemaChanged)
			equal(t, "has a clock", !health.Clock.IsZero(), IsPostgres(database))
			if IsPostgres(database) && health.Clock.Sub(before).Abs() > time.Minute {
				t.Errorf("the database's clock reads %v at %v", health.Clock, before)
			}
			return err
		}
		check(t, ask(read(t, s).(reader)))
		update(t, s, func(tx gate.Tx) error { return ask(tx.(*writer).reader) })
	}
	expect(false)
	check(t, s.Check(t.Context()))
	equal(t, "rows left by a check", must(one(s.engine.reader(t.Context()), scanValue[int], `SELECT COUNT(*) FROM singletons`)), 0)

	readOnly := must(OpenReadOnly(t.Context(), database))
	defer readOnly.Close()
	equal(t, "a reader cannot write", errors.Is(readOnly.Check(t.Context()), errReadOnly), true)

	must(raw(t, database).Exec(`INSERT INTO `+versionTable+` (version_id, is_applied) VALUES ($1, TRUE)`, latestVersion()+1))
	expect(true)
	equal(t, "the check fails", errors.Is(s.Check(t.Context()), errSchemaChanged), true)
}

func clockFollowsLock(t *testing.T, database string) {
	holder, waiter, db := openStore(t, database), openStore(t, database), raw(t, database)
	var released, read time.Time
	var waiting sync.WaitGroup
	update(t, holder, func(gate.Tx) error {
		waiting.Go(func() {
			_ = waiter.write(t.Context(), func(tx *writer) error {
				read = tx.querier.(*failStop).session.(*postgresTx).atLock.Clock
				return nil
			})
		})
		for waiters := 0; waiters == 0; {
			check(t, db.QueryRow(`SELECT COUNT(*), clock_timestamp() FROM pg_locks WHERE NOT granted`).Scan(&waiters, &released))
		}
		return nil
	})
	if waiting.Wait(); !read.After(released) {
		t.Errorf("the clock was read at %v, and the lock was still held at %v", read, released)
	}
}

func TestFailover(t *testing.T) {
	t.Parallel()
	primary := startPostgres(t)
	database := primary.Database(t)
	update(t, openStore(t, database), change)
	standby := primary.Standby(t)
	// The standby comes first, so a connection that takes any server stays on it.
	s := openStore(t, strings.Replace(database, primary.Addr(), standby.Addr()+","+primary.Addr(), 1))
	check(t, s.Check(t.Context()))

	// The old primary is fenced: it keeps its connections, and refuses their writes.
	primary.Exec(t, `ALTER SYSTEM SET default_transaction_read_only = on`)
	primary.Exec(t, `SELECT pg_reload_conf()`)
	for must(one(s.engine.reader(t.Context()), scanValue[string], `SHOW transaction_read_only`)) == "off" {
		time.Sleep(time.Millisecond)
	}
	if s.Check(t.Context()) == nil {
		t.Fatal("the check passes while no server takes writes")
	}

	check(t, standby.Promote())
	recovers(t, s)
	check(t, s.Check(t.Context()))
	equal(t, "changes", changes(t, s), 2)
}
