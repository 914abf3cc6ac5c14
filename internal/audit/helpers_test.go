package audit_test

import (
	"bytes"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

var must = audittest.Must

// A history is a site with requests on both sides of a rekey, and an unsigned tail.
type history struct {
	*audittest.Site
	t  *testing.T
	db *sql.DB

	early, unknown, settle string // request ids
	log                    tables
}

// tables are the log's rows.
type tables struct {
	leaves      [][]byte
	checkpoints []audit.Checkpoint
}

func newHistory(t *testing.T) *history {
	h := &history{Site: audittest.New(t, t.TempDir()), t: t}
	h.db = h.SQL()
	h.early = h.Deploy("sample: release 4.2 \U0001F680", new(0))
	h.Rekey("second")
	h.unknown = h.Deploy("sample: the runner went away", nil)
	h.settle = h.Perform(policy.Settle, map[string]string{"request": h.unknown, "outcome": "succeeded"})
	h.Ask(audittest.Requester, policy.Draft{Operation: "refund", Reason: "sample: still open"})
	h.log = h.read()
	return h
}

func (h *history) read() (log tables) {
	h.Read(func(r audit.Reader) {
		for record, err := range r.Records() {
			must(h.t, err)
			log.leaves = append(log.leaves, record.Data)
		}
		for checkpoint, err := range r.Checkpoints() {
			must(h.t, err)
			log.checkpoints = append(log.checkpoints, checkpoint)
		}
	})
	return log
}

// write replaces the stored log, with every unsigned hash made to fit.
func (h *history) write(log tables) {
	tx, err := h.db.Begin()
	must(h.t, err)
	_, err = tx.Exec(`DELETE FROM audit_entries; DELETE FROM audit_checkpoints`)
	must(h.t, err)
	var all hashList
	for i, leaf := range log.leaves {
		hashes, err := tlog.StoredHashes(int64(i), leaf, all)
		must(h.t, err)
		all = append(all, hashes...)
		var joined []byte
		for _, hash := range hashes {
			joined = append(joined, hash[:]...)
		}
		_, err = tx.Exec(`INSERT INTO audit_entries VALUES ($1, $2, $3)`, i, string(leaf), joined)
		must(h.t, err)
	}
	for _, c := range log.checkpoints {
		_, err = tx.Exec(`INSERT INTO audit_checkpoints VALUES ($1, $2)`, c.Size, string(c.Note))
		must(h.t, err)
	}
	must(h.t, tx.Commit())
}

type hashList []tlog.Hash

func (l hashList) ReadHashes(indexes []int64) (found []tlog.Hash, _ error) {
	for _, i := range indexes {
		found = append(found, l[i])
	}
	return found, nil
}

// upTo returns the log as it was at that size.
func (log tables) upTo(size int64) tables {
	later := func(c audit.Checkpoint) bool { return c.Size > size }
	return tables{slices.Clone(log.leaves[:size]), slices.DeleteFunc(slices.Clone(log.checkpoints), later)}
}

func (log tables) clone() tables { return log.upTo(int64(len(log.leaves))) }

func (log tables) signed() int64 { return log.checkpoints[len(log.checkpoints)-1].Size }

// around returns the range between checkpoints that holds an entry.
func (log tables) around(index int64) (r audit.Range) {
	for _, c := range log.checkpoints {
		if c.Size > index {
			return audit.Range{From: r.From, To: c.Size - 1}
		}
		r.From = c.Size
	}
	return audit.Range{From: r.From, To: int64(len(log.leaves)) - 1}
}

func (h *history) exec(query string, args ...any) {
	_, err := h.db.Exec(query, args...)
	must(h.t, err)
}

// append adds an entry behind the gate's back, with any master key.
func (h *history) append(master string, e audit.Entry) {
	must(h.t, h.Store.Update(h.t.Context(), func(tx gate.Tx) error { return audittest.Signer(h.t, master).Append(tx, e) }))
}

func (h *history) trust(kept ...audit.Checkpoint) audit.Options {
	return audit.Options{Key: h.Signer.PublicKey(), Kept: kept}
}

func (h *history) verify(opt audit.Options) (report audit.Report, err error) {
	h.Read(func(r audit.Reader) { report, err = audit.Verify(r, opt) })
	return report, err
}

func (h *history) export() (file []byte, err error) {
	var out bytes.Buffer
	h.Read(func(r audit.Reader) { _, err = h.Signer.Export(&out, r, nil) })
	return out.Bytes(), err
}

func (h *history) receipt(id string) (file []byte, err error) {
	var out bytes.Buffer
	h.Read(func(r audit.Reader) { _, err = h.Signer.Receipt(&out, r, id, nil) })
	return out.Bytes(), err
}

// files returns an export, and the receipt of the settled request.
func (h *history) files() (export, receipt []byte) {
	export, err := h.export()
	must(h.t, err)
	receipt, err = h.receipt(h.unknown)
	must(h.t, err)
	return export, receipt
}

func wantFailure(t *testing.T, what string, err error, reason string) *audit.Range {
	t.Helper()
	failure, ok := errors.AsType[*audit.Failure](err)
	if !ok || !strings.Contains(failure.Reason, reason) {
		t.Fatalf("%s: got %v, want a failure with %q", what, err, reason)
	}
	return failure.Range
}

func wantRange(t *testing.T, what string, err error, reason string, want audit.Range) {
	t.Helper()
	if got := wantFailure(t, what, err, reason); got == nil || *got != want {
		t.Fatalf("%s: got %v, want %v", what, err, want)
	}
}
