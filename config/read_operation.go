package config

import (
	"slices"
	"time"
)

const maxApprovals = 20

// reservedNames are the words that the bot's own commands take.
var reservedNames = []string{
	"help", "status", "enroll", "enrol", "devices", "unlock", "restore", "revoke",
	"freeze", "unfreeze", "suspend", "settle", "revert", "inbox", "loosen",
}

func readOperation(e entry, known groups, vars *variables) Operation {
	if slices.Contains(reservedNames, e.key) {
		e.refuse("has the name of one of the bot's own commands; choose another, such as %s_access", e.key)
	}
	s := e.section("title", "risk", "requesters", "approvers", "approvals", "expires", "cooldown",
		"delay", "params", "idempotent", "preview", "run", "revert")
	op := Operation{
		Name:     OperationName(e.key),
		Title:    s.required("title", "Delete an account").caption(),
		Risk:     oneOf(s.optional("risk"), High, Critical),
		Expires:  s.optional("expires").duration(time.Hour, time.Second, 30*day),
		Cooldown: s.optional("cooldown").duration(0, 0, year),
		Delay:    s.optional("delay").duration(0, 0, 30*day),
		Params:   readParams(s.optional("params")),
	}
	steps := stepReader{params: op.Params, vars: vars}
	op.Preview = steps.preview(s.optional("preview"))
	op.Run = steps.run(s.required("run", "{command: [./program]}"), s.optional("idempotent"))
	op.Revert = steps.revert(s.optional("revert"))
	readRoles(s, &op, known)
	refuseUnsatisfiable(s, op, known)
	return op
}

func readRoles(s section, op *Operation, known groups) {
	const unreadable = -1
	op.Approvals = integer(s.required("approvals", "1 (0 if the requester's code is enough)"), unreadable, 0, maxApprovals)
	if op.Run.Caller {
		// Only a pipeline can ask, and its token says which operations it may ask for.
		op.Requesters = known.reference(s.optional("requesters"))
		if op.Approvals == 0 {
			s.optional("approvals").refuse("must be at least 1 when the caller runs the command, since a token alone may run nothing")
		}
	} else {
		op.Requesters = known.reference(s.required("requesters", "admins"))
	}
	if op.Approvals > 0 || op.Run.Caller {
		op.Approvers = known.reference(s.required("approvers", "admins"))
	} else {
		op.Approvers = known.reference(s.optional("approvers"))
	}
}

// refuseUnsatisfiable judges only the groups whose members the file lists.
func refuseUnsatisfiable(s section, op Operation, known groups) {
	requesters, requestersKnown := known.listed(op.Requesters)
	requestersKnown = requestersKnown && !op.Run.Caller
	if requestersKnown && len(requesters) == 0 {
		s.optional("requesters").refuse("names an empty group, so nobody could ask; add people to %s, or remove the operation", op.Requesters)
		return
	}
	approvers, approversKnown := known.listed(op.Approvers)
	if !approversKnown || op.Approvals <= 0 || len(approvers) > op.Approvals {
		return
	}
	outsider := func(user UserID) bool { return !slices.Contains(approvers, user) }
	switch approvals := s.optional("approvals"); {
	case len(approvers) < op.Approvals:
		approvals.refuse("is %d, but the group %s has only %d; add approvers, or ask for fewer", op.Approvals, op.Approvers, len(approvers))
	case requestersKnown && !slices.ContainsFunc(requesters, outsider):
		approvals.refuse("is %d, but every requester is in %s and cannot approve their own request, which leaves %d; add an approver",
			op.Approvals, op.Approvers, len(approvers)-1)
	}
}
