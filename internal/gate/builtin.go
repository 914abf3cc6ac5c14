package gate

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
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
	// No configured name has a dot.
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

	operationParam = "operation" // of the request that RequestParam names
	originalPrefix = "params."   // and one of that request's parameters
)

type builtin struct {
	config.Operation
	// eligible, if set, replaces the usual rule of who may ask: a member of
	// Requesters with an enrolled device.
	eligible func(*readTx, *member) error
	// prepare binds the terms to what the requester sees now.
	prepare func(*writeTx, *member, *request.Terms) error
	plan    plan
}

// A plan checks that the terms make sense, and returns what carries them out.
// It is called when the request is made, and again when it starts.
type plan func(*writeTx, request.Terms) (effect, error)

// An effect changes the gate. The entry names the request that caused it, if any.
type effect func(by author, e audit.Entry)

var builtins = map[config.OperationName]builtin{}

// The rules refer back to the table, so a plain initializer would be a cycle.
func init() {
	person := config.Param{Name: PersonParam, Label: "Person", Kind: config.UserParam}
	text := func(name, label string) config.Param {
		return config.Param{Name: name, Label: label, Kind: config.PatternParam, Pattern: ".+"}
	}
	target := text(RequestParam, "Request id")
	outcome := config.Param{Name: outcomeParam, Label: "What really happened", Kind: config.ChoiceParam, Choices: outcomes}
	op := func(name config.OperationName, title string, requesters config.GroupName, params ...config.Param) config.Operation {
		return config.Operation{Name: name, Title: title, Requesters: requesters, Expires: 15 * time.Minute, Params: params}
	}
	enroll := op(Enroll, "Enrol a device", "", text(KeyParam, "Public key (csk1.…)"))
	enroll.Approvers, enroll.Approvals, enroll.Expires = config.Admins, 1, 24*time.Hour

	for _, b := range []builtin{
		{enroll, inAnyGroup, prepareEnroll, planEnroll},
		{op(Revoke, "Revoke a person's device", config.Admins, person, text(FingerprintParam, "Fingerprint")), nil, prepareRevoke, planRevoke},
		{op(Unlock, "Unlock a person", config.Admins, person), nil, notForOneself, planUnlock},
		{op(Restore, "Restore a suspended person", config.Admins, person), nil, notForOneself, planRestore},
		{op(Suspend, "Suspend a person", config.Admins, person), nil, notForOneself, keepsVetoes(planSuspend)},
		{op(Offboard, "Offboard a person: end their devices, tokens and grants", config.Admins, person), nil, notForOneself, keepsVetoes(planOffboard)},
		{op(Unfreeze, "End the freeze", config.Admins), nil, prepareUnfreeze, planUnfreeze},
		{op(Settle, "Settle an unknown outcome or a failed revert", config.Admins, target, outcome), nil, prepareSettle, planSettle},
		{op(Revert, "Revert a grant now", "", target), withDevice, prepareRevert, planRevert},
		{op(Loosen, "Loosen the screening policy", "", inbox.PolicyParams...), nil, prepareLoosen, planLoosen},
		{op(BreakGlass, "Break glass: run this now, without approvals", "", target), withDevice, prepareBreakGlass, planBreakGlass},
		{op(Review, "Accept a use of break glass", "", target), withDevice, prepareReview, planReview},
	} {
		builtins[b.Name] = b
	}
}

// IsBuiltin reports whether the name belongs to a built-in operation.
func IsBuiltin(name config.OperationName) bool {
	_, ok := builtins[name]
	return ok
}

// Param says what kind of value one of a request's parameters holds, also for
// those that a built-in operation adds. It is the zero Param if that is not known.
func (g *Gate) Param(r *request.Request, name string) (param config.Param) {
	operation := r.Operation
	if IsBuiltin(operation) {
		if kind, ok := map[string]config.ParamKind{PersonParam: config.UserParam, sinceParam: config.TimeParam}[name]; ok {
			return config.Param{Name: name, Kind: kind}
		}
		if original, ok := strings.CutPrefix(name, originalPrefix); ok {
			operation, name = config.OperationName(r.Params[operationParam]), original
		}
	}
	if op, err := g.Operation(operation); err == nil {
		param, _ = op.Param(name)
	}
	return param
}

// NeedsReason reports whether a request for the operation must say why.
func NeedsReason(name config.OperationName) bool {
	return !IsBuiltin(name) || name == Settle || name == BreakGlass
}

func (b builtin) complete(tx *writeTx, who *member, t *request.Terms) error {
	if err := b.prepare(tx, who, t); err != nil {
		return err
	}
	_, err := b.plan(tx, *t)
	return err
}

// perform runs a built-in operation, in the transaction that starts it.
func (tx *writeTx) perform(b builtin, r *request.Request, facts request.Facts) {
	apply, err := b.plan(tx, r.Terms)
	if err != nil {
		tx.void(r, err.Error())
		return
	}
	tx.fail(r.Start(facts, 0))
	tx.advance(r, server, audit.Entry{Event: audit.Started})
	last := r.Proofs()[len(r.Proofs())-1] // the code that made it so
	apply(author{audit.Actor(last.User), last.Name, last.Group}, audit.Entry{Request: string(r.ID), Operation: r.Operation, Note: r.Reason})
	tx.end(r, request.Succeeded, server, request.Result{})
}

// carryOut applies an effect that needs no request.
func (tx *writeTx) carryOut(by author, plan plan, t request.Terms) error {
	apply, err := plan(tx, t)
	if err == nil {
		apply(by, audit.Entry{Note: t.Reason})
	}
	return err
}

// target loads the request that a built-in operation is about.
func (tx *writeTx) target(t request.Terms) (*request.Request, error) {
	return tx.request(request.ID(t.Params[RequestParam]))
}

// describeTarget shows on the person's device what the id stands for.
func describeTarget(t *request.Terms, target *request.Request) {
	t.Params[RequestParam], t.Params[operationParam] = string(target.ID), string(target.Operation)
	t.Channel = target.Channel
}
