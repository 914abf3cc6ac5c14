package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

const (
	maxMatches = 25
	// maxPickable is the longest value that an option of a Slack menu holds, in UTF-16 units.
	maxPickable = 150
)

// A Match is a value that a search suggests.
type Match struct {
	Value string
	Label string // one line without hidden characters, or ""
}

// Matches are what a search printed.
type Matches struct {
	List     []Match
	Unusable int  // lines that were left out, since the parameter cannot have their values
	More     bool // the search printed more lines than were read
}

// Pickable reports whether a menu can hold the value.
func Pickable(value string) bool { return len(utf16.Encode([]rune(value))) <= maxPickable }

// Query returns what a search gets for typed text. Its error is an [Invalid].
func (p *Policy) Query(typed string, now time.Time) (string, error) {
	query, err := config.SearchQuery().Check(plain.Spaces(typed))
	switch {
	case err != nil:
		return "", &Invalid{Message: "What you type " + err.Error() + "."}
	case !Pickable(query):
		return "", &Invalid{Message: fmt.Sprintf("This menu takes up to %d characters. Give a longer value in the /countersign command.", maxPickable)}
	}
	if _, fault := p.prose(query, now); fault != "" {
		return "", &Invalid{Message: "What you type " + fault + "."}
	}
	return query, nil
}

// MatchesIn reads the first lines that a parameter's search printed: each a value, and optionally a tab and a label.
func MatchesIn(lines []string, param config.Param) Matches {
	found := Matches{More: len(lines) > maxMatches}
	for _, line := range lines[:min(len(lines), maxMatches)] {
		printed, label, _ := strings.Cut(string(plain.Unstyled([]byte(line))), "\t")
		// A value that fits only after tidying would not be the one that the label names.
		switch value, err := param.Check(printed); {
		case err != nil || value != strings.TrimSpace(printed) || !Pickable(value) || secretIn(value) != "":
			found.Unusable++
		case !slices.ContainsFunc(found.List, func(m Match) bool { return m.Value == value }):
			found.List = append(found.List, Match{value, plain.Readable(strings.Join(strings.Fields(label), " "))})
		}
	}
	return found
}
