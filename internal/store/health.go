package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
)

// Health costs one query. Writers that share a transaction share that, and on PostgreSQL it comes with the lock.
func (r reader) Health() (gate.Health, error) { return r.health() }

// Check fails if the database cannot be written now, or its schema has changed.
// It commits a write that leaves nothing behind, so a full disk fails it too.
func (s *Store) Check(ctx context.Context) error {
	err := s.write(ctx, func(tx *writer) error {
		if health, err := tx.health(); err != nil {
			return err
		} else if health.SchemaChanged {
			return errSchemaChanged
		}
		_ = tx.exec(`INSERT INTO singletons (name, doc) VALUES ('check', '')`) // the next statement repeats its error
		return tx.exec(`DELETE FROM singletons WHERE name = 'check'`)
	})
	if err != nil {
		return fmt.Errorf("cannot write to the database: %w", err)
	}
	return nil
}

var errSchemaChanged = errors.New("another version of Countersign has changed its schema; run that version")

func (s *statements) health() (gate.Health, error) {
	version, err := one(s, scanValue[int64], selectVersion)
	return gate.Health{SchemaChanged: version != latestVersion()}, err
}

func (tx *sqliteTx) health() (gate.Health, error) { return tx.healthOnce() }

// healthColumns are what scanHealth reads on PostgreSQL.
const healthColumns = `clock_timestamp(), (` + selectVersion + `)`

func scanHealth(row row) (health gate.Health, err error) {
	var version int64
	err = row.Scan(&health.Clock, &version)
	health.SchemaChanged = version != latestVersion()
	return health, err
}

func (s postgresReader) health() (gate.Health, error) {
	return one(s, scanHealth, `SELECT `+healthColumns)
}

// health moves the clock that was read with the lock forward by the time since.
func (tx *postgresTx) health() (gate.Health, error) {
	health := tx.atLock
	health.Clock = health.Clock.Add(time.Since(tx.locked))
	return health, nil
}

func (f *failStop) health() (health gate.Health, err error) {
	if f.err == nil {
		health, f.err = f.session.health()
	}
	return health, f.err
}
