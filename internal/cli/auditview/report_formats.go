package auditview

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A format writes a finished document. The writer keeps its first error, which Flush returns.
type format struct {
	write func(*bufio.Writer, *document) error
	// folds is set if a break glass and its review are shown only within their request. Programs get every row.
	folds bool
}

var formats = map[string]format{"table": {writeTable, true}, "html": {writeHTML, true}, "csv": {writeCSV, false}, "json": {writeJSON, false}}

type column struct {
	name string
	of   func(*row) string
}

// columns are those of the CSV. Programs count them, so new ones go at the end.
var columns = []column{
	{"asked_at", func(r *row) string { return stamp(r.Asked) }},
	{"request", func(r *row) string { return r.ID }},
	{"operation", func(r *row) string { return string(r.Operation) }},
	{"requester", func(r *row) string { return string(r.Requester.ID) }},
	{"approvers", func(r *row) string { return joinAll(r.Approvers, ",", func(a approval) string { return string(a.ID) }) }},
	{"outcome", func(r *row) string { return string(r.Outcome.State) }},
	{"exceptions", func(r *row) string { return phrase.Join(r.Exceptions, ",") }},
	{"for", func(r *row) string { return string(r.For) }},
	{paramsField, func(r *row) string { return params(r.Params) }},
	{"command", func(r *row) string { return r.Command }},
	{"reason", func(r *row) string { return r.Reason }},
	{"rule", func(r *row) string { return ruleNumber(r.Rule) }},
	{"started_at", func(r *row) string { return stamp(r.Started) }},
	{"revert", func(r *row) string { return string(r.Revert.State) }},
	{"revert_at", func(r *row) string { return stamp(r.Revert.At) }},
	{"review", func(r *row) string { return string(r.Review.State) }},
	{"review_by", func(r *row) string { return string(r.Review.By) }},

	{"review_at", func(r *row) string { return stamp(r.Review.At) }},
	{"review_note", func(r *row) string { return r.Review.Note }},
	{"break_glass_reason", func(r *row) string { return r.Glass }},
	{"revert_by", func(r *row) string { return string(r.Revert.By) }},
	{"revert_note", func(r *row) string { return r.Revert.Note }},
	{"outcome_at", func(r *row) string { return stamp(r.Outcome.At) }},
	{"outcome_by", func(r *row) string { return string(r.Outcome.By) }},
	{"outcome_note", func(r *row) string { return r.Outcome.Note }},
	{"requester_name", func(r *row) string { return r.Requester.Name }},
	{"approver_names", func(r *row) string { return joinAll(r.Approvers, " ", func(a approval) string { return word(a.Name) }) }},
	{"job", func(r *row) string { return job(r.Job) }},
	{"seats", func(r *row) string { return seats(r.Seats) }},
	{"output_sha256", func(r *row) string { return r.OutputSHA256 }},
	{"approved_at", func(r *row) string { return joinAll(r.Approvers, ",", func(a approval) string { return stamp(a.At) }) }},
	{"approvals_signed", func(r *row) string {
		return joinAll(r.Approvers, ",", func(a approval) string { return strconv.FormatBool(a.Signed) })
	}},
	{"dropped_approvers", func(r *row) string { return joinAll(r.Dropped, ",", func(a approval) string { return string(a.ID) }) }},
	{"start_check", func(r *row) string { return string(r.Check.Result) }},
	{"start_check_why", func(r *row) string { return r.Check.Why }},
	{"break_glass_at", func(r *row) string { return stamp(r.GlassAt) }},
	{"part_of", func(r *row) string { return r.PartOf }},
	{"outcome_by_name", func(r *row) string { return r.Outcome.Name }},
	{"revert_by_name", func(r *row) string { return r.Revert.Name }},
	{"review_by_name", func(r *row) string { return r.Review.Name }},
	{"texts", func(r *row) string { return r.Texts.field() }},
}

// A table shows the columns up to review_by. It aligns those up to outcome, and
// writes the others as name=value where they have a value.
const alignedColumns, tableColumns = 6, 17

func joinAll[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

func writeCSV(w *bufio.Writer, d *document) error {
	sheet := csv.NewWriter(w)
	sheet.UseCRLF = true
	line := func(text func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = cell(text(c))
		}
		_ = sheet.Write(cells) // sheet.Error reports any failure
	}
	fmt.Fprint(w, "\ufeff") // as in [CSV]
	line(func(c column) string { return c.name })
	for r := range load(d.spool, d.failedStarts, d.exceptional, d.ordinary) {
		line(func(c column) string { return c.of(r) })
	}
	sheet.Flush()
	return sheet.Error()
}

func writeJSON(w *bufio.Writer, d *document) error {
	head, err := audit.Marshal(d)
	if err != nil {
		return err
	}
	_, _ = w.Write(bytes.TrimSuffix(head, []byte("}")))
	defer fmt.Fprintln(w, "}")
	return cmp.Or(writeList(w, "events", load(d.spool, d.events)), writeList(w, "requests", load(d.spool, d.failedStarts, d.exceptional, d.ordinary)))
}

func writeList[T any](w *bufio.Writer, name string, items iter.Seq[T]) error {
	fmt.Fprintf(w, ",\n%q: [", name)
	separator := ""
	for item := range items {
		text, err := audit.Marshal(item)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n  %s", separator, text)
		separator = ","
	}
	fmt.Fprint(w, "\n]")
	return nil
}
