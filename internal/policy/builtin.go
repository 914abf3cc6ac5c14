package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// The built-in operations change the gate itself, by the same path as any other.
const (
	Enroll   config.OperationName = "enroll"
	Revoke   config.OperationName = "revoke"
	Unlock   config.OperationName = "unlock"
	Restore  config.OperationName = "restore"
	Unfreeze config.OperationName = "unfreeze"
	Settle   config.OperationName = "settle"
	Revert   config.OperationName = "revert"
	Loosen   config.OperationName = "loosen"
	// A new name takes a dot, which no configured name has, so that none can collide.
	BreakGlass config.OperationName = "countersign.break_glass"
	Review     config.OperationName = "countersign.review"
	Suspend    config.OperationName = "countersign.suspend"
	Offboard   config.OperationName = "countersign.offboard"
)

// The parameters of built-in operations.
const (
	PersonParam      = "person"
	KeyParam         = "key"
	FingerprintParam = "fingerprint"
	RequestParam     = "request"
	OutcomeParam     = "outcome"

	// The gate adds these, to bind a request to what its requester saw.
	SinceParam     = "frozen_since" // the one freeze that the request may end
	OperationParam = "operation"    // of the request that RequestParam names
	originalPrefix = "params."      // and one of that request's parameters
)

// Reverted is the outcome that settles a failed revert.
const Reverted = "reverted"

// Outcomes are what a request can be settled as.
var Outcomes = []string{string(request.Succeeded), string(request.Failed), Reverted}

// A Builtin is a built-in operation and its properties. What it does is the gate's business.
type Builtin struct {
	config.Operation
	Who        Eligibility
	Reason     ReasonRule
	ReasonHint string // for the form, in place of the usual one
	Freezable  bool   // a freeze holds it back; the ways of recovering go on
	Alias      string // a second word for it in a command, unless the configuration has that name
}

// An Eligibility says who may ask for a built-in operation.
type Eligibility int

// The eligibilities. All but AnyGroup also need an enrolled device.
const (
	Requesters Eligibility = iota // the members of the operation's Requesters
	Screeners                     // the members of the screening group
	AnyGroup
	Anybody // it depends on the request that is named, which the gate checks later
)

// A ReasonRule says whether a request gives a reason.
type ReasonRule int

// The rules.
const (
	ReasonOptional ReasonRule = iota
	ReasonRequired
	ReasonNotAsked
)

// Builtins is the table of built-in operations.
var Builtins = func() []Builtin {
	text := func(name, label string) config.Param {
		return config.Param{Name: name, Label: label, Kind: config.PatternParam, Pattern: ".+"}
	}
	person := config.Param{Name: PersonParam, Label: "Person", Kind: config.UserParam}
	target := text(RequestParam, "Request id")
	outcome := config.Param{Name: OutcomeParam, Label: "What really happened", Kind: config.ChoiceParam, Choices: Outcomes}
	op := func(name config.OperationName, title string, requesters config.GroupName, params ...config.Param) config.Operation {
		return config.Operation{Name: name, Title: title, Requesters: requesters, Expires: 15 * time.Minute, Params: params}
	}
	enroll := op(Enroll, "Enrol a device", "", text(KeyParam, "Public key (csk1.…)"))
	enroll.Approvers, enroll.Approvals, enroll.Expires = config.Admins, 1, 24*time.Hour

	return []Builtin{
		// A reason could put on the card the fingerprint that an admin must get outside Slack.
		{Operation: enroll, Who: AnyGroup, Reason: ReasonNotAsked, Alias: "enrol"},
		{Operation: op(Revoke, "Revoke a person's device", config.Admins, person, text(FingerprintParam, "Fingerprint"))},
		{Operation: op(Unlock, "Unlock a person", config.Admins, person)},
		{Operation: op(Restore, "Restore a suspended person", config.Admins, person)},
		{Operation: op(Suspend, "Suspend a person", config.Admins, person), Alias: "suspend"},
		{Operation: op(Offboard, "Offboard a person: end their devices, tokens and grants", config.Admins, person), Alias: "offboard"},
		{Operation: op(Unfreeze, "End the freeze", config.Admins)},
		{Operation: op(Settle, "Settle an unknown outcome or a failed revert", config.Admins, target, outcome), Reason: ReasonRequired},
		{Operation: op(Revert, "Revert a grant now", "", target), Who: Anybody},
		{Operation: op(Loosen, "Loosen the screening policy", "", inbox.PolicyParams...), Who: Screeners, Freezable: true},
		{
			Operation: op(BreakGlass, "Break glass: run this now, without approvals", "", target), Who: Anybody, Freezable: true,
			Reason: ReasonRequired, ReasonHint: "Say why this cannot wait. The reviewers see this, and the audit log keeps it permanently.",
		},
		{Operation: op(Review, "Accept a use of break glass", "", target), Who: Anybody},
	}
}()

// BuiltinNamed returns the built-in operation with exactly that name.
func BuiltinNamed(name config.OperationName) (Builtin, bool) {
	if i := slices.IndexFunc(Builtins, func(b Builtin) bool { return b.Name == name }); i >= 0 {
		return Builtins[i], true
	}
	return Builtin{}, false
}

// IsBuiltin reports whether the name belongs to a built-in operation.
func IsBuiltin(name config.OperationName) bool {
	_, ok := BuiltinNamed(name)
	return ok
}

// Freezable reports whether a freeze holds an operation back.
func Freezable(name config.OperationName) bool {
	b, builtin := BuiltinNamed(name)
	return !builtin || b.Freezable
}

// ReasonFor says whether a request for the operation gives a reason.
func ReasonFor(name config.OperationName) ReasonRule {
	if b, builtin := BuiltinNamed(name); builtin {
		return b.Reason
	}
	return ReasonRequired
}

// Command finds the operation that a command's first word names.
func (p *Policy) Command(word string) (*config.Operation, bool) {
	if op, ok := p.Find(config.OperationName(word)); ok {
		return op, true
	}
	if i := slices.IndexFunc(Builtins, func(b Builtin) bool { return b.Alias == word && word != "" }); i >= 0 {
		return p.Find(Builtins[i].Name)
	}
	return nil, false
}

// DescribeTarget adds the request that a built-in operation is about to its terms,
// so that the person's device shows what the id stands for.
func DescribeTarget(t *request.Terms, target *request.Request) {
	t.Params[RequestParam], t.Params[OperationParam] = string(target.ID), string(target.Operation)
	t.Channel = target.Channel
}

// DescribeOriginal is [DescribeTarget] with the target's values too.
func DescribeOriginal(t *request.Terms, original *request.Request) {
	DescribeTarget(t, original)
	for name, value := range original.Params {
		t.Params[originalPrefix+name] = value
	}
}

// Param says what kind of value one of a request's parameters holds, also for
// those that a built-in operation adds. It is the zero Param if that is not known.
func (p *Policy) Param(r *request.Request, name string) (param config.Param) {
	operation := r.Operation
	if IsBuiltin(operation) {
		if kind, ok := map[string]config.ParamKind{PersonParam: config.UserParam, SinceParam: config.TimeParam}[name]; ok {
			return config.Param{Name: name, Kind: kind}
		}
		if original, ok := strings.CutPrefix(name, originalPrefix); ok {
			operation, name = config.OperationName(r.Params[OperationParam]), original
		}
	}
	if op, ok := p.Find(operation); ok {
		param, _ = op.Param(name)
	}
	return param
}
