package store

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A table is a table's name.
type table string

// String quotes it for a statement.
func (t table) String() string { return pgx.Identifier{string(t)}.Sanitize() }

// sqliteTables asks the database, so that no later migration's table is left
// behind. Names that start with "_" are those of tools such as Litestream.
func sqliteTables(s querier) ([]table, error) {
	return all(s, scanValue[table], `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name <> $1 AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_*' ORDER BY name`, versionTable)
}

func (t table) count(s querier) (int64, error) {
	return one(s, scanValue[int64], `SELECT COUNT(*) FROM `+t.String())
}

// copy replaces the table's rows in one database with those in another,
// holding few in memory.
func (t table) copy(from reader, to *writer) error {
	columns, err := all(from, scanValue[string], `SELECT name FROM pragma_table_info($1)`, string(t))
	if err != nil {
		return err
	}
	to.memory = emptyMemory() // it may hold the rows that are replaced
	if err := to.exec(`DELETE FROM ` + t.String()); err != nil {
		return err
	}
	names := strings.Join(columns, ", ")
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, t, names, placeholders(len(columns)))
	err = from.query(func(row row) error {
		values, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		if err := row.Scan(into...); err != nil {
			return err
		}
		for i, value := range values {
			if bytes, ok := value.([]byte); ok {
				values[i] = blob(bytes)
			}
		}
		return to.exec(insert, values...)
	}, fmt.Sprintf(`SELECT %s FROM %s`, names, t))
	if err != nil {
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
