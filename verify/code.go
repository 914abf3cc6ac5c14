package verify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

// A Code is the eight digits that answer a challenge. Only Reveal shows them.
type Code struct{ hidden[string] }

// The errors of [ParseCode]. Neither depends on which digits were typed.
var (
	ErrNotACode          = errors.New("a code is eight digits")
	ErrLooksLikePassword = errors.New("five digits look like the daily password, which is never typed into Slack")
)

// ParseCode reads a code as people type it: spaces, hyphens, any script's
// digits and formatting around it are fine.
func ParseCode(typed string) (Code, error) {
	digits, _ := typedDigits(keyboard.Unwrap(typed))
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
	_, oneTime, err := c.answerable()
	if err != nil {
		return Code{}, err
	}
	key, err := k.macKey(oneTime)
	if err != nil {
		return Code{}, err
	}
	return Code{secret.New(key.digits(password, c))}, nil
}

// A Match says which device and which password made an answer, as indexes into
// the arguments of [OneTimeKey.Check] or [OneTimeKey.CheckLong].
type Match struct{ Device, Password int }

// Check reports whether code answers c for one of the devices and passwords.
// It tries every pair, and compares in constant time.
func (k OneTimeKey) Check(c Challenge, code Code, devices []PublicKey, passwords []Password) (match Match, ok bool) {
	return k.match([]byte(code.Reveal()), devices, passwords, func(key macKey, password Password) []byte {
		return []byte(key.digits(password, c))
	})
}

// Prepare returns k with the slow part of a check, which needs no answer, done
// for these devices. It changes the result of no check.
func (k OneTimeKey) Prepare(devices []PublicKey) OneTimeKey {
	keys := map[PublicKey]macKey{}
	for _, device := range devices {
		keys[device] = k.macKey(device)
	}
	k.prepared = secret.New(keys)
	return k
}

// macKey is nil for a low-order or weak key, which answers nothing.
func (k OneTimeKey) macKey(device PublicKey) macKey {
	if key, ok := k.prepared.Reveal()[device]; ok {
		return key
	}
	shared, err := agree(k.Reveal(), device)
	if err != nil || device.Weak() {
		return nil
	}
	return newMACKey(shared, publicOf(k.Reveal()), device)
}

// match finds the first device and password for which compute gives got.
func (k OneTimeKey) match(got []byte, devices []PublicKey, passwords []Password, compute func(macKey, Password) []byte) (match Match, ok bool) {
	for d, device := range devices {
		key := k.macKey(device)
		if key == nil {
			continue
		}
		for p, password := range passwords {
			if hmac.Equal(compute(key, password), got) && !ok {
				match, ok = Match{d, p}, true
			}
		}
	}
	return match, ok
}

// A macKey is what one device and the server share for one challenge.
type macKey []byte

func newMACKey(shared []byte, oneTime, device PublicKey) macKey {
	return slices.Concat(shared, oneTime[:], device[:])
}

// macKey returns the key for the challenge whose one-time key this is.
func (k DeviceKey) macKey(oneTime PublicKey) (macKey, error) {
	shared, err := agree(k.Reveal(), oneTime)
	return newMACKey(shared, oneTime, k.Public()), err
}

func (k macKey) digits(password Password, c Challenge) string {
	tag := mac(k, "countersign-v1", []byte(password.Reveal()), c.raw)
	return fmt.Sprintf("%08d", binary.BigEndian.Uint64(tag)%100_000_000)
}

// mac returns the HMAC-SHA256 of a label, a zero byte and the parts.
func mac(key []byte, label string, parts ...[]byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(label + "\x00"))
	h.Write(slices.Concat(parts...))
	return h.Sum(nil)
}
