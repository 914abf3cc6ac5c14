package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxListed keeps a file that is no configuration at all from flooding a terminal.
const maxListed = 100

// problems collects the complaints about one file, in a list that all of a
// configuration's files share, so that one run reports them all.
type problems struct {
	file string
	*problemList
}

type problemList struct{ list []problem }

type problem struct {
	file    string
	line    int
	message string
}

func newProblems(file string) *problems { return &problems{file, &problemList{}} }

// in returns the collector for another of the configuration's files.
func (p *problems) in(file string) *problems { return &problems{file, p.problemList} }

func (p *problems) add(line int, message string) {
	p.list = append(p.list, problem{p.file, line, message})
}

func (p *problems) err() error {
	slices.SortStableFunc(p.list, func(a, b problem) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line)) })
	var errs []error
	for i, found := range p.list {
		if i == maxListed {
			errs = append(errs, fmt.Errorf("%s: and %d more problems", p.file, len(p.list)-i))
			break
		}
		errs = append(errs, fmt.Errorf("%s:%d: %s", found.file, found.line, found.message))
	}
	return errors.Join(errs...)
}

var (
	word       = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_ -]{0,39}$`)
	manyDigits = regexp.MustCompile(`(\d.*){5}`)
)

// shown returns a name for use in a message, unless it could be a stray secret.
func shown(name string) string {
	if !word.MatchString(name) || manyDigits.MatchString(name) || pastedSecret.MatchString(name) {
		return "…"
	}
	return name
}

// suggest ends a complaint about a name that is not among the known ones.
func suggest(name string, known []string) string {
	const maxShown, maxCompared = 20, 200
	switch {
	case len(known) == 0:
		return "there is none to choose from"
	case len(known) > maxCompared:
		return "check its spelling"
	}
	best, least := "", 2+len(name)/5
	for _, candidate := range known {
		if gap := len(name) - len(candidate); max(gap, -gap) >= least {
			continue
		}
		if d := editDistance(strings.ToLower(name), candidate); d < least {
			best, least = candidate, d
		}
	}
	switch {
	case best != "":
		return "did you mean " + best + "?"
	case len(known) > maxShown:
		return "check its spelling"
	}
	return "use one of " + strings.Join(known, ", ")
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
