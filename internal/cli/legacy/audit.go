// Package legacy reads the files of the system that Countersign replaces. It
// finds what is wrong in them, and turns the rest into a configuration.
//
// No finding depends on a file's name, and none holds a password's digits.
package legacy

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A Kind is a class of fault.
type Kind string

// The kinds, which docs/daily_password_verification_design.md explains.
const (
	PasswordInLog Kind = "password-in-log"
	UnsafeLogging Kind = "unsafe-logging"
	Timezone      Kind = "timezone"
	WeekdayMap    Kind = "weekday-map"
	Conflict      Kind = "conflict"
	WrongVector   Kind = "wrong-vector"
	ZoneLabel     Kind = "zone-label"
	UserTimezone  Kind = "user-timezone"
)

// A Severity ranks a finding.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

var (
	worstFirst = []Severity{Critical, High, Medium, Low, Info}
	severityOf = map[Kind]Severity{
		PasswordInLog: Critical, UnsafeLogging: High, Timezone: High, WeekdayMap: High,
		Conflict: Medium, WrongVector: Medium, ZoneLabel: Low, UserTimezone: Info,
	}
)

// A Finding is one wrong test vector, or all of a file's faults of one kind.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"` // below the folder, with slashes
	Line     int      `json:"line"`
	Message  string   `json:"message"`
}

// A Note says why a file, or part of one, was not checked.
type Note struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// A Report is the result of an audit.
type Report struct {
	Findings []Finding `json:"findings"`          // worst first
	Unread   []Note    `json:"unread,omitempty"`  // may hide a fault
	Skipped  []Note    `json:"skipped,omitempty"` // prose, pictures and the like
	Checked  int       `json:"-"`
}

// Audit checks every file below dir.
func Audit(dir string) (Report, error) {
	w, err := load(dir)
	if err != nil {
		return Report{}, err
	}
	found := slices.Concat(w.findings, conflicts(w.quantities()))
	return Report{Findings: ranked(found), Unread: w.unread, Skipped: w.skipped, Checked: w.checked}, nil
}

// A place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p place) finding(kind Kind, format string, args ...any) Finding {
	return Finding{kind, severityOf[kind], p.file, p.line, fmt.Sprintf(format, args...)}
}

// ranked sorts findings, and folds those of one kind and file into the first.
func ranked(found []Finding) []Finding {
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.Severity), slices.Index(worstFirst, b.Severity)),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	const mostFolded = 50
	out, folded := []Finding{}, 0
	for _, f := range found {
		last := len(out) - 1
		if last < 0 || f.Kind == WrongVector || f.Kind != out[last].Kind || f.File != out[last].File {
			out, folded = append(out, f), 0
		} else if folded++; folded < mostFolded {
			out[last].Message += fmt.Sprintf(" Line %d: %s", f.Line, f.Message)
		} else if folded == mostFolded {
			out[last].Message += fmt.Sprintf(" More follow from line %d.", f.Line)
		}
	}
	return out
}

// WriteText prints the findings for a terminal.
func (r Report) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%s:%d: %s: %s\n    %s\n\n", plain.Visible(f.File), f.Line, f.Severity, f.Kind, plain.Visible(f.Message))
	}
	fmt.Fprintf(&b, "%s in %s", phrase.Count(len(r.Findings), "finding", "findings"), phrase.Count(r.Checked, "file", "files"))
	if len(r.Unread) > 0 {
		fmt.Fprintf(&b, "; %d could not be read in full", len(r.Unread))
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}
