package directory

import (
	"context"
	"errors"
	"net/mail"
	"strings"

	"github.com/countersign-bot/countersign/config"
)

// An Address is an e-mail address, in lower case.
type Address string

// maxAddress is the most bytes that mail servers accept in an address.
const maxAddress = 254

// ParseAddress accepts a bare address, without a name or angle brackets. It must be
// ASCII, since lowering the case of other letters can turn one address into another.
func ParseAddress(text string) (Address, bool) {
	if len(text) > maxAddress || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", false
	}
	if parsed, err := mail.ParseAddress(text); err != nil || parsed.Address != text {
		return "", false
	}
	return Address(strings.ToLower(text)), true
}

// AddressScope is the scope without which Slack shows nobody's address.
const AddressScope = "users:read.email"

// ErrNoAddressScope is the answer to any question about an address while the app lacks [AddressScope].
var ErrNoAddressScope = errors.New("the Slack app lacks the scope " + AddressScope)

// Owner returns whose address it is, or "" if no active account has it.
func (d *Directory) Owner(ctx context.Context, address Address, why Purpose) (config.UserID, error) {
	ctx, cancel := why.bound(ctx)
	defer cancel()
	return d.source.Owner(ctx, address, why.maxAge)
}
