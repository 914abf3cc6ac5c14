package gatetest

import (
	"crypto/hkdf"
	"crypto/sha256"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/verify"
)

// WeakDevice returns the key that a released page derives from empty PRF output,
// and the record that a released server keeps of it.
func WeakDevice() (verify.DeviceKey, gate.Device) {
	seed, err := hkdf.Key(sha256.New, nil, nil, "countersign-v1 device key", 32)
	if err != nil {
		panic(err) // only for a far greater length
	}
	key := verify.NewDeviceKey([32]byte(seed))
	public := key.Public()
	return key, gate.Device{Key: public[:], Fingerprint: public.Fingerprint()}
}
