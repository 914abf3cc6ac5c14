package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/verify"
)

const maxDevices = 5

func prepareEnroll(c *change, who *actor, t *Terms) error {
	if !slices.ContainsFunc(c.allGroups(), who.in) {
		for _, group := range c.allGroups() {
			if err := who.require(group, "enrol"); KindOf(err) == Unconfirmed {
				return err
			}
		}
		return refuse(Forbidden, "You are in none of Countersign's groups, so a device would be of no use to you.")
	}
	key, err := verify.ParsePublicKey(t.Params[KeyParam])
	if err != nil {
		return invalid(KeyParam, sentence(err))
	}
	// Whoever holds only the Slack account could otherwise fill the channel.
	unspent := c.person(who.ID).Enrolments // only an enrolment that gets a card counts
	if next, ok := enrolmentQuota.take(&unspent, c.now); !ok {
		return refuse(TooSoon, "You have started too many enrolments. An admin can still enrol a device on the host.").until(next)
	}
	for _, r := range c.live(who.ID) {
		if r.Operation != Enroll || c.stillOpen(r) != nil || (r.State == Unverified && r.Candidate == key.String()) {
			continue
		}
		if r.verified() {
			return refuse(Conflict, "Your enrolment "+string(r.ID)+" is still open: see /countersign status. If you did not make it, do not vouch for it: cancel it and tell an admin.")
		}
		c.void(r, "A newer enrolment replaced it.")
	}
	t.Candidate = key.String()
	t.Params = map[string]string{PersonParam: string(who.ID), FingerprintParam: string(key.Fingerprint())}
	return nil
}

// sentence turns a Go error, which is safe to show, into a sentence.
func sentence(err error) string {
	text := err.Error()
	return string(unicode.ToUpper(rune(text[0]))) + strings.TrimSuffix(text[1:], ".") + "."
}

// checkVouch makes an admin type the fingerprint, which shows that it reached
// them by some other way than the Slack account that wants the key.
func checkVouch(user UserID, r *Request, typed string) error {
	if _, typedBefore := r.Challenges[user]; r.Operation != Enroll || user == r.Requester || typedBefore {
		return nil
	}
	if typed == "" {
		return refuse(NeedsFingerprint, "Type the fingerprint that the person gave you outside Slack.")
	}
	fingerprint, err := verify.ParseFingerprint(typed)
	if err != nil {
		return invalid(FingerprintParam, sentence(err))
	}
	if string(fingerprint) != r.Params[FingerprintParam] {
		return invalid(FingerprintParam, "That is not this key's fingerprint. If you typed it rightly, somebody else made this request: deny it.")
	}
	return nil
}

func (c *change) enrollEffect(t Terms) (effect, error) {
	key, err := verify.ParsePublicKey(t.Candidate)
	if err != nil {
		return nil, invalid(KeyParam, sentence(err))
	}
	p, fingerprint := c.person(UserID(t.Params[PersonParam])), key.Fingerprint()
	owner, err := c.db.KeyOwner(fingerprint)
	c.fail(err)
	switch {
	case p.hasDevice(fingerprint):
		return nil, invalid(KeyParam, "That key is enrolled already.")
	case owner != "":
		return nil, invalid(KeyParam, "That key belongs to somebody else, or was revoked. Make a new one.")
	case len(p.Devices) >= maxDevices:
		return nil, refuse(Conflict, fmt.Sprintf("A person can have at most %d devices. Revoke one first.", maxDevices))
	}
	return func(by author, e audit.Entry) {
		p.Devices = append(p.Devices, Device{key[:], fingerprint, c.now})
		c.savePerson(p)
		c.fail(c.tx.ClaimKey(fingerprint, p.ID))
		e.Event, e.Person, e.Device = audit.Enrolled, p.ID, fingerprint
		c.announce(by, e)
	}, nil
}

// RevokeOwn revokes one of the caller's devices. It needs no code, since the
// device may be the one that is lost.
func (g *Gate) RevokeOwn(ctx context.Context, caller Caller, fingerprint string) error {
	return g.act(ctx, caller, attempt{verb: "revoke"}, func(c *change, who *actor) error {
		return c.carryOut(who.author(""), (*change).revokeEffect, about(who.ID, fingerprint))
	})
}

// about returns the terms of an effect on a person, or on one of their devices.
func about(id UserID, fingerprint string) Terms {
	return Terms{Params: map[string]string{PersonParam: string(id), FingerprintParam: fingerprint}}
}

// carryOut applies an effect that needs no request.
func (c *change) carryOut(by author, plan func(*change, Terms) (effect, error), t Terms) error {
	apply, err := plan(c, t)
	if err == nil {
		apply(by, audit.Entry{})
	}
	return err
}

func prepareRevoke(c *change, who *actor, t *Terms) error {
	if fingerprint, err := verify.ParseFingerprint(t.Params[FingerprintParam]); err == nil {
		t.Params[FingerprintParam] = string(fingerprint)
	}
	return notForOneself(c, who, t)
}

func (c *change) revokeEffect(t Terms) (effect, error) {
	p := c.person(UserID(t.Params[PersonParam]))
	fingerprint, err := verify.ParseFingerprint(t.Params[FingerprintParam])
	if err != nil {
		return nil, invalid(FingerprintParam, sentence(err))
	}
	if !p.hasDevice(fingerprint) {
		return nil, refuse(NotFound, "No enrolled device of "+string(p.ID)+" has that fingerprint.")
	}
	return func(by author, e audit.Entry) {
		p.Devices = slices.DeleteFunc(p.Devices, func(d Device) bool { return d.Fingerprint == fingerprint })
		c.savePerson(p)
		e.Event, e.Person, e.Device = audit.Revoked, p.ID, fingerprint
		c.announce(by, e)
		for _, r := range c.live(everyone) {
			if r.State.Open() {
				c.withdraw(r, "The device that gave the code was revoked.", func(p Proof) bool { return p.Device == fingerprint })
			}
		}
	}, nil
}
