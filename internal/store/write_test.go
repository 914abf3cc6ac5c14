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

// givingUpFailsNobodyElse has one writer's context end at once, and the next
// take so long that the first stops waiting.
func givingUpFailsNobodyElse(t *testing.T, database string) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, database)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		first := make(chan error)
		go func() {
			first <- s.Update(ctx, func(tx gate.Tx) error {
				cancel()
				time.Sleep(grace / 2) // for the next to queue
				return change(tx)
			})
		}()
		synctest.Wait()
		update(t, s, func(tx gate.Tx) error {
			equal(t, "the first's error", <-first, errNoAnswer)
			return change(tx)
		})
		equal(t, "changes", changes(t, s), 2)
	})
}

func interruptedWriterFreesTheLock(t *testing.T, database string) {
	s := openStore(t, database)
	for _, statement := range []string{`SELECT pg_sleep(600)`, `SELECT 1`} {
		tx := must(s.engine.begin(t.Context()))
		check(t, change(newWriter(tx)))
		if statement == `SELECT 1` {
			tx.interrupt()
		} else {
			time.AfterFunc(50*time.Millisecond, tx.interrupt)
		}
		equal(t, "error", cmp.Or(tx.exec(statement), tx.commit()), errNoAnswer)
		tx.rollback()
		update(t, openStore(t, database), change)
	}
	equal(t, "changes", changes(t, s), 2)
}
