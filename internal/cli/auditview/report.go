package auditview

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Report has a row for each request that its filters match.
type Report struct {
	filters filters
	format  format
	now     time.Time
}

type filters struct {
	audit.Span
	Operation string  `json:"operation,omitempty"`
	Person    string  `json:"person,omitempty"`
	Params    []param `json:"params,omitempty"`
}

type param struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// NewReport checks a query, the NAME=VALUE filters and a format's name, as somebody typed them.
func NewReport(q Query, params []string, format string, now time.Time) (r Report, err error) {
	r = Report{filters: filters{Operation: strings.TrimSpace(q.Operation)}, now: now.UTC()}
	if r.filters.Span, err = q.Span(now); err != nil {
		return r, err
	}
	if r.filters.Person, err = parsePerson(q.Person); err != nil {
		return r, err
	}
	for _, typed := range params {
		name, value, _ := strings.Cut(typed, "=")
		p := param{strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)}
		if p.Name == "" || p.Value == "" {
			return r, errors.New("--param takes NAME=VALUE")
		}
		r.filters.Params = append(r.filters.Params, p)
	}
	var known bool
	if r.format, known = formats[format]; !known {
		return r, errors.New("--format takes table, csv, json or html")
	}
	return r, nil
}

// holds reports whether a parameter's value is that one, or a list with that item.
func holds(value, wanted string) bool {
	return value == wanted || slices.Contains(strings.Split(value, ","), wanted)
}

// admits applies the filters that a request's first entry decides.
func (f filters) admits(e audit.Entry) bool {
	return (f.Operation == "" || strings.EqualFold(f.Operation, string(e.Operation))) &&
		!slices.ContainsFunc(f.Params, func(p param) bool { return !holds(e.Params[p.Name], p.Value) })
}

// concerns reports whether the person acted in an entry, or is named in it.
func (f filters) concerns(e audit.Entry) bool {
	return f.Person == "" || involves(e, f.Person) ||
		slices.ContainsFunc(slices.Collect(maps.Values(e.Params)), func(value string) bool { return holds(value, f.Person) })
}

// Write verifies the whole log, and only then writes anything. Meanwhile finished
// rows wait in a temporary file, and only unfinished ones in memory.
func (r Report) Write(out io.Writer, log audit.Reader, opt audit.Options) (audit.Report, error) {
	spool, err := newSpool()
	if err != nil {
		return audit.Report{}, err
	}
	defer spool.close()
	d := &document{Report: r, spool: spool, open: map[string]*row{}, exceptional: map[exception][]extent{}, totals: totals{
		Outcomes: map[request.State]int{}, Operations: map[config.OperationName]int{}, Exceptions: map[exception]int{},
	}}
	if d.log, err = audit.Walk(log, opt, audit.Visitor{Entry: d.take}); err != nil {
		return audit.Report{}, err
	}
	for _, row := range d.open {
		row.checkReview(r.now)
		if err := d.finish(row); err != nil {
			return audit.Report{}, err
		}
	}
	w := bufio.NewWriterSize(out, 64<<10)
	if err := r.format.write(w, d); err != nil {
		return audit.Report{}, err
	}
	return d.log, w.Flush()
}

// A document is a report while it is gathered.
type document struct {
	Report
	log   audit.Report
	spool *spool
	open  map[string]*row

	totals      totals
	rows        []extent
	events      []extent // the exceptions that belong to no request
	exceptional map[exception][]extent
	widths      [alignedColumns]int // of a table's columns
}

type totals struct {
	Requests   int                          `json:"requests"`
	Outcomes   map[request.State]int        `json:"outcomes"`
	Operations map[config.OperationName]int `json:"operations"`
	Exceptions map[exception]int            `json:"exceptions"`
}

func (d *document) take(e audit.Entry, _ []byte) error {
	if e.Event == audit.Requested && d.filters.admits(e) {
		d.open[e.Request] = newRow(e)
	}
	if e.Event == audit.BackupOpened {
		for _, r := range d.open {
			if !r.ended { // whatever the next entries say, it may have run in the original
				r.except(lostInRestore)
			}
		}
	}
	if err := d.takeEvent(e); err != nil {
		return err
	}
	r := d.open[e.Request]
	if r == nil || e.Event == audit.Refused { // which changes nothing, and can come at any time
		return nil
	}
	r.apply(e)
	r.inSpan = r.inSpan || d.filters.Contains(e.Time)
	r.theirs = r.theirs || d.filters.concerns(e)
	if !r.finished() {
		return nil
	}
	delete(d.open, r.ID)
	return d.finish(r)
}

// takeEvent keeps the changes of policy whatever the other filters say, since they bear on every request.
func (d *document) takeEvent(e audit.Entry) error {
	var kind exception
	switch {
	case !d.filters.Contains(e.Time):
		return nil
	case e.Event == audit.ConfigChanged || e.Event == audit.PolicyChanged:
		kind = policyChange
	case fromHost(e) && e.Request == "" && d.filters.admits(e) && d.filters.concerns(e):
		kind = hostCommand
	default:
		return nil
	}
	d.totals.Exceptions[kind]++
	if d.format.event == nil {
		return nil
	}
	text, err := d.format.event(kind, e)
	at := d.spool.add(e.Index, text)
	d.events, d.exceptional[kind] = append(d.events, at), append(d.exceptional[kind], at)
	return err
}

func (d *document) finish(r *row) error {
	if !r.inSpan || !r.theirs {
		return nil
	}
	text, err := d.format.row(d, r)
	at := d.spool.add(r.Index, text)
	d.rows = append(d.rows, at)
	d.totals.Requests++
	d.totals.Outcomes[r.Outcome.State]++
	d.totals.Operations[r.Operation]++
	for _, kind := range r.Exceptions {
		d.totals.Exceptions[kind]++
		d.exceptional[kind] = append(d.exceptional[kind], at)
	}
	return err
}
