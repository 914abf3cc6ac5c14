package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/screening"
)

// printDecisions prints the policy, a row for each message and the three lists.
// Imported strings come last in their row, in quotes, so they cannot pass for
// a decision or move one.
func printDecisions(w io.Writer, e screening.Export) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Allowed: %s. Held: %s. Capacity: %d.\n\n", laneNames(e.Policy.Base), laneNames(e.Policy.Hold), e.Policy.Capacity)
	if len(e.Inbox) == 0 {
		fmt.Fprintln(table, "The inbox is empty.")
		return table.Flush()
	}
	fmt.Fprintln(table, "ID\tLANE\tPRIORITY\tSEALED\tSTATUS\tRANK\tREASONS\tTEXT")
	for i, m := range e.Inbox {
		d, rank := e.Decisions[i], "-"
		if d.Rank != nil {
			rank = strconv.Itoa(*d.Rank)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%t\t%s\t%s\t%s\t%s", m.ID, m.Lane, m.Priority, m.Sealed, d.Status, rank, joinOrDash(d.Reasons, ","), quoteImported(m.Text))
		if m.ClaimedRole != nil {
			fmt.Fprintf(table, " (claimed role %s)", quoteImported(*m.ClaimedRole))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "\nDispatch:\t%s\nWaiting:\t%s\nBlocked:\t%s\n", joinOrDash(e.Dispatch, " "), joinOrDash(e.Waiting, " "), joinOrDash(e.Blocked, " "))
	return table.Flush()
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoteImported(t screening.Text) string {
	return `"` + screening.Text(quoteEscaper.Replace(t.String())).Visible() + `"`
}

func laneNames(l screening.Lanes) string {
	switch {
	case l.North && l.South:
		return "north, south"
	case l.North:
		return "north"
	case l.South:
		return "south"
	}
	return "none"
}

func joinOrDash[S ~string](items []S, separator string) string {
	if len(items) == 0 {
		return "-"
	}
	return phrase.Join(items, separator)
}
