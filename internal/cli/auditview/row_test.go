package auditview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/runner"
)

func TestRowsAgreeWithTheGate(t *testing.T) {
	type E = audit.Entry
	scheduled, granted, succeeded := E{Event: audit.Scheduled}, E{Event: audit.Started, Until: day(9)}, E{Event: audit.Succeeded, Detail: "exit status 0"}
	cut, dropped, restored := E{Event: audit.CutShort}, E{Event: audit.ApprovalDropped, Person: "U0GONE"}, E{Event: audit.BackupOpened}
	for want, entries := range map[string][]E{
		"succeeded/cut_short []":                     {granted, succeeded, cut, {Event: audit.RevertAdvanced}},
		"succeeded/failed [failed_revert]":           {granted, succeeded, cut, {Event: audit.RevertFailed}},
		"succeeded/due []":                           {granted, succeeded, restored},
		"pending/ []":                                {scheduled, dropped},
		"scheduled/ [break_glass]":                   {{Event: audit.GlassBroken}, scheduled, dropped},
		"unknown/ [lost_in_restore unknown_outcome]": {scheduled, restored, {Event: audit.Unknown}},
		"cancelled/ [lost_in_restore]":               {restored, {Event: audit.Cancelled}},
		"failed/ [executor_refusal]":                 {granted, {Event: audit.Failed, Detail: runner.RefusedSummary + "too few have signed"}},
	} {
		r := newRow(E{Request: "r-a"})
		d := &document{open: map[string]*row{r.ID: r}}
		r.mayChange = true // which keeps it from being written out
		for _, e := range entries {
			if e.Actor = audit.Server; e.Event != audit.BackupOpened {
				e.Request = r.ID
			}
			must(t, d.take(e, nil))
		}
		if got := fmt.Sprintf("%s/%s %v", r.Outcome.State, r.Revert.State, r.Exceptions); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		page, err := htmlRow(d, r)
		if must(t, err); strings.Contains(string(page), "exit status 0") {
			t.Errorf("the page shows %s", page)
		}
	}
}
