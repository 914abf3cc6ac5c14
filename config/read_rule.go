package config

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxApprovals = 20
	maxRules     = 20

	sampleApprovals = "1 (0 if the requester's code is enough)"
)

// readTerms reads the settings, other than seats, that an operation shares with its rules.
func readTerms(s section, base Rule) Rule {
	return Rule{
		Risk:    oneOf(s.optional("risk"), base.Risk, Low, High, Critical),
		Expires: s.optional("expires").duration(base.Expires, time.Second, 30*day),
		Delay:   s.optional("delay").duration(base.Delay, 0, 30*day),
	}
}

// A ruleReader reads who must approve one operation.
type ruleReader struct {
	op    *Operation
	known groups
}

// approvals is what an operation or a rule says about seats.
type approvals struct {
	at        value // absent if it says nothing of their number
	count     int   // negative if unreadable
	approvers GroupName
	named     bool   // approvers is set, even if to no group
	quorum    Quorum // of the form that names groups
}

func readApprovals(s section, op *Operation, base Rule, known groups, schedules map[string]*Schedule) {
	r := ruleReader{op, known}
	own := r.approvals(s, approvals{})
	if s.optional("rules").absent() {
		quorum := r.quorum(s, own)
		op.Approvers, op.Approvals, op.Quorum = own.approvers, quorum.Total(), own.quorum
		return
	}
	for _, item := range s.optional("rules").someItems(maxRules) {
		s := item.section("when", "requester_in", "during", "approvals", "approvers", "delay", "expires", "risk")
		rule := readTerms(s, base)
		rule.When = r.conditions(s.optional("when"))
		rule.RequesterIn = known.role(s.optional("requester_in"))
		rule.During = readScheduleName(s.optional("during"), schedules)
		rule.Quorum = r.quorum(s, r.approvals(s, own))
		if op.Run.Caller {
			s.forbid("requester_in", onlyPipelines)
		}
		op.Rules, op.Approvals = append(op.Rules, rule), max(op.Approvals, rule.Quorum.Total())
	}
}

// approvals returns what s says, over what it inherits.
func (r ruleReader) approvals(s section, a approvals) approvals {
	if v := s.optional("approvers"); !v.absent() {
		a.approvers, a.named = r.known.reference(v), true
	}
	switch v := s.optional("approvals"); {
	case v.is(yaml.MappingNode):
		a.at, a.quorum = v, r.seats(v)
	case !v.absent():
		a.at, a.quorum, a.count = v, nil, integer(v, -1, 0, maxApprovals)
	}
	return a
}

// seats reads approvals in the form that names groups. It never returns nil, which stands for the other form.
func (r ruleReader) seats(v value) Quorum {
	quorum, before := Quorum{}, len(v.problems.list)
	people, allListed := map[UserID]bool{}, true
	entries, _ := v.entries()
	for _, e := range entries {
		if _, ok := r.known.byName[GroupName(e.key)]; !ok {
			e.refuse("must name one of the groups; %s", suggest(e.key, r.known.names))
		}
		seats := Seats{GroupName(e.key), integer(e.value, 1, 1, maxApprovals)}
		r.refuseUnfillable(e.value, seats)
		quorum = append(quorum, seats)
		users, listed := r.known.listed(seats.Group)
		for _, id := range users {
			people[id] = true
		}
		allListed = allListed && listed
	}
	switch {
	case len(entries) == 0 || quorum.Total() > maxApprovals:
		v.refuse("must ask for 1 to %d people in all; write 0 if the requester's code is enough", maxApprovals)
	case allListed && len(people) < quorum.Total() && len(v.problems.list) == before:
		v.refuse("needs %d different people, but its groups have only %d between them; add approvers, or ask for fewer", quorum.Total(), len(people))
	}
	return quorum
}

// quorum returns the seats of a rule, or of an operation that has no rules.
func (r ruleReader) quorum(s section, a approvals) Quorum {
	switch {
	case a.at.absent():
		s.required("approvals", sampleApprovals)
	case a.quorum != nil:
		s.forbid("approvers", "has no use when approvals names the groups")
		return a.quorum
	case a.count == 0 && r.op.Run.Caller:
		a.at.refuse("must be at least 1 when the caller runs the command, since a token alone may run nothing")
	case a.count > 0 && !a.named:
		s.required("approvers", "admins")
	case a.count > 0:
		r.refuseUnfillable(a.at, Seats{a.approvers, a.count})
	}
	return oneGroup(a.approvers, a.count)
}

// refuseUnfillable judges only the groups whose members the file lists.
func (r ruleReader) refuseUnfillable(at value, seats Seats) {
	approvers, ok := r.known.listed(seats.Group)
	if !ok || len(approvers) > seats.Count {
		return
	}
	requesters, requestersKnown := r.known.listed(r.op.Requesters)
	outsider := func(user UserID) bool { return !slices.Contains(approvers, user) }
	switch {
	case len(approvers) < seats.Count:
		at.refuse("is %d, but the group %s has only %d; add approvers, or ask for fewer", seats.Count, seats.Group, len(approvers))
	case requestersKnown && !r.op.Run.Caller && len(requesters) > 0 && !slices.ContainsFunc(requesters, outsider):
		at.refuse("is %d, but every requester is in %s and cannot approve their own request, which leaves %d; add an approver",
			seats.Count, seats.Group, len(approvers)-1)
	}
}

func (r ruleReader) conditions(v value) (when []Condition) {
	entries, ok := v.entries()
	if ok && len(entries) == 0 && !v.absent() {
		v.refuse("has no conditions, so the rule would match every request; indent them under it, or remove it")
	}
	for _, e := range entries {
		if p, ok := r.op.paramOf(e.value, cmp.Or(e.key, "…")); ok {
			c := p.readCondition(e.value)
			c.Param = p.Name
			when = append(when, c)
		}
	}
	return when
}

func (p Param) readCondition(v value) (c Condition) {
	switch {
	case p.isText():
		v.refuse("is a text, which no rule can test")
	case p.Kind == TimeParam:
		v.refuse("is a time, which no rule can test; use the operation's window, or during")
	case p.List > 0 && !v.is(yaml.MappingNode):
		v.refuse("is a list, where mixed values could reach a laxer rule; test only its length, as in {items: {max: 5}}")
	case p.List > 0:
		length := Param{Name: p.Name, Kind: IntegerParam, Min: 1, Max: int64(p.List)}
		return length.readBounds(v.section("items").required("items", "{max: 5}").section("min", "max"))
	case v.is(yaml.SequenceNode):
		for _, item := range v.someItems(maxChoices) {
			c.Values = append(c.Values, p.canonical(item, item.text(maxFileSize)))
		}
	case !v.is(yaml.MappingNode):
		c.Values = []string{p.canonical(v, v.text(maxFileSize))}
	default:
		s := v.section("min", "max", "pattern")
		switch bounded := len(s.given("min", "max")) > 0; {
		case bounded && p.quantity() == "":
			v.refuse("is no number or duration, so it takes a list of values or a pattern")
		case bounded:
			s.forbid("pattern", "cannot stand beside min or max")
			return p.readBounds(s)
		default:
			return p.readMatch(s.required("pattern", "'eu-.*', or min or max"))
		}
	}
	return c
}

func (p Param) readBounds(s section) (c Condition) {
	c.Min, c.Max = p.readRange(s.optional("min"), s.optional("max"))
	switch {
	case s.unreadable:
	case len(s.given("min", "max")) == 0:
		s.refuse("needs min, max or both")
	case c.Min > p.Max || c.Max < p.Min:
		s.refuse("can never hold: it is a %s", p.quantity())
	}
	return c
}

// readMatch turns a pattern over choices into the choices that it matches.
func (p Param) readMatch(v value) Condition {
	pattern := readPattern(v)
	form, err := regexp.Compile(anchored(pattern))
	if p.Kind != ChoiceParam || pattern == "" || err != nil {
		return Condition{Pattern: pattern}
	}
	values := slices.DeleteFunc(slices.Clone(p.Choices), func(choice string) bool { return !form.MatchString(choice) })
	if len(values) == 0 {
		v.refuse("can never hold: it matches none of the choices as a whole")
	}
	return Condition{Values: values}
}
