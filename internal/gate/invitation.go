package gate

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// InvitationProofPrefix starts the word that follows an invited key.
const InvitationProofPrefix = "csp1."

const maxInvitation = 30 * 24 * time.Hour

// An Invitation stands in, once, for whoever would vouch for a person's new device.
// Its secret is derived from the nonce and the master key.
type Invitation struct {
	Nonce   []byte      `json:"nonce"`
	By      audit.Actor `json:"by"`
	Expires time.Time   `json:"expires"`
}

// endInvitation are the events that a person's invitation does not outlive.
var endInvitation = []audit.Event{audit.Enrolled, audit.Revoked, audit.Suspended, audit.InvitationRevoked}

var errNotInvited = invalid(policy.KeyParam, "That line fits no open invitation of yours: it is for somebody else, or has been used, has expired or was revoked. Ask an admin for a new one.")

// InvitedAt reports whether the person has an invitation that is open at t.
func (p *Person) InvitedAt(t time.Time) bool {
	return p.Invitation != nil && t.Before(p.Invitation.Expires)
}

// Invite gives each person an invitation in place of any that they had, or gives nobody one.
func (h Host) Invite(ctx context.Context, ids []UserID, lasts time.Duration) (invitations []verify.Invitation, expires time.Time, err error) {
	if lasts < time.Minute || lasts > maxInvitation {
		return nil, expires, refuse(Invalid, "An invitation lasts from 1m to 30d.")
	}
	err = h.forEach(ctx, ids, func(tx *writeTx, p *Person) error {
		if p.Suspended {
			return refuse(Conflict, string(p.ID)+" is suspended, so nobody was invited.")
		}
		var nonce verify.Nonce
		rand.Read(nonce[:])
		expires = tx.now.Add(lasts).Truncate(time.Second)
		p.Invitation = &Invitation{nonce[:], h.by.id, expires}
		tx.changed(p, audit.Invited, h.by, audit.Entry{Until: expires})
		invitations = append(invitations, tx.invitationOf(p))
		return nil
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return invitations, expires, nil
}

// RevokeInvitations ends those that the people have, and returns whose they were.
func (h Host) RevokeInvitations(ctx context.Context, ids []UserID) (revoked []UserID, err error) {
	err = h.forEach(ctx, ids, func(tx *writeTx, p *Person) error {
		if p.InvitedAt(tx.now) {
			tx.changed(p, audit.InvitationRevoked, h.by, audit.Entry{})
			revoked = append(revoked, p.ID)
		}
		return nil
	})
	return revoked, err
}

// forEach visits each person once, in one transaction.
func (h Host) forEach(ctx context.Context, ids []UserID, fn func(*writeTx, *Person) error) error {
	return h.g.writeAnyway(ctx, func(tx *writeTx) error {
		for i, id := range ids {
			if !id.Valid() {
				return errBadUserID
			}
			if slices.Contains(ids[:i], id) {
				continue
			}
			if err := fn(tx, tx.person(id)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *readTx) invitationOf(p *Person) verify.Invitation {
	return verify.DeriveInvitation(tx.keys.master.Reveal(), verify.Nonce(p.Invitation.Nonce), tx.policy.Site, string(p.ID))
}

// splitInvited parts a key from the proof that follows it, if any.
func splitInvited(typed string) (key, proof string) {
	if i := strings.Index(typed, InvitationProofPrefix); i >= 0 {
		return typed[:i], strings.TrimSpace(typed[i:])
	}
	return typed, ""
}

// waiveVouching lets an enrolment do without an approver, on the strength of a proof.
func (tx *readTx) waiveVouching(t *request.Terms, key verify.PublicKey, proof string) error {
	p := tx.person(t.Requester)
	if !p.InvitedAt(tx.now) || !tx.invitationOf(p).Check(key, proof) {
		return errNotInvited
	}
	t.Quorum, t.Invitation = nil, request.DigestOf(p.Invitation.Nonce)
	return nil
}

// stillInvited refuses an enrolment whose invitation has ended since it was asked for.
func (tx *readTx) stillInvited(t request.Terms) error {
	if p := tx.subject(t); t.Invitation != "" && (!p.InvitedAt(tx.now) || t.Invitation != request.DigestOf(p.Invitation.Nonce)) {
		return refuse(Conflict, "The invitation has ended. Ask an admin for a new one.")
	}
	return nil
}

// endInvitations is for a new master key, and for a restored backup, which may
// hold some that have since been used or revoked.
func (tx *writeTx) endInvitations(by author) {
	people, err := tx.db.People()
	tx.fail(err)
	for _, p := range people {
		if p.InvitedAt(tx.now) {
			tx.changed(tx.person(p.ID), audit.InvitationRevoked, by, audit.Entry{})
		}
	}
}
