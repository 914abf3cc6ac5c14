package executor

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/signed"
)

// A record is a request that was started. Its JSON is its stored form.
type record struct {
	signed.Request
	Approved  config.Operation // as configured at the start, so that a later edit cannot lose the revert
	SameGrant request.Digest
	Run       attempt
	Revert    *attempt  // the latest
	Due       time.Time // of the revert; zero if none is to come
}

type attempt struct {
	runner.Result
	Ended time.Time // if Lost, the latest time at which the command can end
	Lost  bool      // no result has been recorded
}

// underWay is what stays on record if the executor dies during a step.
func underWay(step config.Step, now time.Time) attempt {
	return attempt{runner.Result{Status: runner.Unknown, Summary: "started, and no result is recorded"}, now.Add(step.Timeout + runner.TimeToReport), true}
}

// mayStillRun reports whether the command may have outlived a crash, and so may
// yet grant what a revert would have taken back.
func (r *record) mayStillRun(now time.Time) bool { return r.Run.Lost && now.Before(r.Run.Ended) }

// A ledger keeps records for ever. A write that returns nil has reached the disk.
type ledger struct{ *sql.DB }

const schema = `
CREATE TABLE IF NOT EXISTS runs (
	id TEXT PRIMARY KEY, operation TEXT NOT NULL, requester TEXT NOT NULL, same_grant TEXT NOT NULL, due INTEGER, record BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS runs_by_requester ON runs (operation, requester);
CREATE INDEX IF NOT EXISTS runs_by_due ON runs (due) WHERE due IS NOT NULL`

func openLedger(path string) (ledger, error) {
	db, err := store.OpenExclusive(path, "runs", schema)
	return ledger{db}, err
}

func (r *record) dueColumn() sql.NullInt64 {
	return sql.NullInt64{Int64: r.Due.UnixMilli(), Valid: !r.Due.IsZero()}
}

// insert fails for an id that is already there.
func (l ledger) insert(r *record) error {
	data, err := json.Marshal(r)
	if err == nil {
		_, err = l.Exec(`INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)`, r.ID, r.Operation, r.Requester, r.SameGrant, r.dueColumn(), data)
	}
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
	return l.where(`due IS NOT NULL AND same_grant = ? AND id <> ?`, r.SameGrant, r.ID)
}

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
