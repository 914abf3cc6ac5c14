package verify

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

const (
	answerPrefix       = "csa1."
	signatureNamespace = "countersign"
)

// ErrNotALongAnswer is returned for text that does not start as a long answer
// does, and so may be a code.
var ErrNotALongAnswer = errors.New(`a long answer starts with "` + answerPrefix + `"`)

var errDamagedAnswer = errors.New("the long answer is cut off or damaged; copy all of it again")

// A LongAnswer answers a challenge with a proof that cannot be guessed, and a
// signature of the payload. Only Reveal shows its text.
type LongAnswer struct {
	hidden[string]

	// Whose challenge it claims to answer. Until it is checked, anybody may have written these.
	Request, User string

	oneTime   PublicKey
	proof     hidden[[]byte]
	signature *sshsig.Signature
	signer    SigningKey
}

// A SigningKey is the public half of the Ed25519 pair that a device signs with.
type SigningKey [ed25519.PublicKeySize]byte

// String returns the key as OpenSSH writes it: "ssh-ed25519 AAAA…".
func (k SigningKey) String() string {
	key, err := ssh.NewPublicKey(ed25519.PublicKey(k[:]))
	if err != nil {
		panic(err) // only for another size
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// A Signature is a device's signature of a payload, which anybody can check.
type Signature struct {
	Key     SigningKey
	Payload []byte
	SSHSIG  []byte // not armoured
}

// SigningKey returns the key that a signers file lists for this device.
func (k DeviceKey) SigningKey() SigningKey { return SigningKey(k.signingPair()[ed25519.SeedSize:]) }

func (k DeviceKey) signingPair() ed25519.PrivateKey {
	seed := derive(k.Reveal().Bytes(), nil, "countersign-v1 signing key")
	return ed25519.NewKeyFromSeed(seed[:])
}

// Sign computes this device's long answer. The caller must first show the
// challenge's payload to the person, and refuse one that has expired or is not
// [Payload.Signable].
func (k DeviceKey) Sign(c Challenge, password Password) (LongAnswer, error) {
	p, oneTime, err := c.answerable()
	if err != nil {
		return LongAnswer{}, err
	}
	key, err := k.macKey(oneTime)
	if err != nil {
		return LongAnswer{}, err
	}
	signer, err := ssh.NewSignerFromKey(k.signingPair())
	if err != nil {
		return LongAnswer{}, err
	}
	signature, err := sshsig.Sign(bytes.NewReader(c.raw), signer, sshsig.HashSHA512, signatureNamespace)
	if err != nil {
		return LongAnswer{}, err
	}
	a := LongAnswer{Request: p.Request, User: p.User, oneTime: oneTime, signature: signature, signer: k.SigningKey()}
	a.proof = secret.New(key.proof(password, a.signer, c))
	a.hidden = secret.New(a.encode())
	return a, nil
}

func (k macKey) proof(password Password, signer SigningKey, c Challenge) []byte {
	return mac(k, "countersign-v1 answer", []byte(password.Reveal()), signer[:], c.raw)
}

func (a LongAnswer) encode() string {
	return pack(answerPrefix, struct {
		Request   string `json:"request"`
		User      string `json:"user"`
		Key       string `json:"key"`
		Proof     string `json:"proof"`
		Signature string `json:"signature"`
	}{a.Request, a.User, b64.EncodeToString(a.oneTime[:]), b64.EncodeToString(a.proof.Reveal()), b64.EncodeToString(a.signature.Marshal())})
}

// ParseLongAnswer reads a long answer, also when a terminal has wrapped it. Its
// errors repeat nothing of the text.
func ParseLongAnswer(text string) (LongAnswer, error) {
	text = unwrapped(keyboard.Clean(text))
	encoded, ok := strings.CutPrefix(text, answerPrefix)
	if !ok {
		return LongAnswer{}, ErrNotALongAnswer
	}
	a := LongAnswer{hidden: secret.New(text)}
	var key, proof, signature string
	if !unpack(encoded, map[string]*string{"request": &a.Request, "user": &a.User, "key": &key, "proof": &proof, "signature": &signature}) {
		return LongAnswer{}, errDamagedAnswer
	}
	tag, ok := decodeBytes(proof)
	oneTime, err := decodePublicKey(key)
	if !ok || len(tag) != sha256.Size || err != nil {
		return LongAnswer{}, errDamagedAnswer
	}
	a.oneTime, a.proof = oneTime, secret.New(tag)
	if a.signature, a.signer, ok = decodeSignature(signature); !ok {
		return LongAnswer{}, errDamagedAnswer
	}
	return a, nil
}

// decodeSignature takes only the form that Sign writes, so that no unsigned
// byte can ride along into the audit log.
func decodeSignature(encoded string) (s *sshsig.Signature, signer SigningKey, ok bool) {
	raw, ok := decodeBytes(encoded)
	s, err := sshsig.ParseSignature(raw)
	if !ok || err != nil || !bytes.Equal(s.Marshal(), raw) ||
		s.Namespace != signatureNamespace || s.HashAlgorithm != sshsig.HashSHA512 || s.PublicKey.Type() != ssh.KeyAlgoED25519 ||
		s.Signature.Format != ssh.KeyAlgoED25519 || len(s.Signature.Blob) != ed25519.SignatureSize || len(s.Signature.Rest) > 0 {
		return nil, signer, false
	}
	wire := s.PublicKey.Marshal() // the type's name, then the key
	return s, SigningKey(wire[len(wire)-len(signer):]), true
}

// For reports whether a names c by its request, user and one-time key. That
// finds the challenge, and proves nothing.
func (a LongAnswer) For(c Challenge) bool {
	p, oneTime, err := decodePayload(c.raw)
	return err == nil && p.Request == a.Request && p.User == a.User && oneTime == a.oneTime
}

// CheckLong is [OneTimeKey.Check] for a long answer. It also checks the
// signature, and that the matching device vouches for the key that made it.
func (k OneTimeKey) CheckLong(c Challenge, a LongAnswer, devices []PublicKey, passwords []Password) (Match, Signature, bool) {
	if !a.For(c) {
		return Match{}, Signature{}, false
	}
	match, proved := k.match(a.proof.Reveal(), devices, passwords, func(key macKey, password Password) []byte {
		return key.proof(password, a.signer, c)
	})
	if !proved || sshsig.Verify(bytes.NewReader(c.raw), a.signature, a.signature.PublicKey, sshsig.HashSHA512, signatureNamespace) != nil {
		return Match{}, Signature{}, false
	}
	return match, Signature{a.signer, bytes.Clone(c.raw), a.signature.Marshal()}, true
}
