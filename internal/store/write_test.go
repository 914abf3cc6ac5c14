package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
)

var errRefused = errors.New("refused")

// inOneGroup queues the writers behind one that is held back, so that all share
// its transaction. It fails if one returns, or shows, before the last has run.
func inOneGroup(t *testing.T, database string, writers ...func(gate.Tx) error) (errs []error, stored []gate.UserID) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, database)
		people := func() (ids []gate.UserID) {
			for _, p := range must(reader{s.engine.reader(t.Context())}.People()) {
				ids = append(ids, p.ID)
			}
			return ids
		}
		first, last := make(chan struct{}), make(chan struct{})
		hold := func(until chan struct{}) func(gate.Tx) error {
			return func(gate.Tx) error { <-until; return nil }
		}
		all := slices.Concat([]func(gate.Tx) error{hold(first)}, writers, []func(gate.Tx) error{hold(last)})
		results := make([]error, len(all))
		returned := make(chan int, len(all))
		var wg sync.WaitGroup
		for i, fn := range all {
			wg.Go(func() {
				defer func() {
					if err, panicked := recover().(error); panicked {
						results[i] = err
					}
				}()
				if results[i] = s.Update(t.Context(), fn); results[i] == nil || errors.Is(results[i], errRefused) {
					returned <- i
				}
			})
			synctest.Wait()
		}
		close(first)
		synctest.Wait()
		if len(returned) > 0 || len(people()) > 0 {
			t.Error("a write was confirmed, or could be read, before its transaction ended")
		}
		close(last)
		wg.Wait()
		errs, stored = results[1:len(all)-1], people()
	})
	return errs, stored
}

func saving(id gate.UserID, then func(gate.Tx) error) func(gate.Tx) error {
	return func(tx gate.Tx) error {
		if err := tx.SavePerson(&gate.Person{ID: id}); err != nil || then == nil {
			return err
		}
		return then(tx)
	}
}

func writersInAGroupFailAlone(t *testing.T, database string) {
	errPanicked := errors.New("panicked")
	errs, stored := inOneGroup(t, database,
		saving("UONE", nil),
		saving("UREFUSED", func(gate.Tx) error { return errRefused }),
		saving("UPANICKED", func(gate.Tx) error { panic(errPanicked) }),
		saving("UTWO", nil),
	)
	if want := []error{nil, errRefused, errPanicked, nil}; !slices.Equal(errs, want) {
		t.Errorf("the writers got %v, want %v", errs, want)
	}
	if want := []gate.UserID{"UONE", "UTWO"}; !slices.Equal(stored, want) {
		t.Errorf("stored %v, want %v", stored, want)
	}
}

func failedStatementFailsItsGroup(t *testing.T, database string) {
	claim := func(tx gate.Tx) error { return tx.ClaimKey("key", "UONE") }
	errs, stored := inOneGroup(t, database,
		saving("UONE", claim),
		func(gate.Tx) error { return errRefused }, // perhaps because of the claim, which does not stand
		saving("UTWO", claim),
	)
	for i, err := range errs {
		if err == nil || errors.Is(err, errRefused) {
			t.Errorf("writer %d got %v, want the database's error", i, err)
		}
	}
	if len(stored) > 0 {
		t.Errorf("stored %v, want nothing", stored)
	}
}

func undoneEntriesAreForgotten(t *testing.T, database string) {
	errs, _ := inOneGroup(t, database,
		change,
		func(tx gate.Tx) error { return cmp.Or(change(tx), errRefused) },
		func(tx gate.Tx) error {
			equal(t, "the undone entry's hashes", must(tx.LogHashes(1))[1], nil)
			return change(tx)
		},
	)
	equal(t, "errors", errs, []error{nil, errRefused, nil})
	equal(t, "changes", changes(t, openStore(t, database)), 2)
}

// aWriterSeesTheLastWritersWork has one process begin while another still holds the lock.
func aWriterSeesTheLastWritersWork(t *testing.T, database string) {
	first, second := openStore(t, database), openStore(t, database)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	update(t, first, func(tx gate.Tx) error {
		waiting.Go(func() {
			err := second.Update(t.Context(), func(tx gate.Tx) error {
				if key, size := must(tx.Installation()).AuditKey, must(tx.LogSize()); key != "first" || size != 1 {
					t.Errorf("the second writer saw the key %q and %d entries, want the first's key and entry", key, size)
				}
				err := tx.SaveInstallation(gate.Installation{AuditKey: "second"})
				if key := must(tx.Installation()).AuditKey; key != "second" {
					t.Errorf("the second writer saw the key %q after it had saved its own", key)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
		time.Sleep(100 * time.Millisecond) // for the second to ask for the lock
		return cmp.Or(change(tx), tx.SaveInstallation(gate.Installation{AuditKey: "first"}))
	})
}

func hangingUpFailsNobodyElse(t *testing.T, database string) {
	synctest.Test(t, func(t *testing.T) {
		s, goOn, results := openStore(t, database), make(chan struct{}), make(chan error, 3)
		// The first hangs up while it is alone, and the third after the second has written.
		for _, hangsUp := range []bool{true, false, true} {
			go func() {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				err := s.Update(ctx, func(tx gate.Tx) error {
					<-goOn
					err := change(tx)
					if hangsUp {
						cancel()
						synctest.Wait()
					}
					return err
				})
				if !hangsUp {
					results <- err
				}
			}()
			synctest.Wait()
		}
		close(goOn)
		check(t, <-results)
		if n := changes(t, s); n < 2 {
			t.Errorf("%d changes, want the second's and the third's", n)
		}
	})
}

func interruptedWriterFreesTheLock(t *testing.T, database string) {
	s := openStore(t, database)
	pool := s.engine.(*postgresEngine).db
	for _, after := range []time.Duration{0, 50 * time.Millisecond} { // before its statement, and during it
		tx := must(s.engine.begin(t.Context()))
		check(t, change(newWriter(tx)))
		open := pool.Stats().OpenConnections
		if time.AfterFunc(after, tx.interrupt); after == 0 {
			tx.interrupt()
		}
		equal(t, "error", cmp.Or(tx.exec(`SELECT pg_sleep(600)`), tx.commit()), errNoAnswer)
		tx.rollback()
		equal(t, "connections", pool.Stats().OpenConnections, open-1)
		update(t, openStore(t, database), change)
	}
	equal(t, "changes", changes(t, s), 2)
}
