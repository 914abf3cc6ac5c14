package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// all returns a query's rows, each as scan reads it.
func all[T any](s session, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := s.query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		row, err := scan(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// one returns a query's only row, or the zero T.
func one[T any](s session, scan func(*sql.Rows) (T, error), query string, args ...any) (row T, err error) {
	found, err := all(s, scan, query, args...)
	if len(found) > 0 {
		row = found[0]
	}
	return row, err
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func scanDoc[T any](rows *sql.Rows) (value T, err error) {
	var doc sql.RawBytes
	if err := rows.Scan(&doc); err != nil {
		return value, err
	}
	return value, decode(doc, &value)
}

func decode[T any](doc []byte, into *T) error {
	if err := json.Unmarshal(doc, into); err != nil {
		return fmt.Errorf("a stored %T is damaged: %w", *into, err)
	}
	return nil
}

// save runs a statement whose $1 is value as JSON.
func save[T any](s session, value T, query string, args ...any) error {
	doc, err := json.Marshal(value)
	if err == nil {
		_, err = s.exec(query, append([]any{string(doc)}, args...)...)
	}
	return err
}

func dueColumn(t time.Time) sql.NullInt64 {
	if t.IsZero() {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: t.UnixNano(), Valid: true}
}
