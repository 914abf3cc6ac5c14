package verify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/secret"
)

// A Code is the eight digits that answer a challenge. Only Reveal shows them.
type Code struct{ hidden[string] }

// The errors of [ParseCode]. Neither depends on which digits were typed.
var (
	ErrNotACode          = errors.New("a code is eight digits")
	ErrLooksLikePassword = errors.New("five digits look like the daily password, which is never typed into Slack")
)

// ParseCode reads a code as people type it: spaces, hyphens and full-width
// digits are fine.
func ParseCode(typed string) (Code, error) {
	digits, _ := typedDigits(typed)
	switch len(digits) {
	case codeDigits:
		return Code{secret.New(digits)}, nil
	case passwordDigits:
		return Code{}, ErrLooksLikePassword
	default:
		return Code{}, ErrNotACode
	}
}

// Answer computes this device's code. The caller must first show the
// challenge's payload to the person, and refuse one that has expired.
func (k DeviceKey) Answer(c Challenge, password Password) (Code, error) {
	_, oneTime, err := decodePayload(c.raw)
	if err != nil {
		return Code{}, err
	}
	shared, err := agree(k.Reveal(), oneTime)
	if err != nil {
		return Code{}, err
	}
	return Code{secret.New(digitsFor(shared, oneTime, k.Public(), password, c))}, nil
}

// A Match says which device and which password made a code, as indexes into
// the arguments of [OneTimeKey.Check].
type Match struct{ Device, Password int }

// Check reports whether code answers c for one of the devices and passwords.
// It tries every pair, and compares in constant time.
func (k OneTimeKey) Check(c Challenge, code Code, devices []PublicKey, passwords []Password) (match Match, ok bool) {
	for d, device := range devices {
		shared, err := agree(k.Reveal(), device)
		if err != nil {
			continue // a low-order key answers nothing
		}
		for p, password := range passwords {
			want := digitsFor(shared, publicOf(k.Reveal()), device, password, c)
			if hmac.Equal([]byte(want), []byte(code.Reveal())) && !ok {
				match, ok = Match{d, p}, true
			}
		}
	}
	return match, ok
}

func digitsFor(shared []byte, oneTime, device PublicKey, password Password, c Challenge) string {
	mac := hmac.New(sha256.New, slices.Concat(shared, oneTime[:], device[:]))
	mac.Write([]byte("countersign-v1\x00" + password.Reveal()))
	mac.Write(c.raw)
	return fmt.Sprintf("%08d", binary.BigEndian.Uint64(mac.Sum(nil))%100_000_000)
}
