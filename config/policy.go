package config

import (
	"regexp"
	"time"
)

// The JSON of this file's types is part of stored requests' digests: a new field needs omitzero.

// Seats are so many approvals by distinct members of a group. With a Count of 0
// the group can still stop a request, and approves a pipeline's.
type Seats struct {
	Group GroupName `json:"group"`
	Count int       `json:"count"`
}

// A Quorum is the seats that distinct people must fill, in the file's order.
// No group appears twice.
type Quorum []Seats

// Total is how many people must approve.
func (q Quorum) Total() (people int) {
	for _, seats := range q {
		people += seats.Count
	}
	return people
}

// A Rule sets the terms of the requests that it is the first to match. What the
// file leaves out is filled in from the operation.
type Rule struct {
	When        []Condition // all must hold
	RequesterIn GroupName   // optional; never matches a pipeline
	Quorum      Quorum
	Delay       time.Duration
	Expires     time.Duration
	Risk        Risk
	During      *Schedule `json:",omitzero"` // optional; it must be open at the start
}

// A Condition tests one parameter: against Values if it has any, or else
// against Pattern if it has one, or else against Min and Max.
type Condition struct {
	Param   string
	Values  []string // as [Param.Check] returns them
	Pattern string   // must match the whole value
	// Min and Max are inclusive, in the units of [Param.Min]; of a list they count
	// the items. A bound that the file leaves out is 0 or [math.MaxInt64].
	Min, Max int64
}

// AllRules returns the operation's rules, or the one rule that it amounts to.
func (op Operation) AllRules() []Rule {
	if len(op.Rules) > 0 {
		return op.Rules
	}
	rule := Rule{Quorum: op.Quorum, Delay: op.Delay, Expires: op.Expires, Risk: op.Risk}
	if len(op.Quorum) == 0 {
		rule.Quorum = oneGroup(op.Approvers, op.Approvals)
	}
	return []Rule{rule}
}

func oneGroup(approvers GroupName, approvals int) Quorum {
	if approvers == "" && approvals == 0 {
		return nil
	}
	return Quorum{{approvers, approvals}}
}

// A Reason says what a request's reason must contain. The zero value takes any.
type Reason struct {
	Pattern string
	Hint    string // Pattern in plain words; optional
}

// Check returns an error that can follow "The reason", and never repeats it.
func (r Reason) Check(reason string) error {
	if ok, err := regexp.MatchString(r.Pattern, reason); err != nil || !ok {
		return mismatch(r.Hint)
	}
	return nil
}

// A Schedule is the hours in which an operation may start or a rule holds, by one zone's clocks.
type Schedule struct {
	Name string
	Zone string // an IANA name
	Days []time.Weekday
	// From and To are readings of the clock, counted from 00:00; To is not included.
	// If From is later, the hours span midnight and belong to the day on which they open.
	From, To time.Duration
	Except   []Dates
}

// Dates are the days from First to Last inclusive, each as in [time.DateOnly].
type Dates struct{ First, Last string }

// BreakGlass says who may start their own request at once, and who reviews that afterwards.
type BreakGlass struct {
	Requesters   GroupName
	Reviewers    GroupName
	ReviewWithin time.Duration
}
