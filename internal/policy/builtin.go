package policy

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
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
	SinceParam     = "frozen_since"          // the one freeze that the request may end
	OperationParam = "operation"             // of the request that RequestParam names
	originalPrefix = "params."               // starts the name of each value that is copied from that request
	RetryParam     = "retry_with_definition" // the definition with which a stuck revert is tried again
	WarningParam   = "warning"
)

// Reverted is the outcome that settles a failed revert.
const Reverted = "reverted"

// Outcomes are what a request can be settled as.
var Outcomes = []string{string(request.Succeeded), string(request.Failed), Reverted}

// A Builtin is a built-in operation and its properties. What it does is the gate's business.
type Builtin struct {
	config.Operation
	Noun       string // follows "asks for" in messages, as a configured operation's name does
	Who        Eligibility
	Reason     ReasonRule
	ReasonHint string // for the form, in place of the usual one
	Freezable  bool   // a freeze holds it back; false for those that are needed to recover
	Alias      string // a second word for it in a command, unless the configuration has that name
}

// An Eligibility says who may ask for a built-in operation.
type Eligibility int

// The eligibilities. All but AnyGroup also need an enrolled device.
const (
	Requesters Eligibility = iota // the members of the operation's Requesters
	Screeners                     // the members of the screening group
	AnyGroup                      // anybody in one of the groups
	Anybody                       // who may ask depends on the request that it names, so the gate checks that later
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
		{Noun: "an enrolment", Operation: enroll, Who: AnyGroup, Reason: ReasonNotAsked, Alias: "enrol"},
		{Noun: "a revocation", Operation: op(Revoke, "Revoke a person's device", config.Admins, person, text(FingerprintParam, "Fingerprint"))},
		{Noun: "an unlock", Operation: op(Unlock, "Unlock a person", config.Admins, person)},
		{Noun: "a restoration", Operation: op(Restore, "Restore a suspended person", config.Admins, person)},
		{Noun: "a suspension", Operation: op(Suspend, "Suspend a person", config.Admins, person), Alias: "suspend"},
		{Noun: "an offboarding", Operation: op(Offboard, "Offboard a person: end their devices, tokens and grants", config.Admins, person), Alias: "offboard"},
		{Noun: "the end of the freeze", Operation: op(Unfreeze, "End the freeze", config.Admins)},
		{Noun: "a settlement", Operation: op(Settle, "Settle an unknown outcome or a failed revert", config.Admins, target, outcome), Reason: ReasonRequired},
		{Noun: "an early revert", Operation: op(Revert, "Revert a grant now", "", target), Who: Anybody},
		{Noun: "a looser screening policy", Operation: op(Loosen, "Loosen the screening policy", "", inbox.PolicyParams...), Who: Screeners, Freezable: true},
		{
			Noun: "breaking glass", Operation: op(BreakGlass, "Break glass: run this without approvals", "", target), Who: Anybody, Freezable: true,
			Reason: ReasonRequired, ReasonHint: "Say why this cannot wait. The reviewers see this, and the audit log keeps it permanently.",
		},
		{Noun: "the end of a review", Operation: op(Review, "Accept a use of break glass", "", target), Who: Anybody},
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
	t.Texts = verify.Texts{}
	for name, text := range original.Texts {
		t.Texts[originalPrefix+name] = text
	}
}
