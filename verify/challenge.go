package verify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const challengePrefix = "cs1."

// MaxPayload is the most bytes a payload may take, so that a link to its
// challenge fits a Slack button.
const MaxPayload = 2048

// ErrTooLarge is returned for a payload of more than [MaxPayload] bytes.
var ErrTooLarge = errors.New("the challenge is larger than 2,048 bytes")

// A Role says what answering a challenge means.
type Role string

// The roles.
const (
	RoleRequest Role = "request"
	RoleApprove Role = "approve"
	RoleEnroll  Role = "enroll"
)

// A Payload is everything that a code vouches for. A responder shows all of it.
type Payload struct {
	Site      string            `json:"site"`
	Request   string            `json:"request"`
	Role      Role              `json:"role"`
	User      string            `json:"user"`      // who must answer
	Requester string            `json:"requester"` // who asked
	Operation string            `json:"operation"`
	Params    map[string]string `json:"params"`
	Reason    string            `json:"reason"`
	Expires   int64             `json:"expires"` // Unix seconds

	Title         string `json:"title,omitempty"`
	RequesterName string `json:"requester_name,omitempty"`
	Preview       string `json:"preview,omitempty"` // what will be affected
	Command       string `json:"command,omitempty"` // a caller's command line

	Texts map[string]TextDigest `json:"texts,omitempty"` // see [Challenge.WithTexts]
}

// Expired reports whether it is too late to answer at t.
func (p Payload) Expired(t time.Time) bool { return t.Unix() >= p.Expires }

// Signable reports whether the challenge ends within 65 minutes of t. A signature
// has no time of its own, so that of a longer challenge could be kept for later.
func (p Payload) Signable(t time.Time) bool { return p.Expires <= t.Add(65*time.Minute).Unix() }

// reservedNames are the operation names that no configuration can use. The list
// is closed, because hosted pages hold a copy: newer built-in operations start
// with "countersign.".
var reservedNames = []string{
	"help", "status", "enroll", "enrol", "devices", "unlock", "restore", "revoke",
	"freeze", "unfreeze", "suspend", "settle", "revert", "inbox", "loosen",
}

// Postable reports whether a device may post its answer straight to the server,
// which it may only to approve a configured operation. Every other answer goes
// through Slack, or one careless tap on a link could enrol a thief's key.
func (p Payload) Postable() bool {
	builtin := slices.Contains(reservedNames, p.Operation) || strings.HasPrefix(p.Operation, "countersign.")
	return p.Role == RoleApprove && !builtin
}

// Size returns how many bytes p takes in a challenge.
func (p Payload) Size() int { return len(p.encode(PublicKey{})) }

func (p Payload) encode(key PublicKey) []byte {
	if p.Params == nil {
		p.Params = map[string]string{}
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(struct {
		Payload
		Key string `json:"key"`
	}{p, b64.EncodeToString(key[:])})
	if err != nil {
		panic(err) // strings and integers always encode
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// A Challenge is a payload's exact bytes, which are never re-encoded.
type Challenge struct {
	raw      []byte
	hasTexts bool
}

// Issue returns the challenge for p.
func (k OneTimeKey) Issue(p Payload) (Challenge, error) {
	raw := p.encode(publicOf(k.Reveal()))
	if len(raw) > MaxPayload {
		return Challenge{}, ErrTooLarge
	}
	return Challenge{raw: raw}, nil
}

// leadIn is what people copy along with a challenge, once spaces are gone.
var leadIn = regexp.MustCompile(`^(?:[^#]*#|countersignrespond(?:--sign)?)`)

// ParseChallenge reads a challenge in the form that String writes, also when a
// terminal has wrapped it, or it ends a responder link or a "countersign
// respond" line. It does not look inside: see [Challenge.Payload].
func ParseChallenge(text string) (Challenge, error) {
	text = leadIn.ReplaceAllString(unwrapped(text), "")
	encoded, ok := strings.CutPrefix(text, challengePrefix)
	if !ok {
		return Challenge{}, fmt.Errorf("a challenge starts with %q", challengePrefix)
	}
	if len(encoded) > b64.EncodedLen(MaxPayload) {
		return Challenge{}, ErrTooLarge
	}
	raw, err := b64.DecodeString(encoded)
	if err != nil {
		return Challenge{}, errDamaged
	}
	return Challenge{raw: raw}, nil
}

// Payload decodes the challenge. It refuses whatever a responder could not
// show faithfully: unknown, repeated or missing fields and wrong types.
func (c Challenge) Payload() (Payload, error) {
	p, _, err := decodePayload(c.raw)
	return p, err
}

// String returns "cs1." and the payload in URL-safe base64.
func (c Challenge) String() string { return challengePrefix + b64.EncodeToString(c.raw) }
