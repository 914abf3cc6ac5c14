package configdiff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// Gap describes a request for which none of the operation's rules holds, as in "amount is
// 500.01", or returns "". It may miss one, but never gives one wrongly: it takes
// the conditions on free text, on people and on the requester to hold.
func Gap(op *config.Operation) string {
	var s gapSearch
	for _, p := range op.Params {
		s.add(valueSamples(p, op.AllRules()))
	}
	s.add(timeSamples(op))
	s.covered = map[gapStep]bool{}
	words, _ := s.find(gapStep{holding: 1<<len(op.AllRules()) - 1})
	return strings.Join(words, " and ")
}

// A ruleSet has a bit for each of an operation's rules, of which there are at most 20.
type ruleSet uint32

func rulesWhere(rules []config.Rule, is func(config.Rule) bool) (set ruleSet) {
	for i, rule := range rules {
		if is(rule) {
			set |= 1 << i
		}
	}
	return set
}

// A sample is one value of a parameter, or one time, and the rules that it keeps from holding.
type sample struct {
	words string
	fails ruleSet
}

// A gapSearch looks for a sample of each parameter, and of the time, that between them fail every rule.
type gapSearch struct {
	samples [][]sample
	covered map[gapStep]bool // already tried in vain
}

type gapStep struct {
	next    int // index in samples
	holding ruleSet
}

func (s *gapSearch) add(samples []sample) {
	if len(samples) > 0 {
		s.samples = append(s.samples, samples)
	}
}

func (s *gapSearch) find(at gapStep) (words []string, found bool) {
	var mayFail ruleSet
	for _, sample := range slices.Concat(s.samples[at.next:]...) {
		mayFail |= sample.fails
	}
	if at.holding == 0 || at.holding&^mayFail != 0 || s.covered[at] {
		return nil, at.holding == 0
	}
	for _, sample := range s.samples[at.next] {
		if words, found = s.find(gapStep{at.next + 1, at.holding &^ sample.fails}); !found {
			continue
		}
		if at.holding&sample.fails != 0 {
			words = slices.Insert(words, 0, sample.words)
		}
		return words, true
	}
	s.covered[at] = true
	return nil, false
}

// valueSamples tries every choice, and every size at which a rule could stop holding.
func valueSamples(p config.Param, rules []config.Rule) (samples []sample) {
	try := func(words, value string) {
		samples = append(samples, sample{words, rulesWhere(rules, func(rule config.Rule) bool {
			return slices.ContainsFunc(rule.When, func(c config.Condition) bool { return c.Param == p.Name && !request.Meets(p, value, c) })
		})})
	}
	switch {
	case p.List > 0:
		for n := 1; n <= p.List && (p.Kind != config.ChoiceParam || n <= len(p.Choices)); n++ {
			try(fmt.Sprintf("the number of %s is %d", p.Name, n), strings.Repeat("x,", n-1)+"x")
		}
	case p.Kind == config.ChoiceParam:
		for _, choice := range p.Choices {
			try(p.Name+" is "+choice, choice)
		}
	case p.Max > 0:
		for _, typed := range edgeValues(p, rules) {
			if value, err := p.Check(typed); err == nil {
				try(p.Name+" is "+value, value)
			}
		}
	}
	return samples
}

// edgeValues returns a number's or duration's least value, and those just past each that a rule names.
func edgeValues(p config.Param, rules []config.Rule) (values []string) {
	step, spell := int64(1), func(n int64) string { return quantity.Decimal(n, p.Decimals) }
	if p.Kind == config.DurationParam {
		step, spell = int64(time.Second), func(n int64) string { return quantity.Duration(time.Duration(n)) }
	}
	values = append(values, spell(p.Min))
	for _, rule := range rules {
		for _, c := range rule.When {
			if c.Param != p.Name {
				continue
			}
			for _, value := range c.Values {
				values = append(values, spell(request.Size(p, value)+step))
			}
			if isRange(c) && c.Max < p.Max {
				values = append(values, spell(c.Max+step))
			}
		}
	}
	return values
}

// timeSamples tries every time at which a schedule opens or closes in one week. That week is
// fixed, and before any likely exception, so that a file gets the same answer on every day.
func timeSamples(op *config.Operation) (samples []sample) {
	timed := slices.IndexFunc(op.Rules, func(rule config.Rule) bool { return rule.During != nil })
	if timed < 0 {
		return nil
	}
	zone, err := time.LoadLocation(op.Rules[timed].During.Zone)
	if err != nil {
		return nil
	}
	monday := time.Date(2024, time.January, 8, 0, 0, 0, 0, zone)
	for t := monday; t.Before(monday.AddDate(0, 0, 7)); {
		mayStart, next := request.OpenUntil(op.Window, t)
		closed := rulesWhere(op.Rules, func(rule config.Rule) bool {
			open, until := request.OpenUntil(rule.During, t)
			next = request.Earlier(next, until)
			return !open
		})
		if mayStart {
			samples = append(samples, sample{"it starts on a " + t.In(zone).Format("Monday at 15:04") + " in " + zone.String(), closed})
		}
		t = next
	}
	return samples
}
