package request

import (
	"maps"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

// A Preview is what an operation's read-only command said would be affected.
type Preview struct {
	Text    string `json:"text,omitempty"`    // its beginning, as much as fits in a challenge; empty if it is private
	Omitted int    `json:"omitted,omitempty"` // how many bytes Text leaves out
	// Digest is of all the output, to tell whether it has changed. A private preview's is keyed.
	Digest Digest `json:"digest,omitempty"`

	Show config.Show `json:"show,omitempty"`
	// Unless it is cut, answers cover this in place of Text.
	TextDigest verify.TextDigest `json:"text_digest,omitempty"`
	Whole      *verify.Text      `json:"whole,omitempty"`     // nil if it is private
	Encrypted  []byte            `json:"encrypted,omitempty"` // if it is private, and the request is not over
}

// AwaitsPreview reports whether approvers cannot yet see what will be affected.
func (r *Request) AwaitsPreview() bool { return r.Preview != nil && r.Preview.Digest == "" }

// TextDigests returns those that the request's challenges cover at present.
func (r *Request) TextDigests() map[string]verify.TextDigest {
	digests := r.Texts.Digests()
	if r.Preview != nil && r.Preview.TextDigest != "" {
		digests[verify.PreviewText] = r.Preview.TextDigest
	}
	return digests
}

// SameTexts reports whether two requests have the same texts, whatever their salts.
func SameTexts(a, b verify.Texts) bool {
	return maps.EqualFunc(a, b, func(a, b verify.Text) bool { return a.Text == b.Text })
}

// Same reports whether two requests ask for the same.
func (t Terms) Same(other Terms) bool {
	sameTexts := SameTexts(t.Texts, other.Texts)
	t.Texts, other.Texts = nil, nil
	return sameTexts && DigestOf(t) == DigestOf(other)
}

// A Secret is a run's output that only its requester may see, and only once.
type Secret struct {
	Encrypted []byte    `json:"encrypted,omitempty"` // until it is shown, or its time is up
	Until     time.Time `json:"until"`
	Shown     time.Time `json:"shown,omitzero"`
	// InDoubt means that it was deleted because the database went back in time, and may have forgotten a showing.
	InDoubt bool `json:"in_doubt,omitempty"`
}

// Kept reports whether there is a secret that has not been deleted.
func (s *Secret) Kept() bool { return s != nil && s.Encrypted != nil }
