package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/countersign-bot/countersign/internal/gate"
)

func writerOf(s *Store) session { return s.engine.(*sqliteEngine).writer }

func TestCommitsAreSynced(t *testing.T) {
	t.Parallel()
	w := writerOf(openStore(t, sqlitePath(t)))
	equal(t, "journal mode", must(one(w, scanValue[string], `PRAGMA journal_mode`)), "wal")
	const full = 2
	equal(t, "synchronous", must(one(w, scanValue[int], `PRAGMA synchronous`)), full)
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	if mode := must(os.Stat(path)).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("%s has mode %v", path, mode)
	}
}

func files(dir string) []string { return column(must(os.ReadDir(dir)), os.DirEntry.Name) }

func TestFilesArePrivateAndNamedAsGiven(t *testing.T) {
	names := []string{"plain.db", "with space & é#1 %41.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=memory", "file:x.db", ":memory:", "it's \"a\\b\"\n", "-x")
	}
	for _, name := range names {
		t.Chdir(t.TempDir())
		s := openStore(t, name)
		update(t, s, change)
		equal(t, "files", files("."), []string{name, name + "-shm", name + "-wal"})
		for _, file := range files(".") {
			wantPrivate(t, file)
		}
		check(t, s.Close())
		equal(t, "files once closed", files("."), []string{name})
	}
}

func TestPathsThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := Open(t.Context(), dir)
	wantError(t, err, dir, "not a file")
	_, err = Open(t.Context(), filepath.Join(dir, "missing", "x.db"))
	equal(t, "a missing folder is reported", errors.Is(err, os.ErrNotExist), true)
	_, err = OpenReadOnly(t.Context(), filepath.Join(dir, "x.db"))
	equal(t, "a missing file is reported", errors.Is(err, os.ErrNotExist), true)
	equal(t, "files", files(dir), nil)
}

func TestRefusedFilesStayUntouched(t *testing.T) {
	t.Parallel()
	newer := func(t *testing.T, path string) {
		s := openStore(t, path)
		check(t, writerOf(s).exec(fromTheFuture))
		check(t, s.Close())
	}
	newerAfterCrash := func(t *testing.T, path string) {
		live := sqlitePath(t)
		check(t, writerOf(openStore(t, live)).exec(fromTheFuture))
		for _, suffix := range []string{"", "-wal"} {
			check(t, os.WriteFile(path+suffix, must(os.ReadFile(live+suffix)), 0o600))
		}
	}
	text := func(t *testing.T, path string) {
		check(t, os.WriteFile(path, bytes.Repeat([]byte("site: acme\n"), 99), 0o600))
	}
	foreign := func(t *testing.T, path string) {
		check(t, createPrivate(path))
		must(raw(t, path).Exec(`CREATE TABLE invoices (id)`))
	}
	for name, c := range map[string]struct {
		create func(*testing.T, string)
		want   string
	}{
		"newer": {newer, "a newer Countersign"}, "newer, after a crash": {newerAfterCrash, "a newer Countersign"},
		"text": {text, "not a database"}, "foreign": {foreign, "another program's tables"},
	} {
		t.Run(name, func(t *testing.T) {
			path := sqlitePath(t)
			c.create(t, path)
			contents := func() [2][]byte {
				log, _ := os.ReadFile(path + "-wal")
				return [2][]byte{must(os.ReadFile(path)), log}
			}
			before := contents()
			for _, mode := range []access{readWrite, readOnly} {
				_, err := open(t.Context(), path, mode)
				wantError(t, err, path, c.want)
				if after := contents(); !bytes.Equal(after[0], before[0]) || !bytes.Equal(after[1], before[1]) {
					t.Fatal("the file has changed")
				}
			}
		})
	}
}

// overflow makes a change on each side of a write that does not fit, and like
// the gate goes on after the failure.
func overflow(tx gate.Tx) error {
	return errors.Join(change(tx), tx.SaveOutput("a", gate.Output{Text: make([]byte, 4<<20)}), change(tx))
}

// A page limit gives the error of a full disk, and the same automatic rollback.
func TestFullDatabase(t *testing.T) {
	t.Parallel()
	s := openStore(t, sqlitePath(t))
	limit := func(pages int) { check(t, writerOf(s).exec(fmt.Sprint(`PRAGMA max_page_count = `, pages))) }
	update(t, s, change)
	limit(100)
	wantError(t, s.Update(t.Context(), overflow), "disk is full")
	equal(t, "changes while full", changes(t, s), 1)
	limit(100000)
	update(t, s, overflow)
	equal(t, "changes with room again", changes(t, s), 3)
}
