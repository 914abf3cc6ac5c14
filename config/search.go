package config

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// maxSearchTime leaves the rest of Slack's three seconds for the answer to arrive.
const maxSearchTime = 2 * time.Second

// SearchQuery returns what {query} stands for in a search: any text that the rules for all values allow.
func SearchQuery() Param { return Param{Name: "query", Kind: PatternParam, Pattern: ".+"} }

func (p Param) readSearch(v value, vars *variables) *Step {
	switch {
	case v.absent() || p.Kind == "":
		return nil
	case p.Kind != PatternParam:
		v.refuse("applies only to a pattern, which checks the value that is picked or typed; remove it")
		return nil
	case p.List > 0:
		v.refuse("does not apply to a list; remove one of the two")
		return nil
	}
	before := len(v.problems.list)
	s, query := v.section("command", "timeout", "env"), SearchQuery().Name
	step := stepReader{vars: vars, anyParam: true}.readOnly(s, maxSearchTime)
	usesAnother := slices.ContainsFunc(step.Command, func(text string) bool {
		arg, _ := placeholder.Parse(text) // readOnly has reported any error
		return slices.ContainsFunc(arg.Names(), func(name string) bool { return name != query && name != placeholder.Requester })
	})
	switch command := s.optional("command"); {
	case len(v.problems.list) > before:
	case step.Timeout > maxSearchTime:
		s.optional("timeout").refuse("must be at most %s, since Slack waits only three seconds for a menu", maxSearchTime)
	case usesAnother:
		command.refuse("can have no placeholder but {%s} and {%s}, since it runs before the form is sent", query, placeholder.Requester)
	case !placeholder.Uses(step.Command, query):
		command.refuse("does not get what is typed; add the argument '{%s}'", query)
	}
	return step
}

// Searches reports whether any of the operation's parameters has a search.
func (op Operation) Searches() bool {
	return slices.ContainsFunc(op.Params, func(p Param) bool { return p.Search != nil })
}
