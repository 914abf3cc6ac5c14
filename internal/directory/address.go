package directory

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/email"
)

// An Address is an e-mail address, in lower case.
type Address string

// ParseAddress accepts a bare address in ASCII, without a name or angle brackets.
func ParseAddress(text string) (Address, bool) {
	address, ok := email.Parse(text)
	return Address(address), ok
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
