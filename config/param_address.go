package config

import (
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/internal/text/email"
)

func (p Param) isAddress() bool { return p.Kind == AddressParam }

// TypedParams returns the parameters that a requester supplies. The server fills in the others.
func (op Operation) TypedParams() []Param {
	return slices.DeleteFunc(slices.Clone(op.Params), Param.isAddress)
}

// TakesAddress reports whether a parameter is the requester's e-mail address.
func (op Operation) TakesAddress() bool { return slices.ContainsFunc(op.Params, Param.isAddress) }

// readRequester reports whether a parameter's settings have "requester: email".
func readRequester(s section) bool {
	v := s.optional("requester")
	if v.absent() {
		return false
	}
	if fact := v.text(maxLabelLength); fact != "" && fact != "email" {
		v.refuse("must be email; for the requester's Slack id, write {request.requester} in the command")
	}
	for _, setting := range []string{"list", "default"} {
		s.forbid(setting, "does not apply to the requester's address, which the server fills in")
	}
	return true
}

func checkAddress(value string) (string, error) {
	address, ok := email.Parse(value)
	if !ok {
		return "", errors.New("must be an e-mail address")
	}
	return address, nil
}
