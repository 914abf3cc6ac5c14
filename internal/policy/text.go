package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

// MaxReason is the most characters in a reason or a note.
const MaxReason = 500

// TokenPrefix starts the secret of a pipeline's token.
const TokenPrefix = "cst1."

var tokenSecret = regexp.MustCompile(regexp.QuoteMeta(TokenPrefix) + `[A-Z2-7]{26}`)

// privateKey matches the secret line of a key file without a passphrase, and the start of a PEM one.
var privateKey = regexp.MustCompile(`(?i)csk1-secret\.|-----BEGIN [A-Z ]*PRIVATE KEY`)

// webToken matches a signed JSON Web Token, whose header and claims are JSON objects in base64.
var webToken = regexp.MustCompile(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`)

// serviceSecret matches Slack's tokens and a webhook's secret, which announce themselves.
var serviceSecret = regexp.MustCompile(`\b(xox[abpers]-[0-9]|xapp-[0-9]|whsec_)[A-Za-z0-9+/=-]{16}`)

// secretIn says which secret must keep the text out of the log, if any.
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

// tidy trims a reason or a note, and says what is wrong with it, if anything.
func tidy(typed string) (text, fault string) {
	text = strings.TrimSpace(strings.ReplaceAll(typed, "\r\n", "\n"))
	switch {
	case !utf8.ValidString(text):
		fault = "is not valid UTF-8"
	case secretIn(text) != "":
		fault = secretIn(text)
	case utf8.RuneCountInString(text) > MaxReason:
		fault = fmt.Sprintf("is longer than %d characters", MaxReason)
	}
	return text, fault
}

// prose is tidy for what a person typed, which could also hold the daily password.
func (p *Policy) prose(typed string, now time.Time) (text, fault string) {
	if text, fault = tidy(typed); p.HoldsPassword(text, now) {
		fault = "holds the daily password, which is never typed into chat; leave that number out"
	}
	return text, fault
}

// Passwords returns the daily passwords that count at now.
func (p *Policy) Passwords(now time.Time) []verify.Password {
	return verify.Accepted(now, p.Verification.MidnightGrace)
}

// HoldsPassword reports whether the text has a password in it that counts at now.
func (p *Policy) HoldsPassword(text string, now time.Time) bool {
	return slices.ContainsFunc(p.Passwords(now), func(password verify.Password) bool { return password.In(text) })
}

// Note returns a person's note as it is kept, or else "" and why it cannot be.
func (p *Policy) Note(typed string, now time.Time) (string, error) {
	text, fault := p.prose(typed, now)
	if fault != "" {
		return "", invalid(ReasonField, "The note "+fault+".")
	}
	return text, nil
}

// StopNote is [Policy.Note] for a stop, which a note must never block: one that is too long is cut.
func (p *Policy) StopNote(typed string, now time.Time) (string, error) {
	if runes := []rune(strings.TrimSpace(typed)); len(runes) > MaxReason && p.SafeToRepeat(typed, now) {
		typed = string(runes[:MaxReason-1]) + "…"
	}
	return p.Note(typed, now)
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

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine quotes arguments as a POSIX shell would need them, so that
// approvers see where each one ends.
func CommandLine(args []string, wanted bool) (string, error) {
	switch {
	case !wanted && len(args) > 0:
		return "", invalid(CommandField, "This operation runs on the server, and takes no command.")
	case wanted && (len(args) == 0 || args[0] == ""):
		return "", invalid(CommandField, "This operation needs the command that the caller will run.")
	case slices.ContainsFunc(args, plain.HasHidden):
		return "", invalid(CommandField, "The command holds a control or invisible character.")
	case secretIn(strings.Join(args, " ")) != "":
		return "", invalid(CommandField, "The command "+secretIn(strings.Join(args, " "))+".")
	}
	quoted := slices.Clone(args)
	for i, arg := range args {
		if !bareWord.MatchString(arg) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " "), nil
}
