package auditview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// List writes one line for each entry that matches, and returns their number.
// It verifies nothing, so that a damaged log can still be examined.
func List(out io.Writer, r audit.Reader, match Filter) (int, error) {
	w := bufio.NewWriter(out)
	n, err := each(r, match, func(e audit.Entry, _ []byte) error {
		_, err := fmt.Fprintln(w, line(e))
		return err
	})
	return n, cmp.Or(w.Flush(), err)
}

// ListJSON is [List] as a JSON array.
func ListJSON(out io.Writer, r audit.Reader, match Filter) (int, error) {
	w := bufio.NewWriter(out)
	fmt.Fprint(w, "[")
	separator := ""
	n, err := each(r, match, func(_ audit.Entry, data []byte) error {
		_, err := fmt.Fprintf(w, "%s\n  %s", separator, data)
		separator = ","
		return err
	})
	fmt.Fprint(w, "\n]\n")
	return n, cmp.Or(w.Flush(), err)
}

// each goes on past an entry that it cannot read, and reports the first at the end.
func each(r audit.Reader, match Filter, show func(audit.Entry, []byte) error) (shown int, err error) {
	var damage error
	for record, err := range r.Records() {
		if err != nil {
			return shown, err
		}
		e, err := audit.ParseEntry(record.Data)
		if err != nil {
			damage = cmp.Or(damage, fmt.Errorf("entry %d %w, so it is not listed; run 'countersign audit verify'", record.Index, err))
		} else if match(e) {
			if err := show(e, record.Data); err != nil {
				return shown, err
			}
			shown++
		}
	}
	return shown, damage
}

func line(e audit.Entry) string {
	text := fmt.Sprintf("%6d  %s  %-18s %s", e.Index, stamp(e.Time), word(string(e.Event)), word(string(e.Actor)))
	for _, f := range fields {
		text += labelled(f.name, f.of(e))
	}
	return text
}

func labelled(name, value string) string {
	switch {
	case value == "":
		return ""
	case name == paramsField:
		return " params(" + value + ")"
	}
	return " " + name + "=" + word(value)
}

const paramsField = "params"

// fields are what an entry may hold after its index, time, event and actor.
var fields = []struct {
	name string
	of   func(audit.Entry) string
}{
	{"name", func(e audit.Entry) string { return e.Name }},
	{"group", func(e audit.Entry) string { return string(e.Group) }},
	{"person", func(e audit.Entry) string { return string(e.Person) }},
	{"request", func(e audit.Entry) string { return e.Request }},
	{"operation", func(e audit.Entry) string { return string(e.Operation) }},
	{paramsField, func(e audit.Entry) string { return params(e.Params) }},
	{"reason", func(e audit.Entry) string { return e.Reason }},
	{"command", func(e audit.Entry) string { return e.Command }},
	{"source", func(e audit.Entry) string { return e.Source }},
	{"role", func(e audit.Entry) string { return string(e.Role) }},
	{"device", func(e audit.Entry) string { return string(e.Device) }},
	{"grace", func(e audit.Entry) string { return onlyIf(e.Grace, "true") }},
	{"until", func(e audit.Entry) string { return stamp(e.Until) }},
	{"note", func(e audit.Entry) string { return e.Note }},
	{"detail", func(e audit.Entry) string { return e.Detail }},
	{"key", func(e audit.Entry) string { return e.Key }},
	{"previous_key", func(e audit.Entry) string { return e.PreviousKey }},
	// Programs count the columns of the CSV, so new ones go at the end.
	{"changes", func(e audit.Entry) string { return strings.Join(e.Changes, "; ") }},
	{"rule", func(e audit.Entry) string { return ruleNumber(e.Rule) }},
	{"seats", func(e audit.Entry) string { return seats(e.Seats) }},
	{"signed", func(e audit.Entry) string { return onlyIf(e.Signature != "", "true") }},
	{"output_sha256", func(e audit.Entry) string { return e.OutputSHA256 }},
	{"for", func(e audit.Entry) string { return string(e.For) }},
	{"job", func(e audit.Entry) string { return job(e.Job) }},
	{"via", func(e audit.Entry) string { return string(e.Via) }},
	{"texts", func(e audit.Entry) string { return texts(e.Texts).field() }},
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// ruleNumber is empty for 0, which an entry has if it names no rule.
func ruleNumber(rule int) string { return strings.TrimPrefix(strconv.Itoa(rule), "0") }

func seats(seating request.Seating) string {
	return joinAll(seating, ",", func(seat request.Seat) string { return strings.TrimSuffix(string(seat.Group)+":"+string(seat.By), ":") })
}

func job(j *request.Job) string {
	if j == nil {
		return ""
	}
	return joinAll(j.Facts(), " ", func(fact [2]string) string { return fact[0] + "=" + word(fact[1]) })
}

func params(values map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, word(name)+"="+word(values[name]))
	}
	return strings.Join(pairs, " ")
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// word quotes a value unless it is one plain word, so that none can pass for
// another field or line.
func word(s string) string {
	if s == "" || plain.HasHidden(s) || strings.ContainsAny(s, ` "\=()`) {
		return quote(s)
	}
	return s
}

func quote(s string) string { return plain.Visible(strconv.Quote(s)) }
