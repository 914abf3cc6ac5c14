package gate

import (
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/verify"
)

// Weak reports whether anybody can compute the device's key. Only an earlier release enrols such a key.
func (d Device) Weak() bool { return verify.PublicKey(d.Key).Weak() }

// parseCandidate reads a key that is to be enrolled.
func parseCandidate(text string) (verify.PublicKey, error) {
	key, err := verify.ParsePublicKey(text)
	if err != nil {
		return key, invalid(policy.KeyParam, sentence(err))
	}
	if key.Weak() {
		return key, invalid(policy.KeyParam, "Anybody can compute that key, because its passkey's provider gave the page no secret. "+
			"Remove it from the browser, and make a new one with another provider or without a passkey.")
	}
	return key, nil
}

// revokeWeakDevices also withdraws what those devices approved, and tells their owners and the admins.
func (tx *writeTx) revokeWeakDevices() {
	const why = "Anybody can compute this key, because its passkey's provider gave the page no secret. " +
		"Its owner needs a new invitation and another provider. An admin should check in the audit log what it confirmed, approved or vouched for."
	people, err := tx.db.People()
	tx.fail(err)
	for _, p := range people {
		for _, d := range slices.Clone(p.Devices) {
			if !d.Weak() {
				continue
			}
			revoke, err := planRevoke(tx, about(p.ID, string(d.Fingerprint)))
			if tx.fail(err); err == nil {
				revoke(server, audit.Entry{Note: why})
			}
		}
	}
}
