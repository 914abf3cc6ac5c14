package verify

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

const (
	publicKeyPrefix = "csk1."
	keySize         = 32
)

var b64 = base64.RawURLEncoding.Strict()

// A PublicKey is the public half of an X25519 pair.
type PublicKey [keySize]byte

// ParsePublicKey reads a device's key in the form that String writes.
func ParsePublicKey(text string) (PublicKey, error) {
	encoded, ok := strings.CutPrefix(keyboard.Clean(text), publicKeyPrefix)
	if !ok {
		return PublicKey{}, fmt.Errorf("a public key starts with %q", publicKeyPrefix)
	}
	return decodePublicKey(encoded)
}

// anyScalar takes a low-order point to zero, which ECDH refuses.
var anyScalar = privateKey([keySize]byte{1})

func decodePublicKey(encoded string) (PublicKey, error) {
	raw, err := b64.DecodeString(encoded)
	if err != nil || len(raw) != keySize || len(encoded) != b64.EncodedLen(keySize) {
		return PublicKey{}, errors.New("the public key is cut off or damaged; copy all of it again")
	}
	key := PublicKey(raw)
	if !key.canonical() {
		return PublicKey{}, errors.New("the public key is not in canonical form; copy it again")
	}
	if _, err := agree(anyScalar, key); err != nil {
		return PublicKey{}, errors.New("the public key is a low-order point, for which anyone could answer")
	}
	return key, nil
}

// canonical reports whether k is below 2^255-19. X25519 accepts larger values
// as aliases, which would give one key two fingerprints.
func (k PublicKey) canonical() bool {
	slices.Reverse(k[:])
	prime := new(big.Int).Lsh(big.NewInt(1), 255)
	return new(big.Int).SetBytes(k[:]).Cmp(prime.Sub(prime, big.NewInt(19))) < 0
}

// String returns "csk1." and the key in URL-safe base64.
func (k PublicKey) String() string { return publicKeyPrefix + b64.EncodeToString(k[:]) }

// A Fingerprint names a public key to people: five groups of four hex digits.
type Fingerprint string

const fingerprintSize = 10

// Fingerprint returns the first ten bytes of the key's SHA-256.
func (k PublicKey) Fingerprint() Fingerprint {
	sum := sha256.Sum256(k[:])
	return fingerprintOf(sum[:fingerprintSize])
}

func fingerprintOf(b []byte) Fingerprint {
	return Fingerprint(fmt.Sprintf("%x-%x-%x-%x-%x", b[0:2], b[2:4], b[4:6], b[6:8], b[8:10]))
}

// ParseFingerprint reads a fingerprint in either letter case, however grouped.
func ParseFingerprint(typed string) (Fingerprint, error) {
	raw, err := hex.DecodeString(strings.Join(strings.FieldsFunc(keyboard.Clean(typed), separator), ""))
	if err != nil || len(raw) != fingerprintSize {
		return "", errors.New("a fingerprint is five groups of four hex digits")
	}
	return fingerprintOf(raw), nil
}

// A DeviceKey is the private key that stays on a person's device.
type DeviceKey struct{ hidden[*ecdh.PrivateKey] }

// NewDeviceKey returns the key for 32 secret, uniformly random bytes.
func NewDeviceKey(seed [32]byte) DeviceKey { return DeviceKey{secret.New(privateKey(seed))} }

// Public returns the half that the server stores.
func (k DeviceKey) Public() PublicKey { return publicOf(k.Reveal()) }

// A OneTimeKey is the server's private key for one challenge.
type OneTimeKey struct {
	hidden[*ecdh.PrivateKey]
	prepared hidden[map[PublicKey]macKey]
}

// A Nonce is the 128 random bits of one challenge or invitation.
type Nonce [16]byte

// DeriveOneTimeKey returns the key of the challenge with this nonce. Deriving
// it on demand means that a database holds nothing that yields a code.
func DeriveOneTimeKey(master [32]byte, nonce Nonce) OneTimeKey {
	return OneTimeKey{hidden: secret.New(privateKey(derive(master[:], nonce[:], "countersign-v1 one-time key")))}
}

func derive(from, salt []byte, info string) [keySize]byte {
	key, err := hkdf.Key(sha256.New, from, salt, info, keySize)
	if err != nil {
		panic(err) // only for lengths that HKDF cannot produce
	}
	return [keySize]byte(key)
}

func privateKey(seed [keySize]byte) *ecdh.PrivateKey {
	key, err := ecdh.X25519().NewPrivateKey(seed[:])
	if err != nil {
		panic(err) // X25519 takes any 32 bytes
	}
	return key
}

func publicOf(key *ecdh.PrivateKey) PublicKey { return PublicKey(key.PublicKey().Bytes()) }

func agree(private *ecdh.PrivateKey, public PublicKey) ([]byte, error) {
	peer, err := ecdh.X25519().NewPublicKey(public[:])
	if err != nil {
		return nil, err
	}
	return private.ECDH(peer)
}
