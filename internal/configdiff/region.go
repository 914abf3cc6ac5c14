package configdiff

import (
	"math"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// Shadowed reports whether earlier rules take every request that the operation's
// i-th rule matches. It may miss that, but never says so wrongly.
func Shadowed(op *config.Operation, i int) bool {
	rules := op.AllRules()
	// A rule with another delay looks at its schedule for another time.
	earlier := slices.DeleteFunc(slices.Clone(rules[:i]), func(r config.Rule) bool { return r.During != nil && r.Delay != rules[i].Delay })
	return !region{op, rules[i : i+1]}.reaches(earlier)
}

// A region is the requests for an operation that match all of some rules.
type region struct {
	op    *config.Operation
	rules []config.Rule
}

// reaches reports whether any of its requests might get past all the earlier rules.
func (r region) reaches(earlier ...[]config.Rule) bool {
	left := map[string]values{}
	for _, p := range r.op.Params {
		left[p.Name] = r.valuesOf(p)
	}
	rules := slices.DeleteFunc(slices.Concat(earlier...), func(rule config.Rule) bool { return !r.always(rule) })
	// A rule that takes all but one parameter's values narrows that parameter,
	// which may let an earlier rule take the rest: so go round once for each.
	for range len(rules) + 1 {
		for _, v := range left {
			if v.empty() {
				return false
			}
		}
		for _, rule := range rules {
			switch unmet := slices.DeleteFunc(slices.Clone(rule.When), func(c config.Condition) bool { return left[c.Param].allMeet(c) }); len(unmet) {
			case 0:
				return false
			case 1:
				left[unmet[0].Param] = left[unmet[0].Param].outside(unmet[0])
			}
		}
	}
	return true
}

// always reports whether a rule's requester_in and during certainly hold for all the region's requests.
func (r region) always(rule config.Rule) bool {
	inGroup := func(own config.Rule) bool { return own.RequesterIn == rule.RequesterIn }
	inHours := func(own config.Rule) bool {
		return own.During != nil && !Weakens(scheduleChanges(rule.During, own.During))
	}
	return (rule.RequesterIn == "" || slices.ContainsFunc(r.rules, inGroup)) && (rule.During == nil || slices.ContainsFunc(r.rules, inHours))
}

// scheduleChanges marks as weakening each change that could open a time that was closed.
func scheduleChanges(before, after *config.Schedule) (changes []Change) {
	diff{setting: "during", changes: &changes}.window(before, after)
	return changes
}

// values include all that one parameter can be within a region, and perhaps more.
type values struct {
	param    config.Param
	listed   bool
	list     []string // if listed
	patterns []string // that all of them match
	min, max int64    // of their size
}

func (r region) valuesOf(p config.Param) values {
	v := values{param: p, max: math.MaxInt64, patterns: []string{p.Pattern}}
	switch {
	case p.List > 0:
		v.min, v.max = 1, int64(p.List)
	case p.Kind == config.ChoiceParam:
		v.listed, v.list = true, p.Choices
	case p.Max > 0:
		v.min, v.max = p.Min, p.Max
	}
	var conditions []config.Condition
	for _, rule := range r.rules {
		conditions = append(conditions, rule.When...)
	}
	conditions = slices.DeleteFunc(conditions, func(c config.Condition) bool { return c.Param != p.Name })
	for _, c := range conditions {
		switch {
		case len(c.Values) > 0 && !v.listed:
			v.listed, v.list = true, c.Values
		case c.Pattern != "":
			v.patterns = append(v.patterns, c.Pattern)
		case isRange(c):
			v.min, v.max = max(v.min, c.Min), min(v.max, c.Max)
		}
	}
	for _, c := range conditions {
		v.list = slices.DeleteFunc(slices.Clone(v.list), func(value string) bool { return !request.Meets(p, value, c) })
	}
	return v
}

func isRange(c config.Condition) bool { return len(c.Values) == 0 && c.Pattern == "" }

func (v values) empty() bool { return v.min > v.max || (v.listed && len(v.list) == 0) }

func (v values) allMeet(c config.Condition) bool {
	return v.outside(c).empty() || (c.Pattern != "" && slices.Contains(v.patterns, c.Pattern))
}

// outside drops values that meet c, where what is left is still a list or a range.
func (v values) outside(c config.Condition) values {
	switch {
	case v.listed:
		v.list = slices.DeleteFunc(slices.Clone(v.list), func(value string) bool { return request.Meets(v.param, value, c) })
	case !isRange(c):
	case c.Max >= v.max:
		v.max = min(v.max, c.Min-1)
	case c.Min <= v.min:
		v.min = max(v.min, c.Max+1)
	}
	return v
}
