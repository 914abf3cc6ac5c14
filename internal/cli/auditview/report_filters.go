package auditview

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// filters choose a report's requests.
type filters struct {
	audit.Span
	Operation string   `json:"operation,omitempty"`
	Person    string   `json:"person,omitempty"`
	Params    []param  `json:"params,omitempty"`
	Values    []string `json:"values,omitempty"`
}

type param struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func parseFilters(q Query, params, values []string, now time.Time) (f filters, err error) {
	f.Operation = strings.TrimSpace(q.Operation)
	if f.Span, err = q.Span(now); err != nil {
		return f, err
	}
	if f.Person, err = parsePerson(q.Person); err != nil {
		return f, err
	}
	for _, typed := range params {
		name, value, _ := strings.Cut(typed, "=")
		p := param{strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)}
		if p.Name == "" || p.Value == "" {
			return f, errors.New("--param takes NAME=VALUE; to search every parameter, use --value")
		}
		f.Params = append(f.Params, p)
	}
	for _, typed := range values {
		if typed = strings.TrimSpace(typed); typed == "" {
			return f, errors.New("--value cannot be empty")
		}
		f.Values = append(f.Values, typed)
	}
	return f, nil
}

// String lists the filters for a heading.
func (f filters) String() string {
	parts := []string{"Requests with a step " + during(f.Span)}
	if f.Operation != "" {
		parts = append(parts, "operation "+word(f.Operation))
	}
	if f.Person != "" {
		parts = append(parts, "person "+word(f.Person))
	}
	for _, p := range f.Params {
		parts = append(parts, word(p.Name)+" = "+word(p.Value))
	}
	for _, value := range f.Values {
		parts = append(parts, "any parameter = "+word(value))
	}
	return strings.Join(parts, "; ")
}

// concerns reports whether the person acted in an entry, or is named in it.
func (f filters) concerns(e audit.Entry) bool {
	return f.Person == "" || involves(e, f.Person) ||
		slices.ContainsFunc(slices.Collect(maps.Values(e.Params)), func(value string) bool { return slices.Contains(strings.Split(value, ","), f.Person) })
}

func (f filters) admitsOperation(name config.OperationName) bool {
	return f.Operation == "" || strings.EqualFold(f.Operation, string(name))
}

func (f filters) admitsValues(v values) bool {
	return !slices.ContainsFunc(f.Params, func(p param) bool { return !v.holds(p.Name, p.Value) }) &&
		!slices.ContainsFunc(f.Values, func(typed string) bool { return len(v.holding(typed)) == 0 })
}

// values are a request's parameters, with their kinds where the log has recorded them.
type values struct {
	stored map[string]string
	kinds  map[string]config.ParamKind
	texts  texts
}

func (v values) names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(v.stored)), maps.Keys(v.texts))
}

// holding returns the names of the parameters that hold a typed value.
func (v values) holding(typed string) []string {
	return slices.DeleteFunc(v.names(), func(name string) bool { return !v.holds(name, typed) })
}

// holds reports whether a parameter is the typed value, a list with all of its items, or a text that mentions it.
func (v values) holds(name, typed string) bool {
	if t, long := v.texts[name]; long {
		return mentions(t.Text, typed)
	}
	items := strings.Split(v.stored[name], ",")
	has := func(typed string) bool {
		return slices.ContainsFunc(items, func(item string) bool { return readsAs(typed, item, v.kinds[name]) })
	}
	return readsAs(typed, v.stored[name], v.kinds[name]) || !slices.ContainsFunc(strings.Split(typed, ","), func(item string) bool { return !has(item) })
}

// readsAs reports whether the gate would store what was typed as that value. If
// the kind is not recorded, any will do. Text matches in either letter case.
func readsAs(typed, stored string, kind config.ParamKind) bool {
	_, fraction, _ := strings.Cut(stored, ".")
	readings := []config.ParamKind{config.ChoiceParam, kind}
	if kind == "" {
		readings = slices.AppendSeq(readings, maps.Keys(examples))
	}
	return stored != "" && (typed == stored || slices.ContainsFunc(readings, func(kind config.ParamKind) bool {
		value, err := readAs(kind, typed, len(fraction), stored)
		return err == nil && value == stored
	}))
}

// readAs has the gate read a value by the widest rule of its kind.
func readAs(kind config.ParamKind, typed string, decimals int, choices ...string) (string, error) {
	return config.Param{Kind: kind, Max: math.MaxInt64, Decimals: decimals, Choices: choices}.CheckAt(typed, time.Time{}, time.UTC)
}

// examples has the kinds whose values can be spelled in several ways.
var examples = map[config.ParamKind]string{
	config.IntegerParam: "1200", config.DecimalParam: "1200.50", config.DurationParam: "1h30m", config.TimeParam: "2026-03-01T09:30:00Z",
}
