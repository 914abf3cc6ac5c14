package config

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxParams        = 20
	maxChoices       = 100 // in a Slack menu
	maxPatternLength = 500
	defaultListItems = 20
	maxDecimals      = 9
	maxListItems     = 100
)

func readParams(v value, vars *variables) []Param {
	var params []Param
	for _, e := range v.named(maxParams) {
		if e.key == "reason" {
			e.refuse("is reserved: every request already has a reason; choose another name")
		}
		params = append(params, readParam(e, vars))
	}
	return params
}

func readParam(e entry, vars *variables) Param {
	before := len(e.problems.list)
	s := e.section("pattern", "choices", "min", "max", "decimals", "duration", "time", "user", "requester", "text", "label", "hint", "list", "default", "search")
	p := Param{
		Name:  e.key,
		Label: cmp.Or(s.optional("label").caption(maxLabelLength), e.key),
		List:  readListSize(s.optional("list")),
	}
	var kinds []ParamKind
	if v := s.optional("pattern"); !v.absent() {
		kinds, p.Pattern = append(kinds, PatternParam), readPattern(v)
	}
	if v := s.optional("choices"); !v.absent() {
		kinds, p.Choices = append(kinds, ChoiceParam), readChoices(v, p.List > 0)
	}
	if len(s.given("min", "max", "decimals")) > 0 {
		p.Kind, p.Decimals = IntegerParam, integer(s.optional("decimals"), 0, 0, maxDecimals)
		if p.Decimals > 0 {
			p.Kind = DecimalParam
		}
		kinds = append(kinds, p.Kind)
		p.Min, p.Max = p.readRange(s.required("min", "1"), s.required("max", "1000"))
	}
	if v := s.optional("duration"); !v.absent() {
		bounds := v.section("min", "max")
		kinds, p.Kind = append(kinds, DurationParam), DurationParam
		p.Min, p.Max = p.readRange(bounds.required("min", "15m"), bounds.required("max", "8h"))
	}
	if s.optional("time").boolean() {
		kinds = append(kinds, TimeParam)
	}
	if s.optional("user").boolean() {
		kinds = append(kinds, UserParam)
	}
	if readRequester(s) {
		kinds = append(kinds, AddressParam)
	}
	if size := readTextSize(s.optional("text")); size > 0 {
		kinds, p.Max = append(kinds, TextParam), size
		s.forbid("default", "does not apply to a text")
	}
	if slices.Contains(kinds, PatternParam) || slices.Contains(kinds, TextParam) {
		p.Hint = s.optional("hint").caption(maxHintLength)
	} else {
		s.forbid("hint", "applies only to a pattern or a text, since other rules explain themselves")
	}
	if len(kinds) == 1 {
		p.Kind = kinds[0]
	} else if !s.unreadable {
		e.refuse("needs exactly one type: pattern, choices, min with max, duration, time: true, user: true, text: true or requester: email")
	}
	if p.List > 0 && slices.Contains([]ParamKind{DecimalParam, DurationParam, TimeParam, TextParam}, p.Kind) {
		s.forbid("list", "does not apply to a "+string(p.Kind))
	}
	if len(e.problems.list) > before {
		p.Kind = "" // marks it as refused, so that settings that name it report nothing more
	}
	p.Default = p.readDefault(s.optional("default"))
	p.Search = p.readSearch(s.optional("search"), vars)
	return p
}

// readRange reads bounds in the units of [Param.Min]. One that is left out is open.
func (p Param) readRange(low, high value) (least, most int64) {
	switch p.Kind {
	case DurationParam:
		least = int64(low.duration(0, time.Second, year))
		most = int64(high.duration(math.MaxInt64, max(time.Duration(least), time.Second), year))
	case DecimalParam:
		if least, most = low.decimal(p.Decimals, 0), high.decimal(p.Decimals, math.MaxInt64); most < least {
			high.refuse("must not be less than min")
		}
	case IntegerParam:
		least = integer[int64](low, 0, 0, math.MaxInt64)
		most = integer(high, math.MaxInt64, least, math.MaxInt64)
	case PatternParam, ChoiceParam, UserParam, TimeParam, AddressParam, TextParam: // these have no range
	}
	return least, most
}

func (p Param) readDefault(v value) string {
	if p.List > 0 && v.is(yaml.SequenceNode) {
		var items []string
		for _, item := range v.someItems(p.List) {
			items = append(items, item.text(maxFileSize))
		}
		return p.canonical(v, strings.Join(items, ","))
	}
	text := v.text(maxFileSize)
	if p.Kind != TimeParam || text == "" {
		return p.canonical(v, text)
	}
	if !strings.EqualFold(text, timeNow) {
		v.refuse("must be %s, since any fixed time will pass", timeNow)
	}
	return timeNow
}

// canonical checks a value that the file gives for p at v.
func (p Param) canonical(v value, text string) string {
	if text == "" || p.Kind == "" {
		return ""
	}
	checked, err := p.Check(text)
	if err != nil {
		v.refuse("is not a value that %s can have: it %v", p.Name, err)
	}
	return checked
}

// paramOf finds the parameter that v names. It returns false if there is none, or if
// the parameter itself was refused.
func (op Operation) paramOf(v value, name string) (Param, bool) {
	p, ok := op.Param(name)
	if !ok && name != "" {
		v.refuse("must name one of the params; %s", suggest(name, paramNames(op.Params)))
	}
	return p, p.Kind != ""
}

// placeholderOf reads '{name}', which stands for a parameter of the given kind.
func (op Operation) placeholderOf(v value, kind ParamKind) Param {
	p, ok := op.paramOf(v, strings.Trim(v.matching(wholePlaceholder, "a "+string(kind)+" parameter in braces and quotes, as in '{name}'"), "{}"))
	if ok && p.Kind != kind {
		v.refuse("must name a %s parameter, which %s is not", kind, p.Name)
	}
	return p
}

var wholePlaceholder = regexp.MustCompile(`^\{[^{}]+\}$`)

func paramNames(params []Param) []string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	return names
}

func readListSize(v value) int {
	if v.absent() {
		return 0
	}
	switch isList, ok := parseBool(v.node.Value); {
	case !ok:
		return integer(v, defaultListItems, 1, maxListItems)
	case isList:
		return defaultListItems
	}
	return 0
}

func readPattern(v value) string {
	pattern := v.text(maxPatternLength)
	// It must parse alone, or "a)|(b" would slip out of the anchors around it.
	for _, expression := range []string{pattern, anchored(pattern)} {
		_, err := syntax.Parse(expression, syntax.Perl)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			v.refuse("is not a regular expression in RE2 syntax (%s); fix it, and put it in 'single quotes'", bad.Code)
			break
		}
	}
	return pattern
}

func readChoices(v value, forList bool) []string {
	before := len(v.problems.list)
	items := v.items()
	if len(items) == 0 || len(items) > maxChoices {
		if len(v.problems.list) == before {
			v.refuse("must have from 1 to %d choices; for more, use a pattern", maxChoices)
		}
		return nil
	}
	var choices []string
	for _, item := range items {
		switch choice := item.text(maxLabelLength); {
		case choice == "":
		case choice[0] == '-':
			item.refuse("starts with a hyphen, which a command would take for an option; use a plain word")
		case forList && strings.Contains(choice, ","):
			item.refuse("holds a comma, which separates the items of a list; remove it")
		case slices.ContainsFunc(choices, func(other string) bool { return strings.EqualFold(other, choice) }):
			item.refuse("repeats an earlier choice, letter case aside; remove it")
		default:
			choices = append(choices, choice)
		}
	}
	return choices
}
