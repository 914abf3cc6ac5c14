package gate

import (
	"errors"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// ErrPasswordTyped is the one answer to any five digits, so it confirms no guess.
var ErrPasswordTyped = refuse(PasswordTyped, "The daily password goes only into your responder, which gives you an eight-digit code.")

// An answer is a code or, if long is set, a long answer.
type answer struct {
	code verify.Code
	long *verify.LongAnswer
}

func parseAnswer(typed string) (answer, error) {
	long, err := verify.ParseLongAnswer(typed)
	if err == nil {
		return answer{long: &long}, nil
	} else if !errors.Is(err, verify.ErrNotALongAnswer) {
		return answer{}, refuse(Invalid, sentence(err)+notATry)
	}
	code, err := verify.ParseCode(typed)
	if errors.Is(err, verify.ErrLooksLikePassword) {
		return answer{}, ErrPasswordTyped
	} else if err != nil {
		return answer{}, refuse(Invalid, "A code is eight digits."+notATry)
	}
	return answer{code: code}, nil
}

// answerTag is a keyed hash of an answer. It lets the gate recognise a repeat without storing the answer.
func (k *keys) answerTag(id request.ID, a answer) string {
	if a.long != nil {
		return k.tag("answer", string(id), a.long.Reveal())
	}
	return k.tag("answer", string(id), a.code.Reveal())
}

// Evidence is what a right answer shows.
type evidence struct {
	tag       string // see answerTag
	device    *Device
	grace     bool              // it used the previous day's password
	signature *verify.Signature // nil for a code
}

// A checker judges the answers to one challenge. Making it is the slow part, so
// that is done before the transaction, and without the answer.
type checker struct {
	challenge string // its id; empty if there is none
	issued    verify.Challenge
	key       verify.OneTimeKey
}

// checkerFor returns the zero checker unless the person's challenge has that id.
func (tx *readTx) checkerFor(user UserID, r *request.Request, challenge string) checker {
	ch, ok := r.Challenges[user]
	if !ok || ch.ID != challenge {
		return checker{}
	}
	issued, err := verify.ParseChallenge(tx.textOf(r, user))
	tx.fail(err)
	key := tx.keys.oneTime(verify.Nonce(ch.Nonce))
	return checker{ch.ID, issued, key.Prepare(publicKeys(tx.devices(user, r)))}
}

// devices returns those whose codes count for a person's part in a request.
func (tx *readTx) devices(user UserID, r *request.Request) []Device {
	return ceremonyOf(r).devices(tx.person(user), r.Role())
}

func publicKeys(devices []Device) (keys []verify.PublicKey) {
	for _, d := range devices {
		keys = append(keys, verify.PublicKey(d.Key))
	}
	return keys
}

// check judges an answer. It goes by the devices and the time of this transaction,
// since a device may have been revoked after the checker was made.
func (tx *readTx) check(user UserID, r *request.Request, c checker, a answer) (e evidence, right bool) {
	devices := tx.devices(user, r)
	keys, passwords := publicKeys(devices), tx.policy.Passwords(tx.now)
	var match verify.Match
	if a.long != nil {
		e.signature = new(verify.Signature)
		match, *e.signature, right = c.key.CheckLong(c.issued, *a.long, keys, passwords)
	} else {
		match, right = c.key.Check(c.issued, a.code, keys, passwords)
	}
	if !right {
		return evidence{}, false
	}
	e.tag, e.device, e.grace = tx.keys.answerTag(r.ID, a), &devices[match.Device], match.Password > 0
	return e, true
}

// pinSigningKey records the key of a device's first signature, and refuses another.
func (e evidence) pinSigningKey() error {
	if e.signature == nil {
		return nil
	}
	key := e.signature.Key.String()
	if e.device.SigningKey != "" && e.device.SigningKey != key {
		return refuse(Conflict, "This device signed with another key before, so its answer was not counted. Revoke the device, and tell an admin.")
	}
	e.device.SigningKey = key
	return nil
}
