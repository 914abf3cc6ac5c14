package auditview

import (
	"bufio"
	_ "embed" // the page
	"html/template"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

//go:embed report.html
var pageTemplate string

// A page is a document as its template reads it.
type page struct {
	*document
	FailedStarts, Exceptional, Ordinary section
	Exceptions                          []tally
	HostCommands                        []audit.Entry
}

type section struct {
	ID, Title string
	Count     int
	Rows      iter.Seq[*row]
}

// A tally is a line of the summary.
type tally struct {
	Title, Section string
	Count          int
}

var exceptions = []struct {
	kind           exception
	title, section string
}{
	{improperStart, "Improper starts", "improper"}, {brokeGlass, "Break glass", "exceptions"}, {unreviewed, "Break glass not reviewed", "exceptions"},
	{flaggedReview, "Flagged reviews", "exceptions"}, {overdueReview, "Overdue reviews", "exceptions"}, {unknownOutcome, "Unknown outcomes", "exceptions"},
	{lostInRestore, "Outcomes lost in a restore", "exceptions"}, {refusedRun, "Refused by the executor", "exceptions"}, {failedRevert, "Failed reverts", "exceptions"},
	{frozen, "Freezes", "freezes"}, {hostCommand, "Host commands", "host"}, {policyChange, "Changes of policy", "changes"}, {membersChange, "Changes of listed members", "changes"},
}

func writeHTML(w *bufio.Writer, d *document) error {
	rows := func(id, title string, list []extent[*row]) section {
		return section{id, title, len(list), load(d.spool, list)}
	}
	p := page{
		document: d, FailedStarts: rows("improper", "Improper starts", d.failedStarts),
		Exceptional: rows("exceptions", "Requests with exceptions", d.exceptional), Ordinary: rows("requests", "Requests without exceptions", d.ordinary),
	}
	for e := range load(d.spool, d.events) {
		if e.Exception == hostCommand {
			p.HostCommands = append(p.HostCommands, e.Entry)
		}
	}
	for _, e := range exceptions {
		if e.kind == hostCommand && p.HostCommands == nil {
			e.section = p.Exceptional.ID
		}
		p.Exceptions = append(p.Exceptions, tally{e.title, e.section, d.Totals.Exceptions[e.kind]})
	}
	t, err := template.New("report").Funcs(template.FuncMap{
		"when": when, "job": job, "annotate": d.People.annotate, "admits": d.Filters.admitsOperation,
		"words":    func(kind exception) string { return strings.ReplaceAll(string(kind), "_", " ") },
		"quorum":   func(seats request.Seating) string { return describe.Quorum(quorumOf(seats)) },
		"items":    func(list string) []string { return strings.SplitAfter(list, ",") },
		"outcomes": counts[request.State], "checks": counts[checkResult],
		"member": func(id config.UserID) party { return party{ID: audit.Actor(id), Name: d.People[audit.Actor(id)]} },
		"party":  func(id audit.Actor, name string) party { return party{ID: id, Name: name} },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(visibleWriter{w}, p)
}

// Remark is the note without a success's exit status.
func (s step[S]) Remark() string {
	if state := string(s.State); state == string(request.Succeeded) || state == string(revertDone) {
		return withoutExitStatus(s.Note)
	}
	return s.Note
}

// SeatOf returns the group whose seat an approver fills, if there is a choice.
func (r *row) SeatOf(id audit.Actor) config.GroupName {
	for _, seat := range r.Seats {
		if string(seat.By) == string(id) && len(quorumOf(r.Seats)) > 1 {
			return seat.Group
		}
	}
	return ""
}

// when leaves out the date if it is that of the row's request.
func when(t time.Time, asked ...time.Time) string {
	switch date := t.UTC().Format(time.DateOnly); {
	case t.IsZero():
		return ""
	case len(asked) > 0 && date == asked[0].UTC().Format(time.DateOnly):
		return t.UTC().Format(time.TimeOnly)
	}
	return t.UTC().Format(time.DateTime)
}

// A visibleWriter spells out hidden characters, which a template's escaping leaves alone.
// A template writes each value in one call, so no character is split between two.
type visibleWriter struct{ io.Writer }

func (w visibleWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, plain.VisibleLines(string(text)))
	return len(text), err
}
