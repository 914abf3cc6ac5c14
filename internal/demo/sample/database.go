package sample

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
)

// File is the name of the SQLite database.
const File = "sample-data.db"

// The accounts have a real table, for SQL fixes to act on. The rest of the data is one row of JSON.
const (
	accountsTable = `create table accounts (
		id integer primary key check (id >= 0), name text not null, invoices integer not null, daily_limit integer not null
	) strict;`
	restTable = `create table rest (json text not null); insert into rest values ('{}');`
)

// A transaction is a connection between its BEGIN and its COMMIT. A [sql.Tx] would hide the
// connection, which a fix needs in order to restrict it.
type transaction struct{ *sql.Conn }

// An openMode is SQLite's word for how to open a database.
type openMode string

const (
	existing openMode = "rw"
	fresh    openMode = "rwc"
	inMemory openMode = "memory"
)

// transact runs fn while no other process has the database, and commits unless it fails.
func transact(dir string, mode openMode, fn func(transaction) error) error {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(filepath.Join(dir, File))+"?mode="+string(mode)+
		"&_pragma=busy_timeout(10000)&_pragma=synchronous(off)&_pragma=temp_store(memory)")
	if err != nil {
		return err
	}
	defer db.Close() // which rolls back what is not committed
	conn, err := db.Conn(context.Background())
	if err != nil {
		return fmt.Errorf("%s: %w", File, err)
	}
	defer conn.Close()
	tx := transaction{conn}
	if err := tx.exec("begin immediate"); err != nil {
		return fmt.Errorf("%s: %w", File, err)
	}
	if err := fn(tx); err != nil {
		return err
	}
	return tx.exec("commit")
}

func (tx transaction) exec(query string, args ...any) error {
	_, err := tx.ExecContext(context.Background(), query, args...)
	return err
}

func (tx transaction) read() (d Data, err error) {
	var text []byte
	err = tx.QueryRowContext(context.Background(), `select json_set(json, '$.accounts', json((
		select json_group_array(json_object('id', cast(id as text), 'name', name, 'invoices', invoices, 'limit', daily_limit) order by id)
		from accounts))) from rest`).Scan(&text)
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	return d, err
}

func (tx transaction) write(d Data) error {
	err := tx.exec("delete from accounts")
	for _, a := range d.Accounts {
		err = errors.Join(err, tx.exec("insert into accounts values (?, ?, ?, ?)", a.ID, a.Name, a.Invoices, a.Limit))
	}
	d.Accounts = nil
	rest, bad := json.Marshal(d)
	return errors.Join(err, bad, tx.exec("update rest set json = ?", string(rest)))
}
