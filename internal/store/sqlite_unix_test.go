//go:build unix

package store

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/internal/gate"
)

func init() { roles["starve"] = starve }

// withoutRoom has the kernel refuse this process's writes beyond 1 MiB of a file.
func withoutRoom(fn func() error) error {
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before); err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: before.Max}); err != nil {
		return err
	}
	if fn() == nil {
		return errors.New("a write succeeded without room for it")
	}
	return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)
}

func starve(database string) error {
	announceAndWait()
	ctx := context.Background()
	s := must(Open(ctx, database))
	defer s.Close()
	// This fits SQLite's cache, so it is the commit that fails.
	lateOverflow := func(tx gate.Tx) error {
		return errors.Join(change(tx), tx.SaveOutput("a", gate.Output{Text: make([]byte, 1200<<10)}))
	}
	backup := func(name string) error {
		return s.Backup(ctx, filepath.Join(filepath.Dir(database), name), unrecorded)
	}
	return errors.Join(
		withoutRoom(func() error { return s.Update(ctx, overflow) }),
		withoutRoom(func() error { return s.Update(ctx, lateOverflow) }),
		s.Update(ctx, overflow),
		withoutRoom(func() error { return backup("cut-short.db") }),
		backup("whole.db"),
	)
}

func TestWritesThatTheKernelRefuses(t *testing.T) {
	t.Parallel()
	path := sqlitePath(t)
	child, resume := startChild(t, "starve", path)
	check(t, errors.Join(resume.Close(), child.Wait()))
	equal(t, "files", files(filepath.Dir(path)), []string{"countersign.db", "whole.db"})
	equal(t, "changes", changes(t, openStore(t, path)), 2)
}
