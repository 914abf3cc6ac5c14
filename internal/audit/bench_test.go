package audit_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/cli/auditview"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/testutil/audittest"
)

// BenchmarkVerifyMillion verifies, and reports on, a million entries, of which every
// sixth ends a request and has a checkpoint. AUDIT_BENCH_DIR names an empty folder in
// which to leave the log, for measuring the program itself.
func BenchmarkVerifyMillion(b *testing.B) {
	const size = 1_000_000
	dir := os.Getenv("AUDIT_BENCH_DIR")
	if dir == "" {
		dir = b.TempDir()
	}
	site, path := audittest.New(b, dir), filepath.Join(dir, "export.jsonl")
	fill(b, site, size)
	out, err := os.Create(path)
	must(b, err)
	site.Read(func(r audit.Reader) { _, err = site.Signer.Export(out, r, nil) })
	must(b, err)
	must(b, out.Close())

	opt := audit.Options{Key: site.Signer.PublicKey()}
	run := func(name string, verify func() (audit.Report, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if report, err := verify(); err != nil || report.Size != size {
					b.Fatal(report.Size, err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB-reserved") // the most that Go has held so far
		})
	}
	run("database", func() (report audit.Report, err error) {
		site.Read(func(r audit.Reader) { report, err = audit.Verify(r, opt) })
		return report, err
	})
	for _, format := range []string{"table", "csv", "json", "html"} {
		rows, err := auditview.NewReport(auditview.Query{}, nil, nil, format, time.Now())
		must(b, err)
		run("report-"+format, func() (_ audit.Report, err error) {
			var result auditview.Result
			site.Read(func(r audit.Reader) { result, err = rows.Write(io.Discard, r, opt) })
			return result.Log, err
		})
	}
	run("file", func() (audit.Report, error) {
		f, err := os.Open(path)
		must(b, err)
		defer f.Close()
		return audit.VerifyFile(f, opt)
	})
}

func fill(b *testing.B, site *audittest.Site, size int64) {
	const device = "0123-4567-89ab-cdef-0123"
	life := []audit.Entry{
		{Event: audit.Requested, Actor: "U0REQUEST", Name: "Sample Requester", Group: "ops",
			Params: map[string]string{"account_id": "4521"}, Reason: "erasure ticket 88, confirmed with the customer"},
		{Event: audit.Verified, Actor: "U0REQUEST", Name: "Sample Requester", Group: "ops", Role: "request", Device: device},
		{Event: audit.Approved, Actor: "U0APPROVE", Name: "Sample Approver", Group: "supervisors", Role: "approve", Device: device},
		{Event: audit.Scheduled, Actor: audit.Server, Until: time.Now()},
		{Event: audit.Started, Actor: audit.Server},
		{Event: audit.Succeeded, Actor: audit.Server, Detail: "exit status 0"},
	}
	for next := int64(0); next < size; {
		must(b, site.Store.Update(b.Context(), func(tx gate.Tx) (err error) {
			next, err = tx.LogSize()
			for end := min(next+10_000, size); err == nil && next < end; next++ {
				e := life[next%6]
				e.Time, e.Request, e.Operation = time.Now(), fmt.Sprintf("r-%08d", next/6), "account_deletion"
				err = site.Signer.Append(tx, e)
			}
			return err
		}))
	}
}
