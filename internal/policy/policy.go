// Package policy answers what the configuration says of a request: its terms, its
// definition, its timing, its channel and what its challenges show. It is pure, so
// the gate, the bot and the commands that have no database all get the same answers.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A Policy is one configuration, together with the built-in operations. It never changes.
type Policy struct {
	*config.Config
	definitions map[config.OperationName]request.Digest
}

// New returns a configuration's policy.
func New(cfg *config.Config) *Policy { return &Policy{cfg, definitions(cfg)} }

// Find returns a configured or built-in operation, in any letter case.
func (p *Policy) Find(name config.OperationName) (*config.Operation, bool) {
	if op, ok := p.Operation(name); ok {
		return op, true
	}
	b, ok := BuiltinNamed(config.OperationName(strings.ToLower(string(name))))
	if !ok {
		return nil, false
	}
	if b.Who == Screeners {
		b.Requesters = p.Screening
	}
	return &b.Operation, true
}

// A Timing is how long a request's steps take.
type Timing struct {
	Delay, Expires time.Duration
	Window         *config.Schedule
	Lasts          time.Duration // of its grant
}

// Timing returns the times that a request's rule sets. They are zero if its operation or rule has gone.
func (p *Policy) Timing(r *request.Request) (t Timing) {
	op, ok := p.Find(r.Operation)
	if !ok || uint(r.Rule) >= uint(len(op.AllRules())) {
		return t
	}
	rule := op.AllRules()[r.Rule]
	t = Timing{Delay: rule.Delay, Expires: rule.Expires, Window: op.Window}
	if op.Revert != nil {
		t.Lasts = cmp.Or(r.Lasts, op.Revert.After)
	}
	return t
}

// EarliestStart returns when a request could start if it were approved at now.
func (p *Policy) EarliestStart(r *request.Request, now time.Time) (time.Time, bool) {
	t := p.Timing(r)
	return request.EarliestStart(t.Window, now, t.Delay, r.StartAt)
}

// Circumstances returns as much of a request's circumstances as the configuration alone decides.
func (p *Policy) Circumstances(r *request.Request, now time.Time) request.Circumstances {
	c := request.Circumstances{Now: now}
	if r.State.Open() || r.Grant.Is(request.GrantStuck) { // Redefined can be slow, and matters in no other state
		c.Redefined = p.Redefined(r)
	}
	if op, ok := p.Operation(r.Operation); ok {
		c.Window, c.Askable, c.Revertible = op.Window, !op.Run.Caller, op.Revert != nil
		if r.State.Open() && !c.Redefined {
			c.TimedRules = request.TimedRulesFor(op, r.Params)
		}
		if op.BreakGlass != nil {
			c.GlassBreakers = op.BreakGlass.Requesters
		}
	}
	if r.Glass != nil {
		c.Reviewers = p.Reviewers(r)
	}
	return c
}

// Channel returns where a request's card goes. With a nil request it is the main channel.
func (p *Policy) Channel(r *request.Request) config.ChannelID {
	if r == nil {
		return p.Slack.Channel
	}
	if op, ok := p.Operation(r.Operation); ok { // it may have been given a channel since the request was made
		return cmp.Or(r.Channel, op.Channel, p.Slack.Channel)
	}
	return cmp.Or(r.Channel, p.Slack.Channel)
}

// Lockout returns the rule that locks out guessers.
func (p *Policy) Lockout() verify.Lockout {
	return verify.Lockout{MaxAttempts: p.Verification.MaxAttempts, Window: p.Verification.Window, Duration: p.Verification.Lockout}
}

// AllGroups returns the names of the groups, in order.
func (p *Policy) AllGroups() []config.GroupName { return slices.Sorted(maps.Keys(p.Groups)) }

// LookUps returns the look-ups of the named groups, each once.
func (p *Policy) LookUps(names ...config.GroupName) (lookUps []config.LookUp) {
	for _, name := range names {
		for _, l := range p.Groups[name].LookUps {
			if !slices.ContainsFunc(lookUps, func(other config.LookUp) bool { return other.Entry == l.Entry }) {
				lookUps = append(lookUps, l)
			}
		}
	}
	return lookUps
}

// LookUpsToStart returns the look-ups on which a request's start may depend, whichever rule holds by then.
func (p *Policy) LookUpsToStart(r *request.Request) []config.LookUp {
	groups := append(r.GroupsFor(r.Requester), r.ApproverGroups()...)
	if op, ok := p.Operation(r.Operation); ok {
		for _, rule := range request.TimedRulesFor(op, r.Params) {
			groups = append(append(groups, rule.RequesterIn), request.GroupsOf(rule.Quorum)...)
		}
	}
	return p.LookUps(groups...)
}

// OwnLookUps returns a request's look-ups that have placeholders. Their answers are kept with the request.
func (p *Policy) OwnLookUps(r *request.Request) []config.LookUp {
	return slices.DeleteFunc(p.LookUpsToStart(r), func(l config.LookUp) bool { return !l.PerRequest() })
}

// Reviewers returns the group that reviews a use of break glass. If the group that the
// request names has since left the configuration, the admins do.
func (p *Policy) Reviewers(r *request.Request) config.GroupName {
	if _, ok := p.Groups[r.Glass.Reviewers]; !ok {
		return config.Admins
	}
	return r.Glass.Reviewers
}

// GroupsOf returns the groups whose members can act on a request.
func (p *Policy) GroupsOf(r *request.Request) []config.GroupName {
	groups := append(r.ApproverGroups(), config.Admins)
	if op, ok := p.Operation(r.Operation); ok && op.BreakGlass != nil {
		groups = append(groups, op.BreakGlass.Requesters)
	}
	if r.Glass != nil {
		groups = append(groups, p.Reviewers(r))
	}
	return groups
}

// ApproverGroups returns the groups that approve an operation under any of its rules.
func ApproverGroups(op *config.Operation) (groups []config.GroupName) {
	for _, rule := range op.AllRules() {
		groups = append(groups, request.GroupsOf(rule.Quorum)...)
	}
	return groups
}
