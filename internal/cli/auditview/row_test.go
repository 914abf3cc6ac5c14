package auditview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

func TestRowsAgreeWithTheGate(t *testing.T) {
	scheduled, granted, succeeded := E{Event: audit.Scheduled}, E{Event: audit.Started, Until: day(9)}, E{Event: audit.Succeeded, Detail: "exit status 0"}
	cut, restored := E{Event: audit.CutShort}, E{Event: audit.BackupOpened}
	for want, entries := range map[string][]E{
		"succeeded/cut_short []":                     {granted, succeeded, cut, {Event: audit.RevertAdvanced}},
		"succeeded/failed [failed_revert]":           {granted, succeeded, cut, {Event: audit.RevertFailed}},
		"succeeded/due []":                           {granted, succeeded, restored},
		"unknown/ [lost_in_restore unknown_outcome]": {scheduled, restored, {Event: audit.Unknown}},
		"cancelled/ [lost_in_restore]":               {restored, {Event: audit.Cancelled}},
		"failed/ [executor_refusal]":                 {granted, {Event: audit.Failed, Detail: runner.RefusedSummary + "too few have signed"}},
	} {
		r := play(nil, append([]E{{Event: audit.Requested, Actor: "U0ASK", Rule: 1}, verified}, entries...)...)
		if got := fmt.Sprintf("%s/%s %v", r.Outcome.State, r.Revert.State, r.Exceptions); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

var verified = E{Event: audit.Verified, Actor: "U0ASK"}

// play returns the row that the entries leave, under a recorded policy if there is one.
func play(facts map[string]string, entries ...E) *row {
	d := Report{}.newDocument(nil)
	if facts != nil {
		d.Policy.take(E{Event: audit.ConfigChanged, Time: day(1), Params: facts})
	}
	for _, e := range entries {
		if e.Actor = cmp.Or(e.Actor, audit.Server); e.Event != audit.BackupOpened {
			e.Request, e.Operation = "r-a", "refund"
		}
		d.take(e)
		d.open["r-a"].mayChange = true // which keeps it from being written out
	}
	return d.open["r-a"]
}

var twoGroups = map[string]string{
	"group.finance": "users [U0FAY U0BOTH U0ASK], user groups []", "group.security": "users [U0SAM U0BOTH], user groups []",
	"group.leads": "users [], user groups [S0LEADS]", "operation.refund": `requesters ops, 2 approvals from "finance", definition 0123`,
}

func askFor(groups ...config.GroupName) E {
	e := E{Event: audit.Requested, Actor: "U0ASK"}
	for _, group := range groups {
		e.Seats = append(e.Seats, request.Seat{Group: group})
	}
	return e
}

func approvedBy(id audit.Actor, group config.GroupName) E {
	return E{Event: audit.Approved, Actor: id, Group: group}
}

func TestStartsAreChecked(t *testing.T) {
	fay, both := approvedBy("U0FAY", "finance"), approvedBy("U0BOTH", "finance")
	job := E{Event: audit.Requested, Actor: "token:ci", For: "U0FAY", Seats: askFor("finance").Seats}
	claimed := E{Event: audit.Scheduled, Seats: request.Seating{{Group: "security", By: "U0FAY"}}}
	for name, c := range map[string]struct {
		want    string
		entries []E
	}{
		"somebody in two groups moves over": {"passed", []E{askFor("finance", "security"), verified, both, fay}},
		"broken glass":                      {"passed", []E{askFor("finance"), verified, {Event: audit.GlassBroken}}},
		"a member of a user group":          {"passed", []E{askFor("leads"), verified, approvedBy("U0LEE", "leads")}},
		"the first release":                 {"passed", []E{askFor(), verified, fay, both}},
		"too few in the first release":      {"needed 2 of finance, and started with 1 of 2", []E{askFor(), verified, fay}},
		"too few":                           {"1 of 2 seats", []E{askFor("finance", "security"), verified, both}},
		"one person twice":                  {"1 of 2 seats", []E{askFor("finance", "finance"), verified, fay, fay}},
		"the requester's own":               {"0 of 1 seats", []E{askFor("finance"), verified, approvedBy("U0ASK", "finance")}},
		"the person behind a job":           {"0 of 1 seats", []E{job, fay}},
		"no member, whatever is claimed":    {"0 of 1 seats", []E{askFor("security"), verified, approvedBy("U0FAY", "security"), claimed}},
		"seats that vanish":                 {"0 of 1 seats", []E{askFor("finance"), verified, {Event: audit.Scheduled}}},
		"a dropped approval":                {"0 of 1 seats", []E{askFor("finance"), verified, fay, {Event: audit.ApprovalDropped, Person: "U0FAY"}}},
		"no code":                           {"requester's code", []E{askFor("finance"), fay}},
		"denied":                            {"no such request was open", []E{askFor("finance"), verified, fay, {Event: audit.Denied}}},
		"never asked for":                   {"no such request was open", nil},
		"frozen":                            {"during a freeze", []E{askFor("finance"), verified, fay, {Event: audit.Frozen}}},
	} {
		r := play(twoGroups, append(c.entries, E{Event: audit.Started})...)
		if !strings.Contains(fmt.Sprint(r.Check), c.want) || slices.Contains(r.Exceptions, improperStart) != (c.want != "passed") {
			t.Errorf("%s: got %v %v, want %q", name, r.Check, r.Exceptions, c.want)
		}
	}
	if r := play(nil, askFor(), verified, fay, E{Event: audit.Started}); r.Check.Result != startUnchecked {
		t.Errorf("with neither seats nor a policy: %v", r.Check)
	}
}

func TestADroppedApprovalLeavesTheGatesSeats(t *testing.T) {
	fay, both := approvedBy("U0FAY", "finance"), approvedBy("U0BOTH", "finance")
	scheduled, dropped := E{Event: audit.Scheduled}, E{Event: audit.ApprovalDropped, Person: "U0FAY"}
	for want, entries := range map[string][]E{
		"pending finance:U0BOTH,security": {askFor("finance", "security"), verified, both, fay, scheduled, dropped},
		"scheduled finance:U0BOTH":        {askFor("finance"), verified, fay, both, scheduled, dropped},
		"scheduled finance":               {askFor("finance"), verified, fay, {Event: audit.GlassBroken}, scheduled, dropped},
	} {
		if r := play(twoGroups, entries...); fmt.Sprint(r.Outcome.State, " ", seats(r.Seats)) != want || len(r.Dropped) != 1 {
			t.Errorf("got %s %s, want %s", r.Outcome.State, seats(r.Seats), want)
		}
	}
}
