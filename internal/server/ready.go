package server

import (
	"errors"
	"os"

	"github.com/countersign-bot/countersign/internal/store"
)

// watchFile returns a check that a SQLite file is still the one that was opened.
// SQLite goes on writing to a deleted file, and all of that would be lost.
func watchFile(database string) (check func() error, err error) {
	if store.IsPostgres(database) {
		return func() error { return nil }, nil
	}
	opened, err := os.Stat(database)
	return func() error {
		if now, err := os.Stat(database); err != nil || !os.SameFile(opened, now) {
			return errors.New("the database file was removed or replaced while in use; stop the server")
		}
		return nil
	}, err
}
