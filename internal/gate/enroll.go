package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
	"github.com/countersign-bot/countersign/verify"
)

const maxDevices = 5

// An enrolment is the ceremony in which the requester answers with the new key,
// and then an enrolled device vouches for it: their own, or an admin's. An
// [Invitation] stands in for the second.
type enrolment struct {
	usual
	*request.Request
}

func (e enrolment) devices(p *Person, role verify.Role) []Device {
	if key, err := verify.ParsePublicKey(e.Candidate); err == nil && role == verify.RoleEnroll && p.ID == e.Requester {
		return []Device{{Key: key[:], Fingerprint: key.Fingerprint()}}
	}
	return p.Devices
}

// vet makes an admin type the fingerprint, which shows that it reached them by
// some other way than the chat account that wants the key.
func (e enrolment) vet(user UserID, typed string) error {
	if _, typedBefore := e.Challenges[user]; user == e.Requester || typedBefore {
		return nil
	}
	fingerprint, err := verify.ParseFingerprint(typed)
	switch {
	case typed == "":
		return refuse(NeedsFingerprint, "Type the fingerprint that the person gave you face to face or on a call.")
	case err != nil:
		return invalid(policy.FingerprintParam, sentence(err))
	case string(fingerprint) != e.Params[policy.FingerprintParam]:
		return invalid(policy.FingerprintParam, "That is not this key's fingerprint. If you typed it correctly, somebody else made this request: deny it.")
	}
	return nil
}

// accepted clears no wrong codes for the new key's code: anybody can make a key.
func (e enrolment) accepted(p *Person, role verify.Role, now time.Time) {
	if role == verify.RoleEnroll {
		enrolmentLimit.take(&p.EnrolmentBucket, now) // prepareEnroll saw to it that there is room
	} else {
		e.usual.accepted(p, role, now)
	}
}

// inAnyGroup is who may enrol.
func inAnyGroup(tx *readTx, who *member) error {
	anybodyMayApprove := slices.ContainsFunc(tx.policy.LookUps(tx.policy.AllGroups()...), config.LookUp.PerRequest)
	if anybodyMayApprove || len(who.Among(tx.policy.AllGroups())) > 0 {
		return nil
	}
	return cmp.Or[error](who.doubt(tx.policy.AllGroups()), refuse(Forbidden, "You are in none of Countersign's groups, so a device would be of no use to you."))
}

func prepareEnroll(tx *writeTx, who *member, t *request.Terms) error {
	typed, proof := splitInvited(keyboard.Clean(t.Params[policy.KeyParam]))
	key, err := parseCandidate(typed)
	if err != nil {
		return err
	}
	if proof != "" {
		if err := tx.waiveVouching(t, key, proof); err != nil {
			return err
		}
	}
	// Whoever holds only the chat account could otherwise fill the channel.
	unspent := tx.person(who.ID).EnrolmentBucket // only an enrolment that gets a card counts
	if next, ok := enrolmentLimit.take(&unspent, tx.now); !ok {
		return refuse(TooSoon, "You have started too many enrolments. An admin can still enrol a device on the host.").until(next)
	}
	for _, r := range tx.open(who.ID) {
		if r.Origin != request.NewDevice || tx.stillOpen(r) != nil || (!r.Verified() && r.Candidate == key.String()) {
			continue
		}
		if r.Verified() {
			return refuse(Conflict, fmt.Sprintf("Your enrolment %[1]s is still open, and you can have only one. Send /countersign status %[1]s to see what it waits for. "+
				"To start again, choose Cancel there, and then send this key once more. If you did not make it, do not vouch for it: cancel it and tell an admin.", r.ID))
		}
		tx.void(r, "A newer enrolment replaced it.")
	}
	t.Origin, t.Candidate, t.Params = request.NewDevice, key.String(), about(who.ID, string(key.Fingerprint())).Params
	return nil
}

func planEnroll(tx *writeTx, t request.Terms) (effect, error) {
	key, err := parseCandidate(t.Candidate)
	if err != nil {
		return nil, err
	}
	if err := tx.stillInvited(t); err != nil {
		return nil, err
	}
	p, fingerprint := tx.subject(t), key.Fingerprint()
	owner, err := tx.db.KeyOwner(fingerprint)
	tx.fail(err)
	switch {
	case p.hasDevice(fingerprint):
		return nil, invalid(policy.KeyParam, "That key is enrolled already.")
	case owner != "":
		return nil, invalid(policy.KeyParam, "That key belongs to somebody else, or was revoked. Make a new one.")
	case len(p.Devices) >= maxDevices:
		return nil, refuse(Conflict, fmt.Sprintf("A person can have at most %d devices. Revoke one first.", maxDevices))
	}
	return func(by author, e audit.Entry) {
		if t.Invitation != "" {
			e.Params = map[string]string{"invited_by": string(p.Invitation.By)}
		}
		device := Device{Key: key[:], Fingerprint: fingerprint, Enrolled: tx.now}
		if r, err := tx.request(request.ID(e.Request)); err == nil { // the host has none
			device.SigningKey = r.Proof.SigningKey
		}
		p.Devices, e.Device = append(p.Devices, device), fingerprint
		tx.fail(tx.db.ClaimKey(fingerprint, p.ID))
		tx.changed(p, audit.Enrolled, by, e)
	}, nil
}
