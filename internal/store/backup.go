package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

var errBackupPostgres = errors.New("'admin backup' copies SQLite, and this database is on PostgreSQL; use pg_dump, " +
	"and after each restore run 'countersign admin void' before any server starts, so that no request runs twice")

// ErrDestination marks a backup or move that was refused for where it should go.
var ErrDestination = errors.New("cannot use that destination")

// sidecars are the files that SQLite keeps beside a database, and replays or deletes.
var sidecars = []string{"-wal", "-shm", "-journal"}

// Backup writes a consistent copy of a SQLite database to a new file, without
// holding up writers. It calls record just before, once the file can be made.
// The file appears whole, and marked as a backup, or not at all.
func (s *Store) Backup(ctx context.Context, path string, record func(context.Context) error) error {
	source, ok := s.engine.(*sqliteEngine)
	if !ok {
		return errBackupPostgres
	}
	draft, err := draftFor(path)
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDestination, path, textfile.Cause(err))
	}
	defer os.Remove(draft)
	defer os.Remove(draft + "-journal")
	if err := record(ctx); err != nil {
		return err
	}
	if _, err = source.db.ExecContext(ctx, `VACUUM INTO $1`, draft); err == nil {
		err = markAsBackup(ctx, draft)
	}
	if err == nil {
		err = publish(draft, path)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	return nil
}

// draftFor creates an empty, private file beside path, if path is free.
func draftFor(path string) (string, error) {
	if err := vacant(path); err != nil {
		return "", err
	}
	for _, suffix := range sidecars {
		if strings.HasSuffix(strings.ToLower(path), suffix) {
			return "", fmt.Errorf("SQLite keeps names that end in %s for itself", suffix)
		}
		if errors.Is(vacant(path+suffix), errTaken) {
			return "", fmt.Errorf("an old %s file lies beside it, and SQLite would apply that to the copy", suffix)
		}
	}
	dir, err := filepath.Abs(filepath.Dir(path)) // SQLite would read a leading "file:" as a URI
	if err != nil {
		return "", err
	}
	f, err := os.CreateTemp(dir, ".countersign-*.partial")
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}

var errTaken = errors.New("it exists, and a backup never replaces anything")

func vacant(path string) error {
	_, err := os.Lstat(path)
	if err == nil {
		return errTaken
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// markAsBackup stays out of WAL mode, so that the copy is one file, which can
// be read on read-only media.
func markAsBackup(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", sqliteURI(path, readWrite))
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.PingContext(ctx); err != nil {
		return err
	}
	w := newWriter(&statements{on: db})
	site, err := w.Installation()
	if err != nil {
		return err
	}
	site.Backup = true
	return w.SaveInstallation(site) // its commit syncs the whole file
}

// publish gives a finished file its name. Unlike a rename, a link cannot
// replace a file that has appeared in the meantime.
func publish(draft, path string) error {
	if os.Link(draft, path) != nil {
		// Either the name is taken, or this file system has no links.
		if err := vacant(path); err != nil {
			return fmt.Errorf("%s: %w", path, textfile.Cause(err))
		}
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	textfile.SyncName(path)
	return nil
}
