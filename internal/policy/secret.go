package policy

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/verify"
)

// TokenSecretPrefix starts the secret of a pipeline's token.
const TokenSecretPrefix = "cst1."

var tokenSecret = regexp.MustCompile(regexp.QuoteMeta(TokenSecretPrefix) + `[A-Z2-7]{26}`)

// privateKey matches the secret line of a key file without a passphrase, and the start of a PEM one.
var privateKey = regexp.MustCompile(`(?i)csk1-secret\.|-----BEGIN [A-Z ]*PRIVATE KEY`)

// webToken matches a signed JSON Web Token, whose header and claims are JSON objects in base64.
var webToken = regexp.MustCompile(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`)

// serviceSecret matches Slack's tokens and a webhook's secret, which announce themselves.
var serviceSecret = regexp.MustCompile(`\b(xox[abpers]-[0-9]|xapp-[0-9]|whsec_)[A-Za-z0-9+/=-]{16}`)

// secretIn returns a complaint if the text holds a secret, which must stay out of the log, or else "".
func secretIn(text string) (fault string) {
	switch {
	case tokenSecret.MatchString(text):
		return "holds a pipeline token; leave it out"
	case webToken.MatchString(text):
		return "holds a JSON Web Token, such as a job's; leave it out"
	case serviceSecret.MatchString(text):
		return "holds a Slack token or a webhook's secret; leave it out"
	case strings.Contains(text, "csi1.") || strings.Contains(text, "csa1."):
		return "holds an invitation or a long answer; leave it out"
	case privateKey.MatchString(text):
		return "holds a private key, which must never leave its device; make a new key, and give only its public half"
	}
	return ""
}

// Passwords returns the daily passwords that count at now.
func (p *Policy) Passwords(now time.Time) []verify.Password {
	return verify.Accepted(now, p.Verification.MidnightGrace)
}

// HoldsPassword reports whether the text has a password in it that counts at now.
func (p *Policy) HoldsPassword(text string, now time.Time) bool {
	return slices.ContainsFunc(p.Passwords(now), func(password verify.Password) bool { return password.In(text) })
}

// SafeToRepeat reports whether typed text may be shown back to its author, as
// when a form is filled in from a command.
func (p *Policy) SafeToRepeat(typed string, now time.Time) bool {
	return !p.HoldsPassword(typed, now) && secretIn(typed) == ""
}

var (
	likeACode = regexp.MustCompile(`[0-9]{4}[ -]?[0-9]{4}`)
	likeAKey  = regexp.MustCompile(`[\w+/=-]{20}`)
)

// MayBeSecret reports whether any part of a text has the form of a code, a key or
// a token, or the digits of a password. It is for text that no rule has recognised.
func (p *Policy) MayBeSecret(typed string, now time.Time) bool {
	ascii := keyboard.Plain(typed)
	joined := strings.NewReplacer(" ", "", "-", "").Replace(ascii)
	return likeACode.MatchString(ascii) || likeAKey.MatchString(typed) ||
		slices.ContainsFunc(p.Passwords(now), func(password verify.Password) bool { return strings.Contains(joined, password.Reveal()) })
}
