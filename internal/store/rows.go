package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/request"
)

// all returns a query's rows, each as scan reads it.
func all[T any](s querier, scan func(row) (T, error), query string, args ...any) (found []T, err error) {
	if !storable(args) {
		return nil, nil // no row has such a key
	}
	err = s.query(func(row row) error {
		value, err := scan(row)
		found = append(found, value)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return found, nil
}

type cursor interface {
	row
	Next() bool
	Err() error
}

func eachRow(rows cursor, each func(row) error) error {
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// storable reports whether PostgreSQL could hold every string as text. SQLite
// is held to the same, so that the two behave alike and a move cannot fail.
func storable(args []any) bool {
	for _, arg := range args {
		if text, ok := arg.(string); ok && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			return false
		}
	}
	return true
}

// one returns a query's only row, or the zero T.
func one[T any](s querier, scan func(row) (T, error), query string, args ...any) (value T, err error) {
	found, err := all(s, scan, query, args...)
	if len(found) > 0 {
		value = found[0]
	}
	return value, err
}

func scanValue[T any](row row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

func scanDoc[T any](row row) (value T, err error) {
	var doc []byte
	if err := row.Scan(&doc); err != nil {
		return value, err
	}
	return value, decode(doc, &value)
}

func decode[T any](doc []byte, into *T) error {
	if err := request.Unmarshal(doc, into); err != nil {
		return fmt.Errorf("a stored %T is damaged: %w", *into, err)
	}
	return nil
}

// save runs a statement whose $1 is value as JSON.
func save[T any](w *writer, value T, query string, args ...any) error {
	doc, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.exec(query, append([]any{string(doc)}, args...)...)
}

func dueColumn(t time.Time) sql.NullInt64 {
	if t.IsZero() {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: nanos(t), Valid: true}
}

// nanos is UnixNano, but keeps times beyond its range in order: a far deadline
// must not wrap round and fall due.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// blob keeps no bytes from becoming NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// placeholders returns "$1, $2" and so on.
func placeholders(n int) string {
	marks := make([]string, n)
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	return strings.Join(marks, ", ")
}

// bit is a boolean as both databases store it.
func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
