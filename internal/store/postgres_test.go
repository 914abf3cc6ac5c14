package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// recovers allows each pooled connection to be found dead once.
func recovers(t *testing.T, s *Store) {
	t.Helper()
	var err error
	for range postgresConnections + 1 {
		if err = s.Update(t.Context(), change); err == nil {
			return
		}
	}
	t.Fatal(err)
}

func TestPostgresRestartsUnderAnOpenStore(t *testing.T) {
	t.Parallel()
	// With these settings a crash loses the last ten seconds of ordinary commits.
	server := pgtest.Start(t, "fsync = off", "synchronous_commit = off", "wal_writer_delay = 10s")
	url := server.Database(t)
	s := openStore(t, url)
	for round, halt := range []func() error{server.Crash, server.Stop} {
		update(t, s, change)
		err := s.Update(t.Context(), func(tx gate.Tx) error {
			check(t, errors.Join(change(tx), halt()))
			return nil
		})
		_, readErr := read(t, s).LogSize()
		if err == nil || readErr == nil || s.Update(t.Context(), change) == nil {
			t.Fatalf("no error while the server is down: commit %v, read %v", err, readErr)
		}
		check(t, server.Restart())
		recovers(t, s)
		equal(t, "changes", changes(t, s), 2*(round+1))
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	t.Run("errors hold no password", func(t *testing.T) {
		for _, form := range []string{
			"postgres://postgres:hunter2@%s/postgres?sslmode=disable",
			"postgres://postgres@%s/postgres?sslmode=disable&password=hunter2",
			"postgres://countersign:hunter2@%s/missing?sslmode=disable",
			"postgres://countersign:hunter2@%s/postgres?sslmode=require",
			"postgres://countersign:hunter2@%s/postgres?sslmode=bogus",
			"postgres://postgres:hunter2%%zz@%s/postgres?sslmode=disable",
		} {
			_, err := Open(t.Context(), fmt.Sprintf(form, server.Addr()))
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: %v", form, err)
			}
		}
		// Read as a URL, the start of this "password" is the port, and the rest the database.
		_, err := Open(t.Context(), "postgres://"+server.Addr()+"/hunter2@"+server.Addr())
		wantError(t, err, "not escaped")
	})
	t.Run("writers see each other under any default isolation", func(t *testing.T) {
		writersTakeTurns(t, server.Database(t)+"&default_transaction_isolation=serializable")
	})
	t.Run("a hung writer is cut off", func(t *testing.T) {
		check(t, openStore(t, server.Database(t)).write(t.Context(), func(tx *writer) error {
			limit, err := one(tx, scanValue[string], `SHOW idle_in_transaction_session_timeout`)
			equal(t, "limit", limit, "10s")
			return err
		}))
	})
	t.Run("an interrupted writer frees the lock", func(t *testing.T) { interruptedWriterFreesTheLock(t, server.Database(t)) })
	t.Run("the clock is read after the lock", func(t *testing.T) { clockFollowsLock(t, server.Database(t)) })
	t.Run("a migration waits for another", func(t *testing.T) {
		database := server.Database(t)
		other := must(raw(t, database).Begin())
		must(other.Exec(postgresSchema.lock))
		opened := make(chan error, 1)
		go func() {
			s, err := Open(t.Context(), database)
			if err == nil {
				err = s.Close()
			}
			opened <- err
		}()
		for waiters := 0; waiters == 0; {
			if len(opened) > 0 {
				t.Fatalf("it did not wait: %v", <-opened)
			}
			check(t, other.QueryRow(`SELECT COUNT(*) FROM pg_locks WHERE NOT granted`).Scan(&waiters))
		}
		check(t, errors.Join(other.Rollback(), <-opened))
	})
	t.Run("schema 1 is migrated", func(t *testing.T) { migratesSchema1(t, server.Database(t)) })
	t.Run("the schemas agree", func(t *testing.T) { schemasAgree(t, server.Database(t)) })
	t.Run("hot queries use their indexes", func(t *testing.T) { queriesUseIndexes(t, server.Database(t)) })
}

func TestAWriterThatStopsInMidBatchIsEvicted(t *testing.T) {
	t.Parallel()
	database := startPostgres(t).Database(t)
	s, stuck := openStore(t, database), must(pgx.Connect(t.Context(), database))
	defer stuck.Close(t.Context())
	must(stuck.Exec(t.Context(), `BEGIN`))
	must(stuck.Exec(t.Context(), takeLock, writerLock))
	wire := stuck.PgConn().Frontend()
	wire.SendParse(&pgproto3.Parse{Query: `SELECT 1`})
	check(t, wire.Flush())
	try := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		return s.Update(ctx, change)
	}
	for tries := 1; try() != nil; tries++ {
		if tries == 30 {
			t.Fatal("the lock is still held")
		}
	}
}

func TestSpillsPassword(t *testing.T) {
	for url, want := range map[string]bool{
		"postgres://u:p@ss@h/db": true, "postgres://u:12/ss@h/db": true, "postgres://u:1?s=s@h/db": true, "postgres://u:#ss@h/db": true,
		"postgres://u:p%40ss@h:5432/db": false, "postgres://u@h:5432/db": false, "postgres://h:5432/db": false, "postgres:///db": false,
	} {
		equal(t, url, spillsPassword(url), want)
	}
}
