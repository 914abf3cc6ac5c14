package request

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// A Requester is a pipeline, or a person whose groups can be looked up.
type Requester struct {
	Pipeline bool
	In       func(config.GroupName) (bool, error) // not called for a pipeline
}

// A Plan is what an operation's policy asks of one request.
type Plan struct {
	config.Rule                 // for a pipeline, with at least one seat
	Index       int             // of the rule in AllRules
	Excluded    []config.UserID // cannot approve, besides the requester
	StartAt     time.Time       // as the requester chose it, or zero
	Earliest    time.Time       // when it could start if it were approved at once
	Grant       time.Duration   // from the start to the revert, or 0
}

// The errors of [Choose].
var (
	ErrUnchecked     = errors.New("a parameter does not fit its rule")
	ErrLookup        = errors.New("the requester's groups could not be looked up")
	ErrNotRequester  = errors.New("the requester is not in the group that may ask")
	ErrNeedsPipeline = errors.New("only a pipeline can ask for this operation")
	ErrNeedsPerson   = errors.New("the operation acts on its requester, so a pipeline cannot ask for it")
	ErrNoRule        = errors.New("none of the operation's rules allows this request")
	ErrNoApprovers   = errors.New("a pipeline's request needs an approval, and its rule names no approvers")
	ErrStartPassed   = errors.New("the chosen start time has passed")
	ErrTooFar        = errors.New("the operation could not start within 30 days")
)

// startSlack lets a form that was filled in with the present time be sent a
// little later. A start time before that is more likely the wrong day.
const startSlack = time.Hour

// Choose applies an operation's policy to a request that was made at the given
// time, with parameters as [config.Param.CheckAt] returned them. Only [ErrTooFar] comes with a plan.
func Choose(op *config.Operation, params map[string]string, who Requester, made time.Time) (Plan, error) {
	plan, err := ChooseLate(op, params, who, made)
	if !plan.StartAt.IsZero() && made.Sub(plan.StartAt) > startSlack {
		return Plan{}, ErrStartPassed
	}
	return plan, err
}

// ChooseLate is [Choose] for a request that was made at some time before now, so that its chosen start may have passed.
func ChooseLate(op *config.Operation, params map[string]string, who Requester, now time.Time) (Plan, error) {
	// A malformed value must not slip past a strict rule to a laxer one.
	for _, p := range op.Params {
		if value, err := p.Check(params[p.Name]); p.Kind != config.TextParam && (err != nil || value != params[p.Name]) { // no rule tests a text
			return Plan{}, fmt.Errorf("%w: %s", ErrUnchecked, p.Name)
		}
	}
	if err := who.mayAsk(op); err != nil {
		return Plan{}, err
	}
	startAt, _ := time.Parse(time.RFC3339, params[op.StartAt]) // zero without start_at
	plan, err := who.firstRule(matchingRules(op, params), func(rule config.Rule) time.Time {
		start, _ := EarliestStart(op.Window, now, rule.Delay, startAt)
		return start
	})
	if err != nil {
		return Plan{}, err
	}
	if plan.StartAt = startAt; op.Revert != nil {
		plan.Grant = op.Revert.After
	}
	for _, p := range op.Params {
		switch value := params[p.Name]; {
		case slices.Contains(op.Exclude, p.Name):
			for _, id := range p.Items(value) {
				plan.Excluded = append(plan.Excluded, config.UserID(id))
			}
		case op.Revert != nil && p.Name == op.Revert.AfterParam:
			plan.Grant = time.Duration(Size(p, value))
		}
	}
	var ok bool
	if plan.Earliest, ok = EarliestStart(op.Window, now, plan.Delay, plan.StartAt); !ok {
		return plan, ErrTooFar
	}
	return plan, nil
}

// PipelineQuorum returns the seats of a pipeline's request, which always needs
// a person's approval, or nil if there is no group to give it.
func PipelineQuorum(quorum config.Quorum) config.Quorum {
	switch {
	case len(quorum) == 0:
		return nil
	case quorum.Total() == 0:
		return config.Quorum{{Group: quorum[0].Group, Count: 1}}
	}
	return quorum
}

// UsesRequester reports whether the operation takes its requester's address, or any of its commands has {request.requester}.
func UsesRequester(op *config.Operation) bool {
	return op.TakesAddress() || placeholder.Uses(op.Run.Command, placeholder.Requester) ||
		(op.Preview != nil && placeholder.Uses(op.Preview.Command, placeholder.Requester)) ||
		(op.Revert != nil && placeholder.Uses(op.Revert.Command, placeholder.Requester))
}

func (who Requester) mayAsk(op *config.Operation) error {
	switch {
	case who.Pipeline && UsesRequester(op):
		return ErrNeedsPerson
	case who.Pipeline:
		return nil // its token says what it may ask for
	case op.Run.Caller:
		return ErrNeedsPipeline
	}
	in, err := who.in(op.Requesters)
	if err == nil && !in {
		return ErrNotRequester
	}
	return err
}

// in takes no group to mean no condition.
func (who Requester) in(group config.GroupName) (bool, error) {
	if group == "" || who.Pipeline {
		return group == "", nil
	}
	in, err := who.In(group)
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrLookup, err)
	}
	return in, nil
}

// matchingRules returns the rules whose when holds, in order.
func matchingRules(op *config.Operation, params map[string]string) (rules []Plan) {
	fails := func(c config.Condition) bool {
		p, _ := op.Param(c.Param)
		return !Meets(p, params[p.Name], c)
	}
	for i, rule := range op.AllRules() {
		if !slices.ContainsFunc(rule.When, fails) {
			rules = append(rules, Plan{Rule: rule, Index: i})
		}
	}
	return rules
}

// firstRule takes [matchingRules], and when the request would start under each.
func (who Requester) firstRule(rules []Plan, start func(config.Rule) time.Time) (Plan, error) {
	none := ErrNoRule
	for _, plan := range rules {
		if plan.During != nil && !isOpen(plan.During, start(plan.Rule)) {
			none = fmt.Errorf("%w at the time when it would start", ErrNoRule)
			continue
		}
		switch in, err := who.in(plan.RequesterIn); {
		case err != nil:
			return Plan{}, err
		case !in:
			continue
		case who.Pipeline:
			if plan.Quorum = PipelineQuorum(plan.Quorum); plan.Quorum == nil {
				return Plan{}, ErrNoApprovers
			}
		}
		return plan, nil
	}
	return Plan{}, none
}

// Meets reports whether a checked value of p meets a condition.
func Meets(p config.Param, value string, c config.Condition) bool {
	switch {
	case len(c.Values) > 0:
		return slices.Contains(c.Values, value)
	case c.Pattern != "":
		ok, _ := regexp.MatchString(`\A(?:`+c.Pattern+`)\z`, value) // config has compiled it
		return ok
	}
	return c.Min <= Size(p, value) && Size(p, value) <= c.Max
}

// Size measures a checked value in the units of [config.Condition.Min].
func Size(p config.Param, value string) int64 {
	switch {
	case p.List > 0:
		return int64(len(p.Items(value)))
	case p.Kind == config.DurationParam:
		d, _ := quantity.ParseDuration(value)
		return int64(d)
	}
	n, _ := quantity.ParseDecimal(value, p.Decimals)
	return n
}
