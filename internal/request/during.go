package request

import (
	"slices"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/config"
)

// TimedRules are the rules whose when a request meets, in order, if any of them has during.
// Which one comes first then depends on the time, so the start must meet the rule of its own moment.
type TimedRules []Plan

// TimedRulesFor returns nil if the time makes no difference to a request with these parameters.
func TimedRulesFor(op *config.Operation, params map[string]string) TimedRules {
	if !slices.ContainsFunc(op.Rules, func(r config.Rule) bool { return r.During != nil }) {
		return nil // most operations are spared the matching
	}
	rules := matchingRules(op, params)
	if !slices.ContainsFunc(rules, func(p Plan) bool { return p.During != nil }) {
		return nil
	}
	return rules
}

// RequesterGroups returns those of the rules' requester_in groups that somebody is known to be in.
func (rules TimedRules) RequesterGroups(who Requester) (groups []config.GroupName) {
	for _, rule := range rules {
		if in, _ := who.in(rule.RequesterIn); in && rule.RequesterIn != "" {
			groups = append(groups, rule.RequesterIn)
		}
	}
	return groups
}

// ruleAt returns the first rule that holds at t for a requester in the given groups, or nil.
func (r *Request) ruleAt(rules TimedRules, t time.Time, groups []config.GroupName) *config.Rule {
	who := Requester{Pipeline: r.Origin == Pipeline, In: func(g config.GroupName) (bool, error) { return slices.Contains(groups, g), nil }}
	rule, err := who.firstRule(rules, func(config.Rule) time.Time { return t })
	if err != nil {
		return nil
	}
	return &rule.Rule
}

// satisfies reports whether approvers meet a rule, which may be nil. A veto window
// is as much a part of a rule as its seats, so the request's own must be as long.
func (r *Request) satisfies(rules TimedRules, rule *config.Rule, approvers []Approver) bool {
	return rule != nil && rule.Delay <= r.ownRule(rules).Delay && Assign(rule.Quorum, approvers).Open() == 0
}

func (r *Request) ownRule(rules TimedRules) (own Plan) {
	if i := slices.IndexFunc(rules, func(p Plan) bool { return p.Index == r.Rule }); i >= 0 {
		own = rules[i]
	}
	return own
}

// GroupsToStart is [Request.GroupsFor], and any further groups on which a start at t
// depends. It leaves out those that cannot matter then, since doubt about one holds the start.
func (r *Request) GroupsToStart(id config.UserID, rules TimedRules, t time.Time) []config.GroupName {
	groups := r.GroupsFor(id)
	for _, rule := range rules {
		if r.Glass != nil || !isOpen(rule.During, t) || (r.Origin == Pipeline && rule.RequesterIn != "") {
			continue
		}
		if id == r.Requester {
			groups = append(groups, rule.RequesterIn)
		} else if rule.Quorum.Total() <= len(r.Approvals) {
			groups = append(groups, GroupsOf(rule.Quorum)...)
		}
		if rule.RequesterIn == "" || rule.Index == r.Rule {
			break
		}
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(g config.GroupName) bool { return g == "" })
}

// lookedUpTooSoon reports whether a schedule has opened or closed since the look-ups, so that they may lack a group.
func (f Facts) lookedUpTooSoon() bool {
	return slices.ContainsFunc(f.TimedRules, func(p Plan) bool { return isOpen(p.During, f.LookedUp) != isOpen(p.During, f.Now) })
}

// MeetsRuleOfTheMoment reports whether the first rule that holds now lets an approved request start.
func (f Facts) MeetsRuleOfTheMoment(r *Request) bool {
	if f.TimedRules == nil || r.Glass != nil {
		return true
	}
	var approvers []Approver
	for _, p := range r.Approvals {
		if !r.Barred(p.User) {
			approvers = append(approvers, Approver{p.User, f.People[p.User].Groups})
		}
	}
	return r.satisfies(f.TimedRules, r.ruleAt(f.TimedRules, f.Now, f.People[r.Requester].Groups), approvers)
}

// A RuleChange warns that a request could start at a time whose rule asks for more than its own.
type RuleChange struct {
	From    time.Time    // the first such time
	Already bool         // From is the earliest that the request could start
	Rule    *config.Rule // nil if no rule allows the request then
	// Certain means that the request would be cancelled. Otherwise that
	// depends on whether its approvers are in that rule's groups too.
	Certain bool
}

// ruleChange looks through the times at which an open request could still start.
func (r *Request) ruleChange(c Circumstances) *RuleChange {
	if c.TimedRules == nil || r.Glass != nil || r.Stale(c.Now, c.Redefined) != "" {
		return nil
	}
	var approvers []Approver // those who have approved, and a stand-in for each open seat
	for i, seat := range r.Seating() {
		holder := Approver{ID: config.UserID(strconv.Itoa(i)), Groups: []config.GroupName{seat.Group}}
		if j := slices.IndexFunc(r.Approvals, func(p Proof) bool { return p.User == seat.By }); j >= 0 {
			holder.Groups = r.Approvals[j].Groups
		}
		approvers = append(approvers, holder)
	}
	first, last := r.possibleStarts(c)
	for t, ok := first, !first.IsZero(); ok && !t.After(last); t, ok = NextOpen(c.Window, c.TimedRules.nextChange(t)) {
		rule := r.ruleAt(c.TimedRules, t, r.RequesterGroups)
		if r.satisfies(c.TimedRules, rule, approvers) {
			continue
		}
		certain := rule == nil || rule.Delay > r.ownRule(c.TimedRules).Delay || rule.Quorum.Total() > len(approvers)
		return &RuleChange{From: t, Already: t.Equal(first), Rule: rule, Certain: certain}
	}
	return nil
}

// possibleStarts returns when a request would start if everybody answered now, and if they took all their time.
// Each is zero if its window does not open.
func (r *Request) possibleStarts(c Circumstances) (first, last time.Time) {
	own := r.ownRule(c.TimedRules)
	if r.State == Scheduled {
		if first, _ = NextOpen(c.Window, Later(c.Now, r.RunAt)); r.Hold == nil && r.RunBy == Server {
			return first, first
		}
		return first, Later(first, r.Expires)
	}
	approved := r.Expires
	if r.State == Unverified && r.Quorum.Total() > 0 {
		approved = approved.Add(own.Expires)
	}
	first, _ = EarliestStart(c.Window, c.Now, own.Delay, r.StartAt)
	last, _ = EarliestStart(c.Window, approved, own.Delay, r.StartAt)
	return first, last
}

// nextChange returns the next time after t at which another of the rules might come first.
func (rules TimedRules) nextChange(t time.Time) time.Time {
	next := Never
	for _, rule := range rules {
		_, until := OpenUntil(rule.During, t)
		next = Earlier(next, until)
	}
	return next
}
