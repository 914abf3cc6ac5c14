package gate

import (
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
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
)

// The parameters of built-in operations.
const (
	PersonParam      = "person"
	KeyParam         = "key"
	FingerprintParam = "fingerprint"
	RequestParam     = "request"
)

type builtin struct {
	config.Operation
	// prepare checks who is asking, and binds the terms to what they see now.
	prepare func(c *change, who *actor, t *Terms) error
	// effect checks that the terms make sense, and returns what carries them
	// out. It is called when the request is made, and again when it starts.
	effect func(c *change, t Terms) (effect, error)
}

// An effect changes the gate. Cause says who and which request it is owed to.
type effect func(by author, cause audit.Entry)

var builtins = map[config.OperationName]builtin{}

// The rules refer back to the table, so a plain initializer would be a cycle.
func init() {
	person := config.Param{Name: PersonParam, Label: "Person", Kind: config.UserParam}
	text := func(name, label string) config.Param {
		return config.Param{Name: name, Label: label, Kind: config.PatternParam, Pattern: ".+"}
	}
	request := text(RequestParam, "Request id")
	outcome := config.Param{Name: outcomeParam, Label: "What really happened", Kind: config.ChoiceParam, Choices: outcomes}
	op := func(name config.OperationName, title string, requesters config.GroupName, params ...config.Param) config.Operation {
		return config.Operation{Name: name, Title: title, Requesters: requesters, Expires: 15 * time.Minute, Params: params}
	}
	enroll := op(Enroll, "Enrol a device", "", text(KeyParam, "Public key (csk1.…)"))
	enroll.Approvers, enroll.Approvals, enroll.Expires = config.Admins, 1, 24*time.Hour

	for _, b := range []builtin{
		{enroll, prepareEnroll, (*change).enrollEffect},
		{op(Revoke, "Revoke a person's device", config.Admins, person, text(FingerprintParam, "Fingerprint")), prepareRevoke, (*change).revokeEffect},
		{op(Unlock, "Unlock a person", config.Admins, person), notForOneself, (*change).unlockEffect},
		{op(Restore, "Restore a suspended person", config.Admins, person), notForOneself, (*change).restoreEffect},
		{op(Unfreeze, "End the freeze", config.Admins), prepareUnfreeze, (*change).unfreezeEffect},
		{op(Settle, "Settle an unknown outcome or a failed revert", config.Admins, request, outcome), prepareSettle, (*change).settleEffect},
		{op(Revert, "Revert a grant early", "", request), prepareRevert, (*change).revertEffect},
		{op(Loosen, "Loosen the screening policy", "", policyParams...), prepareLoosen, (*change).loosenEffect},
	} {
		builtins[b.Name] = b
	}
}

// IsBuiltin reports whether the name belongs to a built-in operation.
func IsBuiltin(name config.OperationName) bool {
	_, ok := builtins[name]
	return ok
}

// NeedsReason reports whether a request for the operation must say why.
func NeedsReason(name config.OperationName) bool { return !IsBuiltin(name) || name == Settle }

func (b builtin) complete(c *change, who *actor, t *Terms) error {
	if err := b.prepare(c, who, t); err != nil {
		return err
	}
	_, err := b.effect(c, *t)
	return err
}

// perform runs a built-in operation, in the transaction that starts it.
func (c *change) perform(b builtin, r *Request) {
	apply, err := b.effect(c, r.Terms)
	if err != nil {
		c.void(r, err.Error())
		return
	}
	// The last code given is the one that made it so.
	proofs := r.proofs()
	last := proofs[len(proofs)-1]
	r.State, r.Started = Running, c.now
	c.advance(r, server, audit.Entry{Event: audit.Started})
	apply(author{audit.Actor(last.User), last.Name, last.Group}, audit.Entry{Request: string(r.ID), Operation: r.Operation, Note: r.Reason})
	c.end(r, Succeeded, server, Ending{})
}

func notForOneself(_ *change, who *actor, t *Terms) error {
	if UserID(t.Params[PersonParam]) == who.ID {
		return refuse(Forbidden, "Another admin must do this for you.")
	}
	return nil
}
