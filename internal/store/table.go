package store

import (
	"database/sql"
	"fmt"
	"strings"
)

// A table is a table's name, quoted.
type table string

// sqliteTables asks the database, so that no later migration's table is left
// behind. Names that start with "_" are those of tools such as Litestream.
func sqliteTables(s session) ([]table, error) {
	return all(s, scanValue[table], `SELECT format('"%w"', name) FROM sqlite_schema
		WHERE type = 'table' AND name <> $1 AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_*' ORDER BY name`, versionTable)
}

func (t table) count(s session) (int64, error) {
	return one(s, scanValue[int64], `SELECT COUNT(*) FROM `+string(t))
}

// copy replaces the table's rows in one database with those in another,
// holding few in memory.
func (t table) copy(from, to session) error {
	if _, err := to.exec(`DELETE FROM ` + string(t)); err != nil {
		return err
	}
	b := &batch{table: t, to: to}
	if err := from.query(b.add, `SELECT * FROM `+string(t)); err != nil {
		return err
	}
	if err := b.flush(); err != nil {
		return err
	}
	want, err := t.count(from)
	if err != nil {
		return err
	}
	got, err := t.count(to)
	if err == nil && got != want {
		return fmt.Errorf("%d of %d rows arrived", got, want)
	}
	return err
}

// A batch inserts many rows with one statement.
type batch struct {
	table   table
	to      session
	columns []string
	tuples  []string
	values  []any
}

const batchRows = 200

func (b *batch) add(rows *sql.Rows) (err error) {
	if b.columns, err = rows.Columns(); err != nil {
		return err
	}
	row := make([]any, len(b.columns))
	into := make([]any, len(row))
	for i := range row {
		into[i] = &row[i]
	}
	if err := rows.Scan(into...); err != nil {
		return err
	}
	marks := make([]string, len(row))
	for i, value := range row {
		if bytes, ok := value.([]byte); ok {
			value = blob(bytes)
		}
		b.values = append(b.values, value)
		marks[i] = fmt.Sprintf("$%d", len(b.values))
	}
	if b.tuples = append(b.tuples, "("+strings.Join(marks, ", ")+")"); len(b.tuples) < batchRows {
		return nil
	}
	return b.flush()
}

func (b *batch) flush() error {
	if len(b.tuples) == 0 {
		return nil
	}
	_, err := b.to.exec(fmt.Sprintf(`INSERT INTO %s (%s) VALUES %s`, b.table, strings.Join(b.columns, ", "), strings.Join(b.tuples, ", ")), b.values...)
	b.tuples, b.values = nil, nil
	return err
}
