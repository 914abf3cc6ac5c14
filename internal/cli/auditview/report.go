package auditview

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Report has a row for each request that its filters match, and says who could approve what.
type Report struct {
	filters filters
	format  format
	now     time.Time
}

// NewReport checks a query, the NAME=VALUE filters, the values to find and a format's name, as somebody typed them.
func NewReport(q Query, params, values []string, format string, now time.Time) (r Report, err error) {
	r = Report{format: formats[format], now: now.UTC()}
	if r.filters, err = parseFilters(q, params, values, now); err == nil && r.format.write == nil {
		err = errors.New("--format takes table, csv, json or html")
	}
	return r, err
}

// A Result describes a report that was written.
type Result struct {
	Log      audit.Report
	Warnings []string
}

// An UnknownName is the error of a filter whose operation or parameter the site never had.
type UnknownName struct{ error }

// Write verifies a whole stored log, and only then writes anything.
func (r Report) Write(out io.Writer, log audit.Reader, opt audit.Options) (Result, error) {
	return r.write(out, func(d *document) (err error) {
		d.Log, err = audit.Walk(log, opt, audit.Visitor{Entry: func(e audit.Entry, _ []byte) error { d.take(e); return nil }})
		return err
	})
}

// WriteFromFile is [Report.Write] for an export or a slice.
func (r Report) WriteFromFile(out io.Writer, file io.Reader, opt audit.Options) (Result, error) {
	return r.write(out, func(d *document) (err error) {
		if d.Log, err = audit.WalkFile(file, opt, d.take); err == nil && d.Log.Receipt != nil {
			return errors.New("it is a receipt, and a report takes an export; 'countersign audit verify --file' tells a receipt's story")
		}
		// A file cannot show that a review was still missing after the file's own end.
		d.AsOf = d.Log.Latest
		if slice := d.Log.Slice; slice != nil {
			d.AsOf, d.Site = request.Earlier(slice.Made, cmp.Or(slice.Before, slice.Made)), cmp.Or(slice.Site, d.Site)
		}
		return err
	})
}

// write keeps finished rows in a temporary file, and only unfinished ones in memory.
func (r Report) write(out io.Writer, read func(*document) error) (Result, error) {
	spool, err := newSpool()
	if err != nil {
		return Result{}, err
	}
	defer spool.close()
	d := r.newDocument(spool)
	if err := read(d); err != nil {
		return Result{}, err
	}
	if err := d.conclude(); err != nil {
		return Result{}, err
	}
	w := bufio.NewWriterSize(out, 64<<10)
	if err := cmp.Or(r.format.write(w, d), spool.err); err != nil {
		return Result{}, err
	}
	return Result{d.Log, d.Warnings}, w.Flush()
}
