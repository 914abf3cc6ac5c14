package store

import (
	"database/sql"
	"iter"
	"maps"
	"math"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/audit"
)

func (r reader) LogSize() (int64, error) {
	return one(r, scanValue[int64], `SELECT COALESCE(MAX(idx), -1) + 1 FROM audit_entries`)
}

func (w *writer) LogSize() (size int64, err error) {
	if !w.logSize.Valid {
		size, err = w.reader.LogSize()
		w.logSize = sql.NullInt64{Int64: size, Valid: err == nil}
	}
	return w.logSize.Int64, err
}

func (r reader) LogHashes(indexes ...int64) (map[int64][]tlog.Hash, error) {
	if len(indexes) == 0 {
		return map[int64][]tlog.Hash{}, nil
	}
	args := make([]any, len(indexes))
	for i, index := range indexes {
		args[i] = index
	}
	return r.hashesOf(placeholders(len(args)), args...)
}

func (r reader) hashesOf(indexes string, args ...any) (map[int64][]tlog.Hash, error) {
	found := map[int64][]tlog.Hash{}
	return found, r.query(scanHashes(found), `SELECT idx, hashes FROM audit_entries WHERE idx IN (`+indexes+`)`, args...)
}

func scanHashes(into map[int64][]tlog.Hash) func(row) error {
	return func(row row) error {
		var index int64
		var joined []byte
		err := row.Scan(&index, &joined)
		into[index] = splitHashes(joined)
		return err
	}
}

// sizeOf returns the size of a log, given some of its records that include the last.
func sizeOf(hashes map[int64][]tlog.Hash) (size int64) {
	for index := range hashes {
		size = max(size, index+1)
	}
	return size
}

func (w *writer) LogHashes(indexes ...int64) (map[int64][]tlog.Hash, error) {
	found, err := w.reader.LogHashes(slices.DeleteFunc(slices.Clone(indexes), func(i int64) bool { return w.logHashes[i] != nil })...)
	maps.Copy(w.logHashes, found)
	return w.logHashes, err
}

func (r reader) LogEnd(also int64) (size int64, hashes map[int64][]tlog.Hash, err error) {
	hashes, err = r.hashesOf(`$1, (SELECT MAX(idx) FROM audit_entries)`, also)
	return sizeOf(hashes), hashes, err
}

func (w *writer) LogEnd(also int64) (int64, map[int64][]tlog.Hash, error) {
	if w.logSize.Valid {
		hashes, err := w.LogHashes(also, w.logSize.Int64-1)
		return w.logSize.Int64, hashes, err
	}
	size, hashes, err := w.reader.LogEnd(also)
	w.logSize = sql.NullInt64{Int64: size, Valid: err == nil}
	maps.Copy(w.logHashes, hashes)
	return size, hashes, err
}

// splitHashes pads a damaged column, so that it fails to verify and not to load.
func splitHashes(joined []byte) (hashes []tlog.Hash) {
	for part := range slices.Chunk(joined, tlog.HashSize) {
		var hash tlog.Hash
		copy(hash[:], part)
		hashes = append(hashes, hash)
	}
	return hashes
}

func (w *writer) AddRecord(record audit.Record) error {
	var joined []byte
	for _, hash := range record.Hashes {
		joined = append(joined, hash[:]...)
	}
	w.logSize, w.logHashes[record.Index] = sql.NullInt64{Int64: record.Index + 1, Valid: true}, record.Hashes
	return w.exec(`INSERT INTO audit_entries (idx, entry, hashes) VALUES ($1, $2, $3)`, record.Index, string(record.Data), blob(joined))
}

func (w *writer) AddCheckpoint(c audit.Checkpoint) error {
	return w.exec(`INSERT INTO audit_checkpoints (size, note) VALUES ($1, $2) ON CONFLICT (size) DO NOTHING`, c.Size, string(c.Note))
}

func (r reader) Records() iter.Seq2[audit.Record, error] { return r.RecordsAfter(math.MinInt64) }

func (r reader) RecordsAfter(index int64) iter.Seq2[audit.Record, error] {
	scan := func(row row) (record audit.Record, err error) {
		var joined []byte
		err = row.Scan(&record.Index, &record.Data, &joined)
		record.Hashes = splitHashes(joined)
		return record, err
	}
	return pages(r, scan, func(record audit.Record) int64 { return record.Index }, index,
		`SELECT idx, entry, hashes FROM audit_entries WHERE idx > $1 ORDER BY idx LIMIT $2`)
}

func (r reader) Checkpoints() iter.Seq2[audit.Checkpoint, error] {
	scan := func(row row) (c audit.Checkpoint, err error) {
		err = row.Scan(&c.Size, &c.Note)
		return c, err
	}
	return pages(r, scan, func(c audit.Checkpoint) int64 { return c.Size }, math.MinInt64,
		`SELECT size, note FROM audit_checkpoints WHERE size > $1 ORDER BY size LIMIT $2`)
}

const pageSize = 1000

// pages streams a table by its key, after start. No cursor stays open between pages, so the
// consumer may run other queries, and a slow one holds nothing up.
func pages[T any](s querier, scan func(row) (T, error), key func(T) int64, start int64, query string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after := start; ; {
			page, err := all(s, scan, query, after, pageSize)
			if err != nil {
				var zero T
				yield(zero, err)
			}
			if len(page) == 0 {
				return
			}
			for _, value := range page {
				if !yield(value, nil) {
					return
				}
			}
			after = key(page[len(page)-1])
		}
	}
}
