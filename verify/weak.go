package verify

import "sync"

// Weak reports whether k is one of the keys whose private half anybody can
// compute. No code, long answer or invitation counts for such a key.
func (k PublicKey) Weak() bool { return weakKeys().devices[k] }

// Weak reports whether k is the signing key of a [PublicKey.Weak] device.
func (k SigningKey) Weak() bool { return weakKeys().signers[k] }

type keySet struct {
	devices map[PublicKey]bool
	signers map[SigningKey]bool
}

// weakKeys are what a responder page derives if it does not check a passkey's PRF
// output, as released pages do not. JavaScript turns a string or an object into
// no bytes, and a number or a list of words into that many zeros.
var weakKeys = sync.OnceValue(func() keySet {
	const mostZeros = 64
	set := keySet{map[PublicKey]bool{}, map[SigningKey]bool{}}
	add := func(output []byte) {
		key := NewDeviceKey(derive(output, nil, "countersign-v1 device key"))
		set.devices[key.Public()], set.signers[key.SigningKey()] = true, true
	}
	for n := range mostZeros + 1 {
		add(make([]byte, n))
	}
	for b := range 256 {
		add([]byte{byte(b)})
	}
	return set
})
