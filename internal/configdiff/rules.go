package configdiff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// rules compares each new rule with every old one that could have decided one of
// its requests, so that adding, moving and splitting rules need no cases of their own.
func (d diff) rules(a, b *config.Operation) {
	before, after := a.AllRules(), b.AllRules()
	if reflect.DeepEqual(before, after) {
		return
	}
	// A token is made only for an operation that has somebody to approve its requests.
	tokens := slices.ContainsFunc(before, func(r config.Rule) bool { return len(r.Quorum) > 0 })
	if len(a.Rules)+len(b.Rules) == 0 {
		d.terms(before[0], after[0], tokens)
		return
	}
	conditionsBefore, conditionsAfter := conditions(a), conditions(b)
	if !slices.Equal(conditionsBefore, conditionsAfter) {
		d.at("rules").add(false, "now [%s], in place of [%s]", strings.Join(conditionsAfter, "; "), strings.Join(conditionsBefore, "; "))
	}
	for j, rule := range after {
		at := d.at(fmt.Sprintf("rules[%d]", j))
		at.schedule(before, rule.During)
		for i, old := range before {
			if both := (region{b, []config.Rule{old, rule}}); both.reaches(before[:i], after[:j]) {
				at := at
				if len(a.Rules) > 0 && conditionsBefore[i] != conditionsAfter[j] {
					at.scope = fmt.Sprintf(", for requests that had rules[%d] (%s)", i, conditionsBefore[i])
				}
				at.terms(old, rule, tokens && old.RequesterIn == "" && rule.RequesterIn == "")
			}
		}
		if (region{b, []config.Rule{rule}}).reaches(before, after[:j]) {
			at.add(true, "may allow requests that no rule allowed")
		}
	}
}

// schedule records a change to the hours of a rule's schedule, but never as weakening. The
// rule may be the stricter one, so only the comparison of the rules' terms can tell.
func (d diff) schedule(before []config.Rule, after *config.Schedule) {
	i := slices.IndexFunc(before, func(r config.Rule) bool { return r.During != nil && after != nil && r.During.Name == after.Name })
	if i < 0 {
		return
	}
	for _, change := range scheduleChanges(before[i].During, after) {
		d.at(change.Setting).add(false, "%s", change.Words)
	}
}

func conditions(op *config.Operation) (all []string) {
	for _, rule := range op.AllRules() {
		all = append(all, describe.When(op, rule))
	}
	return all
}

var risks = []config.Risk{config.Low, config.High, config.Critical}

// terms compares what two rules ask for. pipelines says whether a pipeline could get both.
func (d diff) terms(a, b config.Rule, pipelines bool) {
	if len(without(a.Quorum, b.Quorum))+len(without(b.Quorum, a.Quorum)) > 0 {
		weakens := !d.meets(b.Quorum, a.Quorum) || (len(b.Quorum) == 0 && len(a.Quorum) > 0) // nobody is left to stop it
		if forToken := request.PipelineQuorum(b.Quorum); pipelines && forToken != nil {
			weakens = weakens || len(a.Quorum) == 0 || !d.meets(forToken, request.PipelineQuorum(a.Quorum))
		}
		text(d.at("approvals"), seats(a.Quorum), seats(b.Quorum), weakens)
	}
	d.at("delay").duration(a.Delay, b.Delay, less)
	d.at("expires").duration(a.Expires, b.Expires, more)
	text(d.at("risk"), a.Risk, b.Risk, slices.Index(risks, b.Risk) < slices.Index(risks, a.Risk))
}

// laxer reports whether b asks for less than a in some respect. It records no change.
func (d diff) laxer(a, b config.Rule) bool {
	d.changes = &[]Change{}
	d.terms(a, b, false)
	return Weakens(*d.changes)
}

func seats(quorum config.Quorum) string {
	if len(quorum) == 1 && quorum.Total() == 0 {
		return "0 of " + string(quorum[0].Group)
	}
	return describe.Quorum(quorum)
}

// meets reports whether any people who fill the new seats would fill the old.
func (d diff) meets(after, before config.Quorum) bool {
	var people []request.Approver
	for i, seat := range request.Assign(after, nil) {
		holder := request.Approver{ID: config.UserID(fmt.Sprint(i))}
		for _, old := range before {
			if d.within(seat.Group, old.Group) {
				holder.Groups = append(holder.Groups, old.Group)
			}
		}
		people = append(people, holder)
	}
	return request.Assign(before, people).Open() == 0
}

// escapable returns the groups that somebody could leave to reach a laxer rule.
func (d diff) escapable() map[config.GroupName]bool {
	groups := map[config.GroupName]bool{}
	for _, b := range d.after.Operations {
		a, had := d.before.Operation(b.Name)
		if !had {
			continue
		}
		// The comparison of changed rules assumes that nobody has left, so then any leaving counts.
		changed := !reflect.DeepEqual(a.Rules, b.Rules)
		for i, rule := range a.Rules {
			if rule.RequesterIn != "" && (changed || d.laxerFollows(&b, i)) {
				groups[rule.RequesterIn] = true
			}
		}
	}
	return groups
}

// laxerFollows reports whether a request that rule i decides could meet laxer terms further down.
func (d diff) laxerFollows(op *config.Operation, i int) bool {
	for j := i + 1; j < len(op.Rules); j++ {
		forAnybody := slices.DeleteFunc(slices.Clone(op.Rules[:j]), func(r config.Rule) bool { return r.RequesterIn != "" })
		if (region{op, []config.Rule{op.Rules[i], op.Rules[j]}}).reaches(forAnybody) && d.laxer(op.Rules[i], op.Rules[j]) {
			return true
		}
	}
	return false
}
