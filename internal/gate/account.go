package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// about returns the terms of an effect on a person, or on one of their devices.
func about(id UserID, fingerprint string) request.Terms {
	return request.Terms{Params: map[string]string{policy.PersonParam: string(id), policy.FingerprintParam: fingerprint}}
}

func (tx *readTx) subject(t request.Terms) *Person {
	return tx.person(UserID(t.Params[policy.PersonParam]))
}

// changed saves a person's record, and announces why.
func (tx *writeTx) changed(p *Person, event audit.Event, by author, e audit.Entry) {
	if slices.Contains(endInvitation, event) {
		p.Invitation = nil
	}
	tx.savePerson(p)
	firstOrLast := (event == audit.Enrolled && len(p.Devices) == 1) || (event == audit.Revoked && len(p.Devices) == 0)
	if firstOrLast || slices.Contains([]audit.Event{audit.Locked, audit.Unlocked, audit.Suspended, audit.Restored}, event) {
		tx.reconsider(p)
	}
	e.Event, e.Person = event, p.ID
	tx.announce(by, e)
}

func notForOneself(_ *writeTx, who *member, t *request.Terms) error {
	if UserID(t.Params[policy.PersonParam]) == who.ID {
		return refuse(Forbidden, "Another admin must do this for you.")
	}
	return nil
}

// RevokeOwn revokes one of the actor's devices. It needs no code, since the
// device may be the one that is lost.
func (g *Gate) RevokeOwn(ctx context.Context, actor Actor, fingerprint string) error {
	return g.act(ctx, actor, attempt{verb: "revoke", stop: true}, func(tx *writeTx, who *member) error {
		return tx.carryOut(who.author(""), planRevoke, about(who.ID, fingerprint))
	})
}

func prepareRevoke(tx *writeTx, who *member, t *request.Terms) error {
	if fingerprint, err := verify.ParseFingerprint(t.Params[policy.FingerprintParam]); err == nil {
		t.Params[policy.FingerprintParam] = string(fingerprint)
	}
	return notForOneself(tx, who, t)
}

func planRevoke(tx *writeTx, t request.Terms) (effect, error) {
	p := tx.subject(t)
	fingerprint, err := verify.ParseFingerprint(t.Params[policy.FingerprintParam])
	if err != nil {
		return nil, invalid(policy.FingerprintParam, sentence(err))
	}
	if !p.hasDevice(fingerprint) {
		return nil, refuse(NotFound, "The account has no device with that fingerprint.")
	}
	return func(by author, e audit.Entry) {
		p.Devices, e.Device = slices.DeleteFunc(p.Devices, func(d Device) bool { return d.Fingerprint == fingerprint }), fingerprint
		tx.changed(p, audit.Revoked, by, e)
		for _, r := range tx.open(everyone) {
			tx.withdraw(r, "The device that gave the code was revoked.", func(p request.Proof) bool { return p.Device == fingerprint })
		}
	}, nil
}

// SuspendOwn is "This wasn't me": it suspends the actor's own account.
func (g *Gate) SuspendOwn(ctx context.Context, actor Actor) error {
	return g.act(ctx, actor, attempt{verb: "suspend", stop: true}, func(tx *writeTx, who *member) error {
		return tx.carryOut(who.author(""), planSuspend, about(who.ID, ""))
	})
}

func planSuspend(tx *writeTx, t request.Terms) (effect, error) {
	p := tx.subject(t)
	if p.Suspended {
		return nil, refuse(Conflict, "That person is suspended already.")
	}
	return func(by author, e audit.Entry) {
		p.Suspended, p.Epoch = true, p.Epoch+1
		tx.changed(p, audit.Suspended, by, e)
		const why = "The account was suspended."
		tx.voidAbandoned(why)
		for _, r := range tx.open(everyone) {
			tx.withdraw(r, why, func(proof request.Proof) bool { return proof.User == p.ID })
		}
	}, nil
}

func (tx *writeTx) voidAbandoned(why string) {
	for _, r := range tx.open(everyone) {
		if r.Abandoned(tx.suspended) {
			tx.void(r, why)
		}
	}
}

func planRestore(tx *writeTx, t request.Terms) (effect, error) {
	p := tx.subject(t)
	if !p.Suspended {
		return nil, refuse(Conflict, "That person is not suspended.")
	}
	return func(by author, e audit.Entry) {
		p.Suspended = false
		tx.changed(p, audit.Restored, by, e)
	}, nil
}

func planUnlock(tx *writeTx, t request.Terms) (effect, error) {
	p := tx.subject(t)
	if !p.Attempts.Locked(tx.now) {
		return nil, refuse(Conflict, "That person is not locked out.")
	}
	return func(by author, e audit.Entry) {
		p.Attempts = tx.policy.Lockout().Lift(p.Attempts)
		tx.changed(p, audit.Unlocked, by, e)
	}, nil
}
