package auditview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/verify"
)

// A search remembers what the log held besides the matches, so that a mistaken filter does not pass for an answer.
type search struct {
	filters
	operations map[config.OperationName]bool
	params     map[string]config.ParamKind
	sawPerson  bool
	found      map[param]bool           // anywhere in the log; the name is empty for a --value
	elsewhere  map[param]map[string]int // for each --param, how many requests have its value in each other parameter
	private    int                      // requests that were left out, though their private preview might have matched
}

func newSearch(f filters) *search {
	s := &search{
		filters: f, operations: map[config.OperationName]bool{}, params: map[string]config.ParamKind{},
		found: map[param]bool{}, elsewhere: map[param]map[string]int{},
	}
	for _, p := range f.Params {
		s.elsewhere[p] = map[string]int{}
	}
	return s
}

// seePolicy learns the names that are configured, though nobody may have used them.
func (s *search) seePolicy(record policy.Record) {
	for name, op := range record.Operations {
		s.operations[name] = true
		maps.Copy(s.params, op.Params)
	}
}

// seeValues learns the names and values of a request or a host command.
func (s *search) seeValues(operation config.OperationName, v values) {
	if operation != "" {
		s.operations[operation] = true
	}
	for _, name := range v.names() {
		if _, known := s.params[name]; !known {
			s.params[name] = ""
		}
	}
	for _, p := range s.Params {
		s.found[p] = s.found[p] || v.holds(p.Name, p.Value)
	}
	for _, typed := range s.Values {
		s.found[param{Value: typed}] = s.found[param{Value: typed}] || len(v.holding(typed)) > 0
	}
}

// seeLeftOut takes a request that only its values kept out of the report.
func (s *search) seeLeftOut(v values) {
	seeksPreview := len(s.Values) > 0 || slices.ContainsFunc(s.Params, func(p param) bool { return p.Name == verify.PreviewText })
	if t, has := v.texts[verify.PreviewText]; has && digestOnly(t) && seeksPreview {
		s.private++
	}
	for p, counts := range s.elsewhere {
		if names := v.holding(p.Value); !slices.Contains(names, p.Name) {
			for _, name := range names {
				counts[name]++
			}
		}
	}
}

// unknownNames says which operation and parameters of the filters occur nowhere in the log.
func (s *search) unknownNames() (sentences []string) {
	if name := config.OperationName(strings.ToLower(s.Operation)); name != "" && !s.operations[name] && !policy.IsBuiltin(name) {
		sentences = append(sentences, fmt.Sprintf("The operation %s occurs nowhere in the log, which has %s.", word(s.Operation), known(s.operations)))
	}
	for _, p := range s.Params {
		builtin := slices.ContainsFunc(policy.Builtins, func(b policy.Builtin) bool { _, has := b.Param(p.Name); return has })
		if _, seen := s.params[p.Name]; !seen && !builtin {
			sentences = append(sentences, fmt.Sprintf("The parameter %s occurs nowhere in the log, which has %s. --value %s searches them all.", word(p.Name), known(s.params), word(p.Value)))
		}
	}
	return sentences
}

func known[K ~string, V any](names map[K]V) string {
	if len(names) == 0 {
		return "none"
	}
	return joinAll(slices.Sorted(maps.Keys(names)), ", ", func(name K) string { return word(string(name)) })
}

// doubts says where the filters may have missed what was meant.
func (s *search) doubts() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if !s.sawPerson && s.Person != "" {
		say("The log records nothing that %s did, or that was done to them.", word(s.Person))
	}
	for _, p := range s.Params {
		const mostDecimals = 6
		if kind := s.params[p.Name]; examples[kind] != "" && !s.found[p] {
			if _, err := readAs(kind, p.Value, mostDecimals); err != nil {
				say("%s cannot be a value of %s, which is written like %s.", word(p.Value), word(p.Name), examples[kind])
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.elsewhere[p])) {
			say("This leaves out %s with %s in %s. --value %[2]s searches every parameter.",
				phrase.Count(s.elsewhere[p][name], "request", "requests"), word(p.Value), word(name))
		}
	}
	for _, typed := range s.Values {
		if !s.found[param{Value: typed}] {
			say("No parameter in the log has the value %s. Reasons are not searched, nor parts of values other than a long text's words; a person is found by id, and a number without commas or units.", word(typed))
		}
	}
	if s.private > 0 {
		say("This leaves out %s whose preview is private, and so could not be searched.", phrase.Count(s.private, "request", "requests"))
	}
	return sentences
}
