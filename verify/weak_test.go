package verify

import (
	"testing"
	"time"
)

func TestAWeakKeyProvesNothing(t *testing.T) {
	oneTime, password := DeriveOneTimeKey([32]byte{1}, Nonce{2}), PasswordAt(time.Now())
	challenge := must(oneTime.Issue(Payload{Role: RoleApprove, Params: map[string]string{}, Expires: 1}))
	invitation := DeriveInvitation([32]byte{1}, Nonce{3}, "site", "U0APPROVE")
	for output, weak := range map[string]bool{
		"": true, "\x00": true, "\xff": true, string(make([]byte, 32)): true, string(make([]byte, 64)): true,
		"thirty-two bytes, as is expected": false,
	} {
		key := NewDeviceKey(derive([]byte(output), nil, "countersign-v1 device key"))
		devices, passwords := []PublicKey{key.Public()}, []Password{password}
		_, code := oneTime.Prepare(devices).Check(challenge, must(key.Answer(challenge, password)), devices, passwords)
		_, _, long := oneTime.CheckLong(challenge, must(key.Sign(challenge, password)), devices, passwords)
		invited := invitation.Check(key.Public(), invitation.proof(key.Public()))
		if code == weak || long == weak || invited == weak || key.SigningKey().Weak() != weak {
			t.Errorf("output %q: code %t, long answer %t, invitation %t, weak signing key %t", output, code, long, invited, key.SigningKey().Weak())
		}
	}
}
