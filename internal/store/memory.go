package store

import (
	"database/sql"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"
)

// A memory is what a write transaction already knows of the records that nearly every
// writer reads. It stays true because nobody else writes until the transaction ends.
type memory struct {
	installation []byte // as stored; nil if it is not known
	logSize      sql.NullInt64
	logHashes    map[int64][]tlog.Hash
}

func emptyMemory() memory { return memory{logHashes: map[int64][]tlog.Hash{}} }

// selectLogEdge reads the audit log's latest records, and those that complete its full subtrees, whose
// hashes the next entries build on. The LIMIT makes PostgreSQL look each one up by its key.
const selectLogEdge = `WITH log AS (SELECT MAX(idx) + 1 AS size FROM audit_entries), wanted (idx) AS (
		SELECT size - n FROM log, generate_series(1, 16) AS n
		UNION SELECT (size >> level << level) - 1 FROM log, generate_series(1, 32) AS level
	) SELECT idx, hashes FROM wanted, LATERAL (SELECT hashes FROM audit_entries WHERE idx = wanted.idx LIMIT 1) AS entry`

// readAhead fills the memory when the batch is sent. The batch must take the writers' lock first.
func (m *memory) readAhead(batch *pgx.Batch) {
	batch.Queue(selectSingleton, "installation").Query(func(rows pgx.Rows) error {
		return eachRow(rows, func(row row) error { return row.Scan(&m.installation) })
	})
	batch.Queue(selectLogEdge).Query(func(rows pgx.Rows) error {
		err := eachRow(rows, scanHashes(m.logHashes))
		m.logSize = sql.NullInt64{Int64: sizeOf(m.logHashes), Valid: err == nil}
		return err
	})
}
