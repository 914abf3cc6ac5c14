package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/secret"
)

const (
	keyName = "countersign"
	origin  = "countersign-audit-v1" // a checkpoint's first line
)

// A Signer extends a log and signs its checkpoints.
type Signer struct {
	private secret.Value[note.Signer]
	public  string
	witness witness
}

// NewSigner derives the log's Ed25519 key from the master key.
func NewSigner(master secret.MasterKey) (*Signer, error) {
	key := master.Reveal()
	seed, err := hkdf.Key(sha256.New, key[:], nil, "countersign-v1 audit key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private, public, err := note.GenerateKey(bytes.NewReader(seed), keyName)
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, err
	}
	return &Signer{private: secret.New(signer), public: public}, nil
}

// PublicKey returns the verifier key, in the text form of sumdb/note.
func (s *Signer) PublicKey() string { return s.public }

func (s *Signer) sign(tree tlog.Tree) (Checkpoint, error) {
	signed, err := note.Sign(&note.Note{Text: noteText(tree)}, s.private.Reveal())
	return Checkpoint{tree.N, signed}, err
}
