package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Value is one of a request's values, as people are shown it. If its parameter has left
// the configuration, it has no Kind unless it is a long text. It has no Label if Text says it all.
type Value struct {
	config.Param
	Text string
}

// Target returns the request that a built-in operation is about, or "".
func Target(r *request.Request) request.ID {
	if !IsBuiltin(r.Operation) {
		return ""
	}
	return request.ID(r.Params[RequestParam])
}

// Values returns a request's values in the order of its form. It leaves out what a
// built-in operation only carries for the gate, or copies from its [Target].
func (p *Policy) Values(r *request.Request) (values []Value) {
	if r.Operation == Loosen {
		for _, change := range inbox.Changes(r.Params) {
			values = append(values, Value{Text: change})
		}
		return values
	}
	var declared []config.Param
	if op, ok := p.Find(r.Operation); ok {
		declared = op.Params
	}
	builtin := IsBuiltin(r.Operation)
	if builtin {
		declared = slices.Concat(declared, added)
	}
	left := typedValues(r)
	for _, param := range declared {
		if text, given := left[param.Name]; given && (!builtin || param.Name != RequestParam) {
			param.Label = cmp.Or(param.Label, param.Name)
			if _, long := r.Texts[param.Name]; long { // whatever the operation has become since
				param.Kind, param.List = config.TextParam, 0
			}
			values = append(values, Value{param, text})
		}
		delete(left, param.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if !builtin || (name != OperationParam && name != RetryParam && !strings.HasPrefix(name, originalPrefix)) {
			param := config.Param{Name: name, Label: name}
			if _, long := r.Texts[name]; long {
				param.Kind = config.TextParam
			}
			values = append(values, Value{param, left[name]})
		}
	}
	return values
}

// typedValues returns a request's parameters and texts together, as a draft has them.
func typedValues(r *request.Request) map[string]string {
	values := map[string]string{}
	maps.Copy(values, r.Params)
	for name, text := range r.Texts {
		values[name] = text.Text
	}
	return values
}

// added are the parameters that the gate gives a built-in operation, and that people are shown.
var added = []config.Param{
	{Name: PersonParam, Label: "Person", Kind: config.UserParam},
	{Name: FingerprintParam, Label: "Fingerprint"},
	{Name: SinceParam, Label: "Frozen since", Kind: config.TimeParam},
	{Name: WarningParam, Label: "Warning"},
}

// Again returns the draft that asks for the same as an earlier request. A start
// time is left out, since it has been used, and so is the requester's address.
func Again(op *config.Operation, r *request.Request) Draft {
	draft := Draft{Operation: op.Name, Params: typedValues(r), Reason: r.Reason}
	maps.DeleteFunc(draft.Params, func(name, _ string) bool {
		param, _ := op.Param(name)
		return name == op.StartAt || param.Kind == config.AddressParam
	})
	return draft
}
