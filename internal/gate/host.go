package gate

import (
	"context"

	"github.com/countersign-bot/countersign/internal/audit"
)

// A Host is the gate as the holder of the master key and the database sees it:
// the way back in when nobody can answer. All that it does is announced.
type Host struct {
	g  *Gate
	by author
}

// Host acts in the name of an operating-system user.
func (g *Gate) Host(osUser string) Host { return Host{g, author{id: audit.Actor("host:" + osUser)}} }

var errBadUserID = refuse(Invalid, "A person is named by their Slack user id, such as U012AB3CD: see 'Copy member ID' in their profile.")

func (h Host) apply(ctx context.Context, plan func(*change, Terms) (effect, error), t Terms) error {
	if person, ok := t.Params[PersonParam]; ok && !UserID(person).Valid() {
		return errBadUserID
	}
	return h.g.update(ctx, func(c *change) error { return c.carryOut(h.by, plan, t) })
}

// Enroll gives a person a device.
func (h Host) Enroll(ctx context.Context, id UserID, publicKey string) error {
	t := about(id, "")
	t.Candidate = publicKey
	return h.apply(ctx, (*change).enrollEffect, t)
}

// Revoke takes a device away, with what it proved on requests not yet run.
func (h Host) Revoke(ctx context.Context, id UserID, fingerprint string) error {
	return h.apply(ctx, (*change).revokeEffect, about(id, fingerprint))
}

// Unlock lifts a lockout.
func (h Host) Unlock(ctx context.Context, id UserID) error {
	return h.apply(ctx, (*change).unlockEffect, about(id, ""))
}

// Suspend stops an account, and cancels its open requests and approvals.
func (h Host) Suspend(ctx context.Context, id UserID) error {
	return h.apply(ctx, (*change).suspendEffect, about(id, ""))
}

// Restore ends a suspension.
func (h Host) Restore(ctx context.Context, id UserID) error {
	return h.apply(ctx, (*change).restoreEffect, about(id, ""))
}

// Unfreeze ends a freeze.
func (h Host) Unfreeze(ctx context.Context) error {
	return h.apply(ctx, (*change).unfreezeEffect, Terms{})
}

// People returns everybody of whom the gate has a record.
func (h Host) People(ctx context.Context) (people []*Person, err error) {
	err = h.g.view(ctx, func(v *view) error {
		people, err = v.db.People()
		return err
	})
	return people, err
}

// Rekey gives a database to a new master key; the old one is not needed. Check
// must accept the log under its old public key, so that the new key does not
// sign for a forgery. Servers with the old key can change nothing afterwards.
func Rekey(ctx context.Context, opt Options, osUser string, check func(log audit.Reader, oldKey string) error) error {
	g, err := newGate(opt)
	if err != nil {
		return err
	}
	return g.transact(ctx, func(c *change) error {
		oldKey, newKey := c.site.AuditKey, g.signer.PublicKey()
		switch oldKey {
		case "":
			return refuse(Conflict, "The database is new, and will take the first master key that it is opened with.")
		case newKey:
			return refuse(Conflict, "The database belongs to this master key already.")
		}
		c.site.AuditKey = newKey
		if err := c.checkSite(); err != nil {
			return err
		}
		if err := check(c.db, oldKey); err != nil {
			return err
		}
		c.announce(g.Host(osUser).by, audit.Entry{Event: audit.KeyChanged, Key: newKey, PreviousKey: oldKey})
		for _, r := range c.live(everyone) {
			if r.State.Open() {
				c.void(r, "The master key was replaced, and a leaked one could have forged codes.")
			}
		}
		c.postCheckpoint() // and saves the new key
		return nil
	})
}
