package request

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

const samplePolicy = `
site: test
database: test.db
slack: {mode: socket, channel: C0APPROVALS}
groups: {admins: [U0ADMIN], staff: [S0STAFF], oncall: [S0ONCALL], leads: [S0LEADS]}
operations:
  lend:
    title: Lend
    requesters: staff
    exclude: [people]
    start_at: '{start}'
    params:
      people: {user: true, list: 5}
      amount: {min: 0, max: 1000, decimals: 2}
      host: {pattern: '[a-z-]+'}
      for: {duration: {min: 1m, max: 8h}}
      start: {time: true}
    rules:
      - {when: {amount: {max: 5}, people: {items: {max: 1}}}, approvals: 0}
      - {when: {host: {pattern: 'test|dev'}}, approvals: 0, approvers: leads}
      - {when: {for: {max: 1h}}, requester_in: oncall, approvals: {leads: 1}, delay: 5m}
      - {when: {host: [db]}, approvals: {leads: 1, admins: 1}}
    run: {command: [x]}
    revert: {after: '{for}', command: [x]}
`

func samplePlan(t *testing.T, who Requester, changes string, edit ...string) (Plan, error) {
	t.Helper()
	c, err := config.Parse("sample", []byte(strings.NewReplacer(edit...).Replace(samplePolicy)), ".")
	if err != nil {
		t.Fatal(err)
	}
	params := maps.Clone(sampleParams)
	for change := range strings.FieldsSeq(changes) {
		name, value, _ := strings.Cut(change, "=")
		params[name] = value
	}
	return Choose(&c.Operations[0], params, who, noon)
}

var sampleParams = map[string]string{"people": "U0ANN", "amount": "5.01", "host": "db", "for": "1h", "start": noon.Format(time.RFC3339)}

func memberOf(groups ...config.GroupName) Requester {
	return Requester{In: func(name config.GroupName) (bool, error) { return slices.Contains(groups, name), nil }}
}

func TestTheFirstMatchingRuleDecides(t *testing.T) {
	staff, oncall, pipeline := memberOf("staff"), memberOf("staff", "oncall"), Requester{Pipeline: true}
	unsure := Requester{In: func(name config.GroupName) (bool, error) {
		if name == "oncall" {
			return true, errors.New("no answer")
		}
		return true, nil
	}}
	for _, c := range []struct {
		who         Requester
		changes     string
		rule, seats int
		err         error
	}{
		{staff, "amount=5.00", 0, 0, nil},
		{staff, "", 3, 2, nil},
		{staff, "amount=5.00 people=U0ANN,U0BOB", 3, 2, nil},
		{staff, "host=dev", 1, 0, nil},
		{staff, "host=dev-db", 0, 0, ErrNoRule},
		{oncall, "", 2, 1, nil},
		{oncall, "for=1h0m1s", 3, 2, nil},
		{memberOf("oncall"), "", 0, 0, ErrNotRequester},
		{unsure, "", 0, 0, ErrLookup},
		{unsure, "host=dev", 1, 0, nil},
		{pipeline, "", 3, 2, nil},
		{pipeline, "host=dev", 1, 1, nil},
		{pipeline, "amount=5.00", 0, 0, ErrNoApprovers},
		{staff, "amount=lots", 0, 0, ErrUnchecked},
		{staff, "amount=", 0, 0, ErrUnchecked},
		{staff, "start=2025-06-10T11:00:00Z", 3, 2, nil},
		{staff, "start=2025-06-10T10:59:59Z", 0, 0, ErrStartPassed},
		{staff, "start=2025-07-10T12:00:01Z", 3, 2, ErrTooFar},
	} {
		if plan, err := samplePlan(t, c.who, c.changes); !errors.Is(err, c.err) || plan.Index != c.rule || plan.Quorum.Total() != c.seats {
			t.Errorf("%q: rule %d with %v, %v; want rule %d with %d seats, %v", c.changes, plan.Index, plan.Quorum, err, c.rule, c.seats, c.err)
		}
	}
}

func TestAPlanFollowsItsParameters(t *testing.T) {
	plan, err := samplePlan(t, memberOf("staff", "oncall"), "people=U0ANN,U0BOB for=45m start=2025-06-10T12:01:00Z")
	if err != nil || !slices.Equal(plan.Excluded, []config.UserID{"U0ANN", "U0BOB"}) || plan.Grant != 45*time.Minute ||
		plan.StartAt.Sub(noon) != time.Minute || plan.Earliest.Sub(noon) != 5*time.Minute {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func TestPeopleAndPipelinesKeepToTheirOperations(t *testing.T) {
	if _, err := samplePlan(t, Requester{Pipeline: true}, "", "'{for}', command: [x", "'{for}', command: [x, '{request.requester}'"); !errors.Is(err, ErrNeedsPerson) {
		t.Errorf("a pipeline: %v", err)
	}
	if _, err := Choose(&config.Operation{Run: config.Step{Caller: true}}, nil, memberOf(), noon); !errors.Is(err, ErrNeedsPipeline) {
		t.Errorf("a person: %v", err)
	}
}
