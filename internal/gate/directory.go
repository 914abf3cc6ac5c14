package gate

import (
	"context"

	"github.com/countersign-bot/countersign/internal/directory"
)

const directoryPlace = "directory"

// LoadDirectory implements [directory.Store].
func (g *Gate) LoadDirectory(ctx context.Context) (*directory.Snapshot, error) {
	encrypted, err := fetch(ctx, g, func(tx *readTx) ([]byte, error) { return tx.db.Directory() })
	return decrypt[directory.Snapshot](g.keys, directoryPlace, encrypted), err
}

// SaveDirectory implements [directory.Store].
func (g *Gate) SaveDirectory(ctx context.Context, s *directory.Snapshot) error {
	encrypted := encrypt(g.keys, directoryPlace, s)
	return g.write(ctx, func(tx *writeTx) error { return tx.db.SaveDirectory(encrypted) })
}
