package auditview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func writeTable(w *bufio.Writer, d *document) error {
	named := writeRows(w, d)
	// A search for a person or a value asks about requests alone.
	if f := d.Filters; f.Person == "" && len(f.Params)+len(f.Values) == 0 {
		writePolicy(w, d)
	}
	fmt.Fprintf(w, "\n%s. Exceptions: %s\n", phrase.Count(d.Totals.Requests, "request", "requests"), cmp.Or(counts(d.Totals.Exceptions), "none"))
	if d.Totals.Requests > 0 {
		fmt.Fprintln(w, "Outcomes:", counts(d.Totals.Outcomes))
	}
	if len(d.Totals.Starts) > 0 {
		fmt.Fprintln(w, "Checks of starts:", counts(d.Totals.Starts))
	}
	if len(named) > 0 {
		fmt.Fprintln(w, "People:", joinAll(slices.Sorted(maps.Keys(named)), ", ", d.People.label))
	}
	fmt.Fprintf(w, "Site: %s, as of %s\n", cmp.Or(plain.Visible(d.Site), "not named in this slice"), stamp(d.AsOf))
	for _, warning := range d.Warnings {
		fmt.Fprintln(w, "WARNING:", warning)
	}
	return nil
}

// writeRows puts the failed starts first, and returns the ids in the rows that have a name.
func writeRows(w io.Writer, d *document) (named map[string]bool) {
	if d.Totals.Requests == 0 {
		return nil
	}
	lists := []iter.Seq[*row]{load(d.spool, d.failedStarts), load(d.spool, d.exceptional, d.ordinary)}
	aligned := func(c column, r *row) string { return word(cmp.Or(c.of(r), "-")) }
	var widths [alignedColumns]int
	for _, rows := range lists {
		for r := range rows {
			for i := range widths {
				widths[i] = max(widths[i], len(columns[i].name), utf8.RuneCountInString(aligned(columns[i], r)))
			}
		}
	}
	named = map[string]bool{}
	line := func(cell func(column) string, rest string) {
		cells := make([]string, alignedColumns)
		for i, width := range widths {
			cells[i] = fmt.Sprintf("%-*s", width, cell(columns[i]))
		}
		text := strings.TrimSpace(strings.Join(cells, "  ") + " " + rest)
		fmt.Fprintln(w, text)
		for _, id := range userID.FindAllString(text, -1) {
			if d.People[audit.Actor(id)] != "" {
				named[id] = true
			}
		}
	}
	line(func(c column) string { return strings.ToUpper(c.name) }, "")
	for _, rows := range lists {
		for r := range rows {
			rest := joinAll(columns[alignedColumns:tableColumns], "", func(c column) string { return labelled(c.name, c.of(r)) })
			approved := joinAll(r.Approvers, ",", func(a approval) string { return stamp(a.At) + onlyIf(a.Signed, "+signed") })
			line(func(c column) string { return aligned(c, r) }, rest+labelled("approved_at", approved)+labelled("start_"+string(r.Check.Result), r.Check.Why))
			for _, text := range r.Texts.lines() {
				fmt.Fprintln(w, " ", text)
			}
		}
	}
	return named
}

func writePolicy(w io.Writer, d *document) {
	item := func(format string, args ...any) {
		fmt.Fprintln(w, " ", d.People.annotate(plain.Visible(fmt.Sprintf(format, args...))))
	}
	fmt.Fprintf(w, "\n%s\n", d.PolicyScope())
	if s := d.Policy.AtStart; s != nil {
		for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
			parts := slices.DeleteFunc([]string{phrase.Join(s.Groups[name].People, ", "), s.Groups[name].Unlisted()}, func(part string) bool { return part == "" })
			item("group %s: %s", name, cmp.Or(strings.Join(parts, ", and "), "nobody"))
		}
		for _, name := range slices.Sorted(maps.Keys(s.Operations)) {
			if d.Filters.admitsOperation(name) {
				item("operation %s: %s", name, s.Operations[name])
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.Trusts)) {
			item("trust %s: %s", name, s.Trusts[name])
		}
	}
	if len(d.Policy.Changes) > 0 {
		fmt.Fprintln(w, "Changes:")
	}
	for _, c := range d.Policy.Changes {
		for _, words := range c.Words {
			item("%s  %s", stamp(c.At), words)
		}
	}
	if len(d.Policy.Freezes) > 0 {
		fmt.Fprintln(w, "Freezes:")
	}
	for _, f := range d.Policy.Freezes {
		item("%s to %s%s", cmp.Or(stamp(f.From), "before this slice"), cmp.Or(stamp(f.Until), "the end of the log"),
			labelled("by", string(f.By.ID))+labelled("ended_by", string(f.EndedBy.ID))+labelled("note", f.Note))
	}
}

func counts[S ~string](of map[S]int) string {
	return joinAll(slices.Sorted(maps.Keys(of)), ", ", func(name S) string { return strconv.Itoa(of[name]) + " " + word(string(name)) })
}
