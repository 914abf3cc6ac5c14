package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func unrecorded(context.Context) error { return nil }

func TestOpeningABackupVoidsWhatWasUnfinished(t *testing.T) {
	t.Parallel()
	ctx, original := t.Context(), newSite(t)
	path := filepath.Join(t.TempDir(), "it's 100% #1.db")
	check(t, original.store.Backup(ctx, path, original.gate.Host("test").RecordBackup))
	wantPrivate(t, path)

	// Looking at the copy neither changes it nor spends its mark.
	look := must(OpenReadOnly(ctx, path))
	equal(t, "marked", must(read(t, look).Installation()).Backup, true)
	equal(t, "log", verifiedLog(t, look), verifiedLog(t, original.store))
	equal(t, "people", must(read(t, look).People()), must(read(t, original.store).People()))
	equal(t, "notices", must(gatetest.Queued(read(t, look))), must(gatetest.Queued(read(t, original.store))))
	check(t, look.Close())
	equal(t, "files", files(filepath.Dir(path)), []string{filepath.Base(path)})

	equal(t, "the original is marked", must(read(t, original.store).Installation()).Backup, false)
	check(t, original.claim(ctx, original.gate))

	restored := openStore(t, path)
	g, r := must(openGate(ctx, restored)), read(t, restored)
	equal(t, "a second start", gate.KindOf(original.claim(ctx, g)), gate.Conflict)
	equal(t, "pending", must(r.Request(original.pending)).State, request.Unknown)
	equal(t, "cleared", must(r.Request(original.cleared)).State, request.Unknown)
	equal(t, "grant", must(r.Request(original.granted)).Grant.State, request.GrantStuck)
	equal(t, "still marked", must(r.Installation()).Backup, false)
	verifiedLog(t, restored)
}

func TestBackupIsConsistentBesideAWriter(t *testing.T) {
	t.Parallel()
	path, dir := sqlitePath(t), t.TempDir()
	s, server := openStore(t, path), openStore(t, path)
	ctx, stop := context.WithCancel(t.Context())
	var writing errgroup.Group
	writing.Go(func() (err error) {
		for ctx.Err() == nil && err == nil {
			err = server.Update(t.Context(), change)
		}
		return err
	})
	for i := range 5 {
		copyPath, before := filepath.Join(dir, fmt.Sprint(i)), must(read(t, s).LogSize())
		check(t, s.Backup(ctx, copyPath, unrecorded))
		if n := changes(t, openStore(t, copyPath)); int64(n) < before {
			t.Errorf("the copy has %d changes of %d", n, before)
		}
	}
	stop()
	check(t, writing.Wait())
}

func TestFailedBackupLeavesNothing(t *testing.T) {
	t.Parallel()
	s, dir := openStore(t, sqlitePath(t)), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	precious := func(name string) error { return os.WriteFile(in(name), []byte("precious"), 0o600) }
	check(t, errors.Join(precious("taken"), precious("stale-wal")))
	for name, want := range map[string]string{"taken": "exists", ".": "exists", "stale": "old -wal file", "x-journal": "for itself", "missing/x": "missing"} {
		err := s.Backup(t.Context(), in(name), func(context.Context) error { return errors.New("recorded in vain") })
		wantError(t, err, ErrDestination.Error(), want)
	}
	wantError(t, s.Backup(t.Context(), in("unaudited"), func(context.Context) error { return errors.New("no audit") }), "no audit")
	wantError(t, s.Backup(t.Context(), in("raced"), func(context.Context) error { return precious("raced") }), "no backup", "exists")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, s.Backup(ctx, in("interrupted"), unrecorded), "no backup")

	equal(t, "files", files(dir), []string{"raced", "stale-wal", "taken"})
	for _, name := range files(dir) {
		equal(t, name, string(must(os.ReadFile(in(name)))), "precious")
	}
}
