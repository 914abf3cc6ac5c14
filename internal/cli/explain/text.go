package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

const timeLayout = "Mon 2006-01-02 15:04:05 MST"

// String is the answer for a terminal.
func (a Answer) String() string {
	var b strings.Builder
	field := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %-9s %s\n", label, plain.Visible(value))
		}
	}
	switch {
	case a.Terms == nil:
		fmt.Fprintf(&b, "%s would be refused: %s.\n", a.Operation, plain.Visible(a.Refusal))
	case a.Cancelled:
		fmt.Fprintf(&b, "%s would be cancelled at its start.\n", a.Operation)
	case a.Runs:
		fmt.Fprintf(&b, "%s would run.\n", a.Operation)
	case request.Seating(a.Seats).Open() == 0:
		fmt.Fprintf(&b, "%s would be held.\n", a.Operation)
	default:
		fmt.Fprintf(&b, "%s would wait for %s.\n", a.Operation, phrase.Count(request.Seating(a.Seats).Open(), "more approval", "more approvals"))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Params)) {
		field("value", name+"="+a.Params[name])
	}
	if a.Terms != nil {
		a.fields(field)
	}
	for _, note := range a.Notes {
		field("note", note)
	}
	return b.String()
}

func (t *Terms) fields(field func(label, value string)) {
	if t.Rule != nil {
		field("rule", fmt.Sprintf("rules[%d], %s", *t.Rule, t.When))
	}
	field("risk", string(t.Risk))
	for _, seat := range t.Seats {
		field("seat", fmt.Sprintf("%s: %s", seat.Group, cmp.Or(seat.By, "open")))
	}
	if len(t.Seats) == 0 {
		field("seats", "none; the requester's code is enough")
	} else {
		field("expires", "after "+t.Expires+" without its approvals")
	}
	if t.ByLink {
		field("confirm", "with a link: the requester's device can post its answer")
	}
	if t.Signed {
		field("signed", "everybody gives a long answer, and no code counts")
	}
	field("excluded", phrase.Join(t.Excluded, ", "))
	field("starts", t.Starts.Format(timeLayout)+" at the earliest")
	field("executor", string(t.Executor))
	field("runs", t.Run.String())
	if t.Revert != nil {
		field("reverts", "after "+t.Grant+": "+t.Revert.String())
	}
	if t.BreakGlass {
		field("or", "the requester can break glass, which skips the approvals and the waits")
	}
}

func (s Step) String() string {
	switch {
	case s.Caller:
		return "the pipeline's own command"
	case s.Webhook != "":
		return "POST " + s.Webhook
	}
	return fmt.Sprintf("%q", s.Command)
}
