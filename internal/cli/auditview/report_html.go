package auditview

import (
	"bufio"
	"cmp"
	_ "embed" // the page
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

//go:embed report.html
var pageStart string

// escape is how all text gets into the page.
func escape[T ~string](text T) string { return html.EscapeString(plain.Visible(string(text))) }

// A style is a class in report.html.
type style string

const (
	strong style = "strong"
	normal style = "normal"
	quiet  style = "quiet"
	quoted style = "quoted" // somebody's own words
	code   style = "code"
	alarm  style = "alarm"
)

// A tableLine is a <tr>.
type tableLine struct{ strings.Builder }

func (l *tableLine) cell(label string) {
	if l.Len() == 0 {
		l.WriteString("<tr>")
	}
	l.WriteString(`<td data-label="` + label + `">`)
}

// add writes a line of the cell, unless the text is empty.
func (l *tableLine) add(s style, label, text string) {
	if text != "" {
		l.WriteString(`<p class="` + string(s) + `">` + escape(label+text) + "</p>")
	}
}

func (l *tableLine) end() ([]byte, error) { return []byte(l.String() + "</tr>\n"), nil }

// party leads with the id, since people choose their own names.
func (l *tableLine) party(p party) {
	l.add(normal, "", string(p.ID))
	l.add(quoted, "", p.Name)
}

func (l *tableLine) params(params map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		l.add(code, name+" = ", params[name])
	}
}

func addStep[S ~string](l *tableLine, s style, label string, at step[S]) {
	l.add(s, label, string(at.State))
	l.add(quiet, "", when(at.At))
	l.add(quiet, "by ", string(at.By))
	l.add(quoted, "", at.remark)
}

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime)
}

func htmlRow(_ *document, r *row) ([]byte, error) {
	l := &tableLine{}
	l.cell("When")
	l.add(normal, "", when(r.Asked))
	l.add(code, "", r.ID)
	for _, kind := range r.Exceptions {
		l.add(alarm, "", strings.ReplaceAll(string(kind), "_", " "))
	}
	l.cell("Who")
	l.party(r.Requester)
	l.add(normal, "for ", string(r.For))
	l.add(quiet, "", job(r.Job))
	l.cell("What")
	l.add(strong, "", string(r.Operation))
	l.params(r.Params)
	l.add(code, "$ ", r.Command)
	l.add(quoted, "", r.Reason)
	l.cell("Approval")
	for _, p := range r.Approvers {
		l.party(p)
	}
	l.add(quiet, "rule ", ruleNumber(r.Rule))
	l.add(quiet, "seats: ", seats(r.Seats))
	if r.Review.State != "" {
		l.add(strong, "", "broke glass")
		l.add(quoted, "", r.Glass)
	}
	l.cell("Outcome")
	l.add(quiet, "started ", when(r.Started))
	addStep(l, strong, "", r.Outcome)
	l.cell("Afterwards")
	addStep(l, normal, "revert: ", r.Revert)
	addStep(l, normal, "review: ", r.Review)
	return l.end()
}

func htmlEvent(_ exception, e audit.Entry) ([]byte, error) {
	l := &tableLine{}
	l.cell("When")
	l.add(normal, "", when(e.Time))
	l.add(quiet, "entry ", strconv.FormatInt(e.Index, 10))
	l.cell("Who")
	l.party(party{ID: e.Actor, Name: e.Name})
	l.WriteString(`<td data-label="What" colspan="4">`)
	l.add(strong, "", string(e.Event))
	l.add(normal, "person ", string(e.Person))
	l.add(code, "device ", string(e.Device))
	for _, change := range e.Changes {
		l.add(normal, "", change)
	}
	if len(e.Changes) == 0 {
		l.params(e.Params)
	}
	l.add(quoted, "", e.Note)
	l.add(quiet, "", e.Detail)
	return l.end()
}

func writeHTML(w *bufio.Writer, d *document) error {
	fmt.Fprintf(w, "%s<p>%s</p>\n", pageStart, escape(d.scope()))
	writeTotals(w, d.totals)
	fmt.Fprintf(w, `<p class="quiet">Made from a log of %d entries, which verified under the key <span class="code">%s</span>.`+"\n", d.log.Size, escape(d.log.Key))
	if d.log.Unsigned != nil {
		fmt.Fprintf(w, "No checkpoint covered %s yet. ", d.log.Unsigned)
	}
	fmt.Fprintln(w, "This page is not signed: an export of the same period is the proof.</p>")
	var err error
	table := func(id exception, title string, count int, pieces []extent) {
		if count > 0 {
			fmt.Fprintf(w, `<h2 id="%s">%s (%d)</h2>`+"\n", id, escape(title), count)
			fmt.Fprintln(w, "<table><thead><tr><th>When<th>Who<th>What, and why<th>Approval<th>Outcome<th>Afterwards</thead><tbody>")
			err = cmp.Or(err, d.spool.each(pieces, func(text []byte) { _, _ = w.Write(text) }))
			fmt.Fprintln(w, "</tbody></table>")
		}
	}
	for _, e := range exceptions {
		table(e.kind, e.title, d.totals.Exceptions[e.kind], d.exceptional[e.kind])
	}
	table("requests", "All requests", d.totals.Requests, d.rows)
	fmt.Fprintln(w, "</body></html>")
	return err
}

func (d *document) scope() string {
	scope := "Requests with a step " + during(d.filters.Span)
	if d.filters.Operation != "" {
		scope += "; operation " + d.filters.Operation
	}
	if d.filters.Person != "" {
		scope += "; person " + d.filters.Person
	}
	for _, p := range d.filters.Params {
		scope += "; " + p.Name + " = " + p.Value
	}
	return scope + ". Made " + when(d.now) + ". Times are in UTC."
}

func writeTotals(w io.Writer, t totals) {
	link := func(s style, id exception, title string, count int) {
		if count == 0 {
			writeCounts(w, map[string]int{title: 0})
		} else {
			fmt.Fprintf(w, `<p class="%s"><a href="#%s">%s</a> <b>%d</b></p>`+"\n", s, id, escape(title), count)
		}
	}
	fmt.Fprintln(w, `<div class="totals">`+"\n<section><h2>Exceptions</h2>")
	for _, e := range exceptions {
		link(alarm, e.kind, e.title, t.Exceptions[e.kind])
	}
	fmt.Fprintln(w, "</section>\n<section><h2>Outcomes</h2>")
	link(strong, "requests", "All requests", t.Requests)
	writeCounts(w, t.Outcomes)
	if len(t.Operations) > 0 {
		fmt.Fprintln(w, "</section>\n<section><h2>Operations</h2>")
		writeCounts(w, t.Operations)
	}
	fmt.Fprintln(w, "</section>\n</div>")
}

func writeCounts[K ~string](w io.Writer, counts map[K]int) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(w, "<p>%s <b>%d</b></p>\n", escape(name), counts[name])
	}
}
