package slacksim

import (
	"fmt"
	"slices"
	"time"
)

// A Direction says who sent something.
type Direction string

// The directions.
const (
	FromBot Direction = "from bot"
	ToBot   Direction = "to bot"
)

// A Record is one request, answer or envelope.
type Record struct {
	At        time.Time
	Direction Direction
	// Name is a Web API method, "response_url", a PayloadKind or "ack".
	Name string
	// Body is JSON, or a form decoded to one name=value a line. A call's own
	// token is left out, so that a search for secrets finds only leaks.
	Body string
}

// A Rule is a kind of thing that a bot must not do.
type Rule string

// The rules.
const (
	LateAck      Rule = "late or missing acknowledgement"
	BadAck       Rule = "bad acknowledgement"
	BadRequest   Rule = "bad request" // invalid blocks, broken limits, unknown methods
	MissingScope Rule = "missing scope"
	EarlyRetry   Rule = "call before Retry-After elapsed"
)

// A Violation is a rule that the bot broke. Refusals that a correct bot can
// meet, such as an expired trigger or an injected fault, are not violations.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// Traffic returns all that has passed between the bot and the simulator.
func (s *Sim) Traffic() []Record {
	defer s.lock()()
	return slices.Clone(s.traffic)
}

// Calls returns the bot's calls of one Web API method, refused or not.
func (s *Sim) Calls(method string) []Record {
	return slices.DeleteFunc(s.Traffic(), func(r Record) bool { return r.Direction != FromBot || r.Name != method })
}

// Violations returns the rules broken so far, apart from those named. Replicas
// cannot know of each other's Retry-After, so their tests excuse [EarlyRetry].
func (s *Sim) Violations(except ...Rule) []Violation {
	defer s.lock()()
	return slices.DeleteFunc(slices.Clone(s.violations), func(v Violation) bool { return slices.Contains(except, v.Rule) })
}

func (s *Sim) record(direction Direction, name string, body []byte) {
	if !s.options.NoRecord {
		defer s.change()()
		s.traffic = append(s.traffic, Record{time.Now(), direction, name, string(body)})
	}
}

// violate needs the lock held.
func (s *Sim) violate(rule Rule, format string, args ...any) {
	s.violations = append(s.violations, Violation{rule, fmt.Sprintf(format, args...)})
}
