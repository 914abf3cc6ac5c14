package gate

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/verify"
)

// keys are the master key and what is derived from it.
type keys struct {
	master   secret.MasterKey
	auditKey string // public
	// The cipher protects what the gate stores but must not let the database choose or read.
	cipher secret.Value[cipher.AEAD]
}

func newKeys(master secret.MasterKey, auditKey string) (*keys, error) {
	root := master.Reveal()
	key, err := hkdf.Key(sha256.New, root[:], nil, "countersign-v1 storage key", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &keys{master, auditKey, secret.New(aead)}, err
}

// oneTime returns the key of the challenge with that nonce.
func (k *keys) oneTime(nonce verify.Nonce) verify.OneTimeKey {
	return verify.DeriveOneTimeKey(k.master.Reveal(), nonce)
}

// tag returns 128 bits, in hex, that nobody can compute from the parts without the master key.
func (k *keys) tag(purpose string, parts ...string) string {
	master := k.master.Reveal()
	tag, err := hkdf.Key(sha256.New, master[:], nil, "countersign-v1 "+purpose+" tag"+string(request.Marshal(parts)), 16)
	if err != nil {
		panic(err) // HKDF fails only for a length that is far greater
	}
	return hex.EncodeToString(tag)
}

// encrypt binds a value to the place where it is stored, so that it opens nowhere else.
func encrypt[T any](k *keys, place string, value T) []byte {
	return k.cipher.Reveal().Seal(nil, nil, request.Marshal(value), []byte(place))
}

// decrypt returns nil for anything that encrypt did not make with this key and place.
func decrypt[T any](k *keys, place string, encrypted []byte) (value *T) {
	data, err := k.cipher.Reveal().Open(nil, nil, encrypted, []byte(place))
	if err != nil || json.Unmarshal(data, &value) != nil {
		return nil
	}
	return value
}
