// Package email reads e-mail addresses.
package email

import (
	"net/mail"
	"strings"
)

// maxLength is the most bytes that mail servers accept in an address.
const maxLength = 254

// Parse returns a bare address in lower case. It takes no name or angle brackets, and only
// ASCII, since lowering the case of other letters can turn one address into another.
func Parse(text string) (address string, ok bool) {
	if len(text) > maxLength || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", false
	}
	if parsed, err := mail.ParseAddress(text); err != nil || parsed.Address != text {
		return "", false
	}
	return strings.ToLower(text), true
}
