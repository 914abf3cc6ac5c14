package verify

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// PreviewText is the name of a preview among a challenge's texts. No parameter can have it.
const PreviewText = "countersign.preview"

// A Text is too long for a challenge, which holds its digest instead.
type Text struct {
	Salt Salt   `json:"salt"`
	Text string `json:"text"`
}

// A Salt keeps anybody who has only a text's digest from trying guesses against it.
// Its size is fixed, or the beginning of a text could be passed off as salt, and go unseen.
type Salt [16]byte

var errSalt = errors.New("a text's salt is not 16 bytes in base64")

// MarshalText writes URL-safe base64.
func (s Salt) MarshalText() ([]byte, error) { return b64.AppendEncode(nil, s[:]), nil }

// UnmarshalText refuses any other size.
func (s *Salt) UnmarshalText(encoded []byte) error {
	raw, ok := decodeBytes(string(encoded))
	if !ok || len(raw) != len(s) {
		return errSalt
	}
	*s = Salt(raw)
	return nil
}

// NewText gives a text a random salt.
func NewText(text string) Text {
	t := Text{Text: text}
	rand.Read(t.Salt[:])
	return t
}

// A TextDigest is the SHA-256 of a salt and a text, in URL-safe base64.
type TextDigest string

// Digest returns what stands for the text in a payload.
func (t Text) Digest() TextDigest {
	sum := sha256.Sum256(append(t.Salt[:], t.Text...))
	return TextDigest(b64.EncodeToString(sum[:]))
}

// Texts are kept by their parameters' names, or by [PreviewText].
type Texts map[string]Text

// Digests returns them as a payload has them.
func (texts Texts) Digests() map[string]TextDigest {
	digests := map[string]TextDigest{}
	for name, t := range texts {
		digests[name] = t.Digest()
	}
	return digests
}

// CheckTexts refuses anything but exactly the texts that the payload covers.
func (p Payload) CheckTexts(texts Texts) error {
	for _, name := range slices.Sorted(maps.Keys(p.Texts)) {
		switch t, ok := texts[name]; {
		case !ok:
			return fmt.Errorf("the text %+q is missing", name)
		case t.Salt == Salt{}: // it was left out
			return errSalt
		case t.Digest() != p.Texts[name]:
			return fmt.Errorf("the text %+q is not the one that the challenge covers", name)
		}
	}
	if len(texts) != len(p.Texts) {
		return errors.New("there is a text that the challenge does not cover")
	}
	return nil
}

// WithTexts returns the challenge with its texts, if they are the ones that it covers.
// A device answers such a challenge in no other form. The caller must show each text whole.
func (c Challenge) WithTexts(texts Texts) (Challenge, error) {
	p, err := c.Payload()
	if err == nil {
		err = p.CheckTexts(texts)
	}
	c.hasTexts = err == nil
	return c, err
}

// answerable decodes a challenge for a device that is about to answer it.
func (c Challenge) answerable() (Payload, PublicKey, error) {
	p, oneTime, err := decodePayload(c.raw)
	if err == nil && !c.hasTexts {
		err = p.CheckTexts(nil)
	}
	return p, oneTime, err
}
