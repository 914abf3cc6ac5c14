package executor

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/text/textfile"
	"github.com/countersign-bot/countersign/signed"
)

// A record is a request that was started, or refused for good. Its JSON is its stored form.
type record struct {
	signed.Request
	Approved  config.Operation // as configured at the start, so that a later edit cannot lose the revert
	SameGrant request.Digest
	Run       attempt
	Revert    *attempt  // the latest
	Due       time.Time // of the revert; zero if none is to come
}

// An attempt is one try of a run or a revert.
type attempt struct {
	runner.Result
	Ended time.Time // if Lost, the latest time at which the command can end
	Lost  bool      // no result has been recorded
	Again bool      `json:",omitzero"` // it repeats a revert that did not succeed
}

// underWay is what stays on record if the executor dies during a step.
func underWay(step config.Step, now time.Time) attempt {
	return attempt{Result: runner.Result{Status: runner.Unknown, Summary: "started, and no result is recorded"}, Ended: now.Add(step.Timeout + runner.TimeToReport), Lost: true}
}

// mayStillRun reports whether the command may have outlived a crash, and so may
// yet grant what a revert would have taken back.
func (r *record) mayStillRun(now time.Time) bool { return r.Run.Lost && now.Before(r.Run.Ended) }

// answer returns what the server is told of the run.
func (r *record) answer() (runner.Result, error) {
	if r.Run.Refused {
		return runner.Result{}, refusal{errors.New(r.Run.Summary)}
	}
	return r.Run.Result, nil
}

// A ledger keeps records for ever. A write that returns nil has reached the disk.
type ledger struct {
	*sql.DB
	path    string
	file    fs.FileInfo // as it was opened
	created time.Time   // it knows of nothing that ran before this
}

// revertFailed selects the records whose latest revert has not succeeded.
const revertFailed = `json_extract(CAST(record AS TEXT), '$.Revert.Status') <> 'succeeded'`

const schema = `
CREATE TABLE IF NOT EXISTS runs (
	id TEXT PRIMARY KEY, operation TEXT NOT NULL, requester TEXT NOT NULL, same_grant TEXT NOT NULL, due INTEGER, record BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS runs_by_requester ON runs (operation, requester);
CREATE INDEX IF NOT EXISTS runs_by_due ON runs (due) WHERE due IS NOT NULL;
CREATE INDEX IF NOT EXISTS runs_unreverted ON runs (same_grant) WHERE ` + revertFailed

func openLedger(path string, now time.Time) (l ledger, err error) {
	if l.DB, err = store.OpenExclusive(path, "runs", schema); err != nil {
		return l, err
	}
	l.path = path
	if l.file, err = os.Stat(path); err == nil {
		l.created, err = l.creation(now)
	}
	if err != nil {
		return l, errors.Join(err, l.Close())
	}
	return l, nil
}

// creation returns when the database was made, and records now if it is new. The time is kept in
// SQLite's user_version, since a released executor refuses a file with another table. For a
// database that was in use before it had such a time, the answer is 1970.
func (l ledger) creation(now time.Time) (time.Time, error) {
	var seconds int32
	var used bool
	err := l.QueryRow(`SELECT user_version, EXISTS (SELECT 1 FROM runs) FROM pragma_user_version`).Scan(&seconds, &used)
	if err == nil && seconds == 0 && !used {
		seconds = int32(now.Unix()) //nolint:gosec // It is read back unsigned, which lasts until 2106.
		_, err = l.Exec(fmt.Sprint(`PRAGMA user_version = `, seconds))
	}
	return time.Unix(int64(uint32(seconds)), 0), err //nolint:gosec // Likewise.
}

// inPlace fails once the file is deleted. SQLite would go on writing to it, and a restart would then forget.
func (l ledger) inPlace() error {
	if file, err := os.Stat(l.path); err != nil || !os.SameFile(file, l.file) {
		return errors.New("the database's file has been deleted or replaced; nothing starts until the executor is restarted")
	}
	return nil
}

// writable fails unless the disk has room for a record with the longest output.
func (l ledger) writable() error {
	if err := l.inPlace(); err != nil {
		return err
	}
	probe := l.path + "-probe"
	defer os.Remove(probe)
	if err := os.WriteFile(probe, make([]byte, 4*runner.MaxOutput), 0o600); err != nil {
		return fmt.Errorf("the database's folder cannot be written to: %w", textfile.Cause(err))
	}
	return nil
}

func (r *record) dueColumn() sql.NullInt64 {
	return sql.NullInt64{Int64: r.Due.UnixMilli(), Valid: !r.Due.IsZero()}
}

// insert fails for an id that is already there.
func (l ledger) insert(r *record) error {
	data, err := json.Marshal(r)
	if err = errors.Join(err, l.inPlace()); err != nil {
		return err
	}
	operation := r.Operation
	if r.Run.Refused { // lastLike must not take it for a run, whose cooldown it would end
		operation = ""
	}
	_, err = l.Exec(`INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)`, r.ID, operation, r.Requester, r.SameGrant, r.dueColumn(), data)
	return err
}

// update changes all of the records, or none.
func (l ledger) update(records ...*record) error {
	tx, err := l.Begin()
	if err != nil {
		return err
	}
	for _, r := range records {
		data, err := json.Marshal(r)
		if err == nil {
			_, err = tx.Exec(`UPDATE runs SET due = ?, record = ? WHERE id = ?`, r.dueColumn(), data, r.ID)
		}
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// find returns nil if the request was never started.
func (l ledger) find(id string) (*record, error) { return first(l.where(`id = ?`, id)) }

// lastLike returns the requester's latest run of the operation, or nil.
func (l ledger) lastLike(r *record) (*record, error) {
	return first(l.where(`operation = ? AND requester = ? ORDER BY rowid DESC LIMIT 1`, r.Operation, r.Requester))
}

// sameGrants returns the outstanding grants that r supersedes.
func (l ledger) sameGrants(r *record) ([]*record, error) {
	return l.where(`due IS NOT NULL AND same_grant = ?1 AND id <> ?2 UNION SELECT record FROM runs WHERE same_grant = ?1 AND `+revertFailed, r.SameGrant, r.ID)
}

func (l ledger) unreverted() ([]*record, error) { return l.where(revertFailed) }

func (l ledger) due(now time.Time) ([]*record, error) { return l.where(`due <= ?`, now.UnixMilli()) }

func (l ledger) where(condition string, args ...any) (records []*record, err error) {
	rows, err := l.Query(`SELECT record FROM runs WHERE `+condition, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		r := new(record)
		if err := rows.Scan(&data); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, r); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

func first(records []*record, err error) (*record, error) {
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}
