package signers

import (
	"crypto/ed25519"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

// A signer is what one line says of its key.
type signer struct {
	user        config.UserID
	line        int
	namespaces  []string  // nil if the key is for all of them
	validBefore time.Time // zero if it is not retired
	void        string    // why the key never counts, if so
	warnings    []string
}

// Like this file's errors, these follow the words "line 3".
const (
	weakKey     = "has a key that anybody can compute, so it never counts; its owner needs a new one"
	optionAfter = "has an option after its key. It is applied here, but ssh-keygen and earlier releases take it for a comment, " +
		"so a retired key still counts for them; move it before ssh-ed25519"
	badOptionAfter = "has an option after its key that is unknown, malformed or repeated, so the key does not count; " +
		"correct it, and move it before ssh-ed25519"
	localTime     = "has a valid-before without Z, so the key retires at another moment in each time zone; write it in UTC, ending in Z"
	spacedName    = "has a space in its namespaces, which becomes part of a name, so the key does not count; remove the space"
	trailingComma = "has a comma after its last option, for which ssh-keygen refuses the line; remove the comma"
)

var (
	namespaces  = regexp.MustCompile(`^(?i:namespaces)="([^"*?!]+)"$`)
	validBefore = regexp.MustCompile(`^(?i:valid-before)="(\d{8}(?:\d{4}|\d{6})?)(Z?)"$`)
	// optionLike finds what was meant as an option, however it is spaced or quoted.
	optionLike  = regexp.MustCompile(`(?i)\b(valid[-_](before|after)|namespaces)\s*=\s*("[^"]*"|\S*)`)
	commaAtEnd  = regexp.MustCompile(`^[^#]*",+[ \t]+ssh-ed25519[ \t]`)
	keyWithType = regexp.MustCompile(`ssh-ed25519[ \t]+[A-Za-z0-9+/]{68}`)
)

func parseLine(line string) (key string, s signer, err error) {
	user := strings.Fields(line)[0]
	if s.user = config.UserID(user); !s.user.Valid() {
		return "", s, errors.New("must start with one Slack user id, such as U0123456789, followed by a space and no comma")
	}
	rest := line[len(user):]
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil || public.Type() != ssh.KeyAlgoED25519 {
		return "", s, whyNoKey(rest)
	}
	for _, option := range options {
		if err := s.apply(option); err != nil {
			return "", s, err
		}
	}
	if commaAtEnd.MatchString(rest) {
		s.warnings = append(s.warnings, trailingComma)
	}
	// Earlier releases opened a file with options in a comment, so these cannot
	// void it. An option only restricts its key, which makes it safe to apply.
	if misplaced := optionLike.FindAllString(comment, -1); slices.ContainsFunc(misplaced, func(o string) bool { return s.apply(o) != nil }) {
		s.void = badOptionAfter
	} else if misplaced != nil {
		s.warnings = append(s.warnings, optionAfter)
	}
	wire := public.Marshal() // the type's name, then the key
	if verify.SigningKey(wire[len(wire)-ed25519.PublicKeySize:]).Weak() {
		s.void = weakKey
	}
	return string(wire), s, nil
}

func (s *signer) apply(option string) (err error) {
	switch names, until := namespaces.FindStringSubmatch(option), validBefore.FindStringSubmatch(option); {
	case names != nil && s.namespaces == nil:
		s.namespaces = strings.Split(names[1], ",")
		if s.elsewhere() && slices.ContainsFunc(s.namespaces, func(name string) bool { return strings.TrimSpace(name) == namespace }) {
			s.void = spacedName
		}
	case until != nil && s.validBefore.IsZero():
		zone := time.UTC
		if until[2] == "" {
			zone, s.warnings = time.Local, append(s.warnings, localTime)
		}
		if s.validBefore, err = time.ParseInLocation("20060102150405"[:len(until[1])], until[1], zone); err != nil || s.validBefore.Unix() <= 0 {
			return errors.New("has a valid-before that is no date after 1970")
		}
	default:
		return errors.New(`takes only the options namespaces="countersign" and valid-before="YYYYMMDD[HHMM[SS]]Z", each once, ` +
			"in straight quotes and with a comma between them")
	}
	return nil
}

// elsewhere reports whether the key is only for other namespaces.
func (s *signer) elsewhere() bool {
	return s.namespaces != nil && !slices.Contains(s.namespaces, namespace)
}

// whyNoKey names what kept the key from being read, given the line after its user id.
func whyNoKey(rest string) error {
	at := keyWithType.FindStringIndex(rest)
	if at == nil {
		return errors.New("has no whole ssh-ed25519 key; copy it again from 'countersign key show' or the page")
	}
	switch before, after := rest[:at[0]], rest[at[1]:]; {
	case strings.HasPrefix(after, ","):
		return errors.New("has a comma after its key; options go before ssh-ed25519, and a comment after a space")
	case strings.Count(before, `"`)%2 == 1:
		return errors.New("has a quotation mark that is not closed")
	case before == strings.TrimRight(before, " \t"):
		return errors.New("needs an ordinary space, and no comma, before ssh-ed25519")
	case len(strings.Fields(before)) > 1:
		return errors.New("has a space among its options; join them with a comma and no space")
	}
	return errors.New("has a damaged key, or no ordinary space after it; copy it again from 'countersign key show' or the page")
}
