package configdiff_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/request"
)

var (
	people     = []config.UserID{"U0A", "U0B", "U0C", "U0D"}
	groups     = []string{"[U0A, U0B, U0C, U0D]", "[U0A, U0B, U0C]", "[U0B, U0C, U0D]", "[U0A, U0B]", "[U0B, U0C]"}
	conditions = []string{
		"", "when: {n: {max: 2}},", "when: {n: {max: 4}},", "when: {n: {min: 3}},", "when: {n: [2, 5]},", "when: {env: [a]},", "when: {env: [a, b]},",
		"when: {env: [b], n: {min: 2, max: 4}},", "when: {n: {pattern: '[13]'}},", "when: {for: {max: 1h}},", "requester_in: a,", "requester_in: c,", "requester_in: b, when: {env: [a]},",
		"during: s,", "during: t,", "during: s, when: {env: [a]},", "during: t, requester_in: a,",
	}
	seats = []string{"0", "0, approvers: a", "0, approvers: b", "{a: 1}", "{b: 1}", "{c: 1}", "{a: 2}", "{a: 1, b: 1}", "{b: 1, c: 1}"}
	hours = []string{"", "from: '09:00', to: '17:00'", "from: '10:00', to: '17:00'", "from: '16:00', to: '10:00'", "days: [mon]", "except: [2026-06-01..2026-06-02]", "except: [2026-06-02]"}
	terms = []string{"", ", delay: 1h", ", expires: 2h"}

	// A file is this text with one option in each place.
	layout = `{site: s, database: d, slack: {mode: socket, channel: C0A}, groups: {admins: [U0A], a: %s, b: %s, c: %s},
schedules: {s: {zone: UTC, %s}, t: {zone: UTC, %s}}, operations: {op: {title: T, run: {command: [x]}, requesters: %s, %s %s %s %s
params: {n: {%s}, env: {choices: %s}, for: {duration: {min: 30m, max: %s}}, who: {user: true}, at: {time: true}},
revert: {after: %s, command: [x]}, rules: [{%s approvals: %s%s}, {%s approvals: %s%s}, {%s approvals: %s%s}]}}}`
	options = [][]string{
		groups, groups, groups, hours, hours,
		{"a", "b", "c"}, {"", "window: s,"}, {"", "exclude: [who],"}, {"", "start_at: '{at}',"}, {"", "reason: {pattern: x},", "reason: {pattern: y},"},
		{"min: 1, max: 5", "min: 1, max: 6", "min: 2, max: 5"}, {"[a, b]", "[a, b, c]"}, {"2h", "3h"}, {"30m", "2h", "'{for}'"},
		conditions, seats, terms, conditions, seats, terms, conditions, seats, terms,
	}
)

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// An attempt is a request, and everybody who would approve it.
type attempt struct {
	requester config.UserID // empty for a pipeline
	params    map[string]string
	reason    string
	approvers []config.UserID
	made      time.Time
}

func randomAttempt(r *rand.Rand) attempt {
	made := time.Date(2026, 6, 1, r.IntN(72), 0, 0, 0, time.UTC)
	return attempt{
		requester: pick(r, append(people, "")...), reason: pick(r, "x", "y", "xy"), made: made,
		approvers: slices.DeleteFunc(slices.Clone(people), func(config.UserID) bool { return r.IntN(3) == 0 }),
		params: map[string]string{
			"n": fmt.Sprint(1 + r.IntN(6)), "env": pick(r, "a", "b", "c"), "for": pick(r, "30m", "1h", "2h", "3h"),
			"who": string(pick(r, people...)), "at": made.Add(pick(r, 0, 5*time.Hour)).Format(time.RFC3339),
		},
	}
}

func (a attempt) runs(c *config.Config) (request.Plan, bool) {
	op := &c.Operations[0]
	members := func(name config.GroupName) []config.UserID { return c.Groups[name].Users }
	in := func(name config.GroupName) (bool, error) { return slices.Contains(members(name), a.requester), nil }
	who := request.Requester{Pipeline: a.requester == "", In: in}
	plan, err := request.Choose(op, a.params, who, a.made)
	r := request.Request{Terms: request.Terms{Requester: a.requester, Rule: plan.Index, Quorum: plan.Quorum, Excluded: plan.Excluded}}
	if who.Pipeline {
		r.Origin = request.Pipeline
	}
	facts := request.Facts{People: map[config.UserID]request.Participant{}}
	facts.Now, facts.TimedRules = plan.Earliest, request.TimedRulesFor(op, a.params)
	for _, id := range people {
		groups := slices.DeleteFunc(slices.Collect(maps.Keys(c.Groups)), func(name config.GroupName) bool { return !slices.Contains(members(name), id) })
		if facts.People[id] = (request.Participant{Groups: groups}); slices.Contains(a.approvers, id) {
			r.Approvals = append(r.Approvals, request.Proof{User: id, Groups: groups})
		}
	}
	return plan, err == nil && op.Reason.Check(a.reason) == nil && r.Approved() && facts.MeetsRuleOfTheMoment(&r)
}

func (a attempt) postponed(made time.Time) attempt {
	a.made, a.params = request.Later(a.made, made), maps.Clone(a.params)
	a.params["at"] = max(a.params["at"], a.made.Format(time.RFC3339))
	return a
}

func (a attempt) asEasy(c *config.Config, than request.Plan) bool {
	plan, runs := a.runs(c)
	return runs && !than.Earliest.Before(plan.Earliest) && than.Delay >= plan.Delay && than.Grant <= plan.Grant && than.Expires <= plan.Expires
}

func TestWithoutAWeakeningNoRequestIsEasier(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 600 {
		chosen := make([]any, len(options))
		for i := range chosen {
			chosen[i] = pick(r, options[i]...)
		}
		oldText := fmt.Sprintf(layout, chosen...)
		for range 1 + r.IntN(2) {
			i := pick(r, r.IntN(len(options)), r.IntN(len(options)), r.IntN(5)) // often a group or a schedule
			chosen[i] = pick(r, options[i]...)
		}
		if r.IntN(8) == 0 { // the last two rules change places
			n := len(chosen)
			chosen = slices.Concat(chosen[:n-6], chosen[n-3:], chosen[n-6:n-3])
		}
		newText := fmt.Sprintf(layout, chosen...)
		if oldText == newText {
			continue
		}
		before, errBefore := config.Parse("old", []byte(oldText), ".")
		after, errAfter := config.Parse("new", []byte(newText), ".")
		if errBefore != nil || errAfter != nil || configdiff.Weakens(configdiff.Compare(before, after)) {
			continue
		}
		tokens := slices.ContainsFunc(before.Operations[0].Rules, func(r config.Rule) bool { return r.Quorum != nil })
		for range 60 {
			a := randomAttempt(r)
			now, runs := a.runs(after)
			if !runs || (a.requester == "" && !tokens) {
				continue
			}
			compared++
			// A longer wait can lead to another rule's hours, which somebody who asked later could reach before.
			asEasy := func(made time.Time) bool { return a.postponed(made).asEasy(before, now) }
			if !slices.ContainsFunc([]time.Time{a.made, now.Earliest.Add(-time.Hour), now.Earliest}, asEasy) {
				t.Fatalf("%+v is easier: %+v\n%s", a, now, strings.Join([]string{oldText, newText}, "\n\n"))
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d requests were compared", compared)
	}
}
