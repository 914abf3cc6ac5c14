package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Host is the gate as the holder of the master key and the database sees it:
// the way back in when nobody can answer. All that it does is announced.
type Host struct {
	g  *Gate
	by author
}

// Host acts in the name of an operating-system user.
func (g *Gate) Host(osUser string) Host { return Host{g, hostAuthor(osUser)} }

func hostAuthor(osUser string) author { return author{id: audit.Actor(audit.HostPrefix + osUser)} }

var errBadUserID = refuse(Invalid, "A person is named by their user id, such as U012AB3CD: see 'Copy member ID' in their profile.")

func (h Host) apply(ctx context.Context, plan plan, t request.Terms) error {
	if person, ok := t.Params[policy.PersonParam]; ok && !UserID(person).Valid() {
		return errBadUserID
	}
	return h.g.writeAnyway(ctx, func(tx *writeTx) error { return tx.carryOut(h.by, plan, t) })
}

// Enroll gives a person a device.
func (h Host) Enroll(ctx context.Context, id UserID, publicKey string) error {
	t := about(id, "")
	t.Candidate = publicKey
	return h.apply(ctx, planEnroll, t)
}

// Revoke takes a device away, with what it proved on requests not yet run.
func (h Host) Revoke(ctx context.Context, id UserID, fingerprint string) error {
	return h.apply(ctx, planRevoke, about(id, fingerprint))
}

// Unlock lifts a lockout.
func (h Host) Unlock(ctx context.Context, id UserID) error {
	return h.apply(ctx, planUnlock, about(id, ""))
}

// Suspend stops an account, and cancels its open requests and approvals.
func (h Host) Suspend(ctx context.Context, id UserID) error {
	return h.apply(ctx, planSuspend, about(id, ""))
}

// Restore ends a suspension.
func (h Host) Restore(ctx context.Context, id UserID) error {
	return h.apply(ctx, planRestore, about(id, ""))
}

// Freeze stops every new run.
func (h Host) Freeze(ctx context.Context, note string) error {
	return h.g.writeAnyway(ctx, func(tx *writeTx) error { return tx.freeze(h.by, note) })
}

// Cancel withdraws an open request.
func (h Host) Cancel(ctx context.Context, id request.ID) error {
	return h.g.writeAnyway(ctx, withRequest(id, func(tx *writeTx, r *request.Request) error { return tx.cancel(r, h.by) }))
}

// Settle records what happened to an unknown run or a failed revert.
func (h Host) Settle(ctx context.Context, id request.ID, outcome, note string) error {
	if !slices.Contains(policy.Outcomes, outcome) {
		return refuse(Invalid, "The outcome is one of: "+strings.Join(policy.Outcomes, ", ")+".")
	}
	if _, err := h.g.policy.Note(note, h.g.Now()); err != nil {
		return refusalFor(err)
	}
	return h.apply(ctx, planSettle, request.Terms{Reason: note, Params: map[string]string{policy.RequestParam: string(id), policy.OutcomeParam: outcome}})
}

// Unfreeze ends a freeze.
func (h Host) Unfreeze(ctx context.Context) error {
	return h.apply(ctx, planUnfreeze, request.Terms{})
}

// People returns everybody of whom the gate has a record.
func (h Host) People(ctx context.Context) ([]*Person, error) {
	return fetch(ctx, h.g, func(tx *readTx) ([]*Person, error) { return tx.db.People() })
}

// Rekey gives a database to a new master key; the old one is not needed. Check
// must accept the log under its old public key, so that the new key does not
// sign for a forgery. Servers with the old key can change nothing afterwards.
func Rekey(ctx context.Context, opt Options, osUser string, check func(log audit.Reader, oldKey string) error) error {
	g, err := newGate(opt)
	if err != nil {
		return err
	}
	return g.transact(ctx, func(tx *writeTx) error {
		oldKey, newKey := tx.site().AuditKey, tx.keys.auditKey
		switch oldKey {
		case "":
			return refuse(Conflict, "The database is new, and will take the first master key that it is opened with.")
		case newKey:
			return refuse(Conflict, "The database belongs to this master key already.")
		}
		tx.site().AuditKey = newKey
		if err := tx.checkSite(); err != nil {
			return err
		}
		if err := check(tx.db, oldKey); err != nil {
			return err
		}
		tx.announce(hostAuthor(osUser), audit.Entry{Event: audit.KeyChanged, Key: newKey, PreviousKey: oldKey})
		for _, r := range tx.open(everyone) {
			tx.void(r, "The master key was replaced, and a leaked one could have forged codes.")
		}
		tx.endInvitations(server)
		tx.postCheckpoint() // and saves the new key
		return nil
	})
}
