package sample

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/countersign-bot/countersign/internal/text/phrase"
)

const (
	fixTimeLimit = 5 * time.Second
	longestValue = 64 << 10 // in bytes, of any string or blob that a fix makes
)

var errNotAllowed = errors.New("a fix can hold only INSERT, UPDATE, DELETE and SELECT on the table accounts, with no recursion, and no BEGIN or COMMIT")

// runFix runs a text of any number of statements, and returns what they do to the table. SQLite
// calls the authorizer as it compiles each, so nothing here parses SQL. The text cannot end the
// transaction, within which SQLite also refuses VACUUM.
func (tx transaction) runFix(text string) (effects []string, err error) {
	refused := false
	authorize := func(action sqlite.AuthorizerActionCode, table, column, _, _ string) sqlite.AuthorizerReturnCode {
		if action == sqlite.AuthSelect || action == sqlite.AuthFunction {
			return sqlite.AuthorizerOK
		}
		effect, allowed := map[sqlite.AuthorizerActionCode]string{
			sqlite.AuthRead: "", sqlite.AuthInsert: "inserts accounts", sqlite.AuthDelete: "deletes accounts", sqlite.AuthUpdate: "updates accounts." + column,
		}[action]
		if !allowed || table != "accounts" {
			refused = true
			return sqlite.AuthorizerDeny
		}
		if effect != "" && !slices.Contains(effects, effect) {
			effects = append(effects, effect)
		}
		return sqlite.AuthorizerOK
	}
	lift, err := tx.restrict(authorize)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), fixTimeLimit)
	defer cancel()
	switch _, err = tx.ExecContext(ctx, text); {
	case refused:
		return nil, errNotAllowed
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("the fix took more than %s", fixTimeLimit)
	case err != nil:
		return nil, err
	}
	return effects, lift()
}

// restrict holds the connection to an authorizer and to longestValue, until lift is called.
func (tx transaction) restrict(authorize sqlite.AuthorizerFn) (lift func() error, err error) {
	register := func(fn sqlite.AuthorizerFn) error {
		return tx.Raw(func(conn any) error { return conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(fn) })
	}
	usual, err := sqlite.Limit(tx.Conn, sqlite3.SQLITE_LIMIT_LENGTH, longestValue)
	return func() error {
		_, err := sqlite.Limit(tx.Conn, sqlite3.SQLITE_LIMIT_LENGTH, usual)
		return errors.Join(err, register(nil))
	}, errors.Join(err, register(authorize))
}

// previewFix runs before anybody has approved, so it never opens the data. It tries the text on
// an empty table in memory, which takes no rows, since one built from missing data could break a constraint.
func previewFix(text string) (said string, err error) {
	err = transact("", inMemory, func(tx transaction) error {
		if err := tx.exec(accountsTable + "create trigger stay_empty before insert on accounts begin select raise(ignore); end"); err != nil {
			return err
		}
		effects, err := tx.runFix(text)
		said = "Tried on an empty table, it:\n" + cmp.Or(strings.Join(effects, "\n"), "changes nothing")
		return err
	})
	return said, err
}

func (e *edit) fix(args []string) (err error) {
	if _, err := e.tx.runFix(args[0]); err != nil {
		return err
	}
	var changed int
	if err := e.tx.QueryRowContext(context.Background(), "select total_changes()").Scan(&changed); err != nil {
		return err
	}
	e.say("changed %s, in one transaction", phrase.Count(changed, "row", "rows"))
	*e.Data, err = e.tx.read()
	return err
}
