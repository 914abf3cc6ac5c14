package request

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

// byTheHour loads an operation with the given settings. The office is open from 09:00 to 16:00.
func byTheHour(t *testing.T, settings string) *config.Operation {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte(`{site: s, database: d, slack: {mode: socket, channel: C0A},
groups: {admins: [U0A], ops: [S0A], oncall: [S0B], finance: [S0C], security: [S0D], legal: [S0E]},
schedules: {office: {zone: UTC, from: '09:00', to: '16:00'}, night: {zone: UTC, from: '22:00', to: '06:00'}},
operations: {op: {title: T, requesters: ops, run: {command: [x]}, `+settings+`}}}`), ".")
	if err != nil {
		t.Fatal(err)
	}
	return &c.Operations[0]
}

func clockAt(hour, minute int) time.Time {
	return time.Date(2025, 6, 10, hour, minute, 0, 0, time.UTC)
}

func TestDuringGoesByTheEarliestStart(t *testing.T) {
	const rules = "rules: [{during: office, approvals: 0, delay: 10m}, {approvals: {finance: 1}}]"
	member := Requester{In: func(config.GroupName) (bool, error) { return true, nil }}
	for _, c := range []struct {
		settings    string
		made, start time.Time
		rule        int
	}{
		{rules, clockAt(15, 49), time.Time{}, 0},
		{rules, clockAt(15, 50), time.Time{}, 1},
		{rules, clockAt(8, 50), time.Time{}, 0},
		{rules + ", window: night", noon, time.Time{}, 1},
		{rules + ", start_at: '{at}', params: {at: {time: true}}", noon, clockAt(16, 0), 1},
		{rules + ", start_at: '{at}', params: {at: {time: true}}", clockAt(3, 0), noon, 0},
	} {
		plan, err := Choose(byTheHour(t, c.settings), map[string]string{"at": c.start.Format(time.RFC3339)}, member, c.made)
		if err != nil || plan.Index != c.rule {
			t.Errorf("%+v: got rule %d, %v", c, plan.Index, err)
		}
	}
}

func TestAStartMeetsTheRuleOfItsMoment(t *testing.T) {
	const own, three = "{during: office, approvals: {finance: 1, security: 1}}", "approvals: {finance: 3}"
	closing := clockAt(16, 0)
	for name, c := range map[string]struct {
		later string
		edit  func(*Request, *Facts)
		cause Cause
	}{
		"just in time":           {"{" + three + "}", func(_ *Request, f *Facts) { f.Now = f.Now.Add(-1); f.LookedUp = f.Now }, ""},
		"more seats":             {"{" + three + "}", nil, StricterRule},
		"another group":          {"{approvals: {legal: 1}}", nil, StricterRule},
		"seats that they fill":   {"{approvals: {oncall: 2}}", nil, ""},
		"a veto window":          {"{approvals: 0, delay: 1m}", nil, StricterRule},
		"no rule":                {"{during: night, approvals: 0}", nil, StricterRule},
		"a rule for their group": {"{requester_in: oncall, approvals: 0}, {" + three + "}", nil, ""},
		"a rule for others":      {"{requester_in: legal, approvals: 0}, {" + three + "}", nil, StricterRule},
		"glass":                  {"{" + three + "}", func(r *Request, _ *Facts) { r.Glass = &Glass{Proof: *r.Proof} }, ""},
		"a pipeline":             {"{approvals: 0, approvers: legal}", func(r *Request, _ *Facts) { r.Origin, r.Proof = Pipeline, nil }, StricterRule},
		"looked up before":       {"{approvals: 0}", func(_ *Request, f *Facts) { f.LookedUp = closing.Add(-1) }, Unconfirmed},
	} {
		r, f := ready()
		r.RequesterIn, r.Expires, f.Now, f.LookedUp = "", Never, closing, closing
		f.TimedRules = TimedRulesFor(byTheHour(t, "rules: ["+own+", "+c.later+"]"), nil)
		if c.edit != nil {
			c.edit(r, &f)
		}
		for id, p := range f.People { // the gate learns only what it is told to look up
			p.Groups = slices.DeleteFunc(r.GroupsToStart(id, f.TimedRules, f.LookedUp), func(g config.GroupName) bool { return !slices.Contains(p.Groups, g) })
			f.People[id] = p
		}
		if d := Decide(r, f); d.Cause != c.cause || (d.Verdict == Abort) != (c.cause == StricterRule) {
			t.Errorf("%s: got %+v, want %q", name, d, c.cause)
		}
	}
}

func TestPeopleAreWarnedOnlyOfAStartThatCouldHappen(t *testing.T) {
	const one, two = "approvals: {finance: 1}", "approvals: {finance: 2}"
	const usual = "rules: [{during: office, " + one + "}, {" + two + "}]"
	for _, c := range []struct {
		settings  string
		rule      int
		now, from time.Time
	}{
		{usual, 0, clockAt(14, 59), time.Time{}}, // it expires first
		{usual, 0, clockAt(15, 30), clockAt(16, 0)},
		{usual, 0, clockAt(16, 30), clockAt(16, 30)},
		{usual, 1, clockAt(8, 30), time.Time{}}, // the next rule is laxer
		{usual + ", delay: 1h", 0, clockAt(14, 30), clockAt(16, 0)},
		{usual + ", window: office", 0, clockAt(15, 30), time.Time{}},
		{"rules: [{during: night, " + two + "}, {" + one + "}]", 1, clockAt(21, 30), clockAt(22, 0)},
	} {
		op := byTheHour(t, c.settings)
		r := &Request{Terms: Terms{Rule: c.rule, Quorum: op.Rules[c.rule].Quorum}, State: Pending, Expires: c.now.Add(time.Hour)}
		var got RuleChange
		if change := r.StatusFor(Viewer{}, Circumstances{Now: c.now, Window: op.Window, TimedRules: TimedRulesFor(op, nil)}).RuleChange; change != nil {
			got = *change
		}
		if !got.From.Equal(c.from) || got.Already != c.from.Equal(c.now) || got.Certain == c.from.IsZero() {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
