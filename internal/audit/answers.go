package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

// Answers counts the right answers in what was checked against a signers file.
type Answers struct {
	Signed   int64    `json:"signed"`
	Unsigned int64    `json:"unsigned"`        // codes, for which only the server vouches
	Sites    []string `json:"sites,omitempty"` // that the payloads name
}

// An answerChecker compares people's signatures with what the log says that
// they answered. A nil one checks nothing.
type answerChecker struct {
	Answers
	keys signers.File
	open map[string]*asked // by request
}

// An asked is an open request as the log describes it: the entry that made it, and what people were shown.
type asked struct {
	Entry
	preview string // unless it is among the texts
	texts   map[string]verify.TextDigest
}

func newAnswerChecker(keys signers.File) *answerChecker {
	if keys == nil {
		return nil
	}
	return &answerChecker{keys: keys, open: map[string]*asked{}}
}

// check takes the next entry. Its error follows the words "entry N".
func (c *answerChecker) check(e Entry) error {
	if c == nil {
		return nil
	}
	switch r := c.open[e.Request]; {
	case e.Signed != signers.Signed{}:
		c.Signed++
		return c.checkSignature(e, r)
	case e.Event == Verified || e.Event == Approved:
		c.Unsigned++
	case e.Event == Requested && r != nil:
		return errors.New("makes a request that is already open")
	case e.Event == Requested:
		c.open[e.Request] = &asked{Entry: e, texts: map[string]verify.TextDigest{}}
		return c.open[e.Request].addTexts(e)
	case e.Event == Previewed && r != nil:
		r.preview = e.Detail
		return r.addTexts(e)
	case e.Event == Started || e.Event == Denied || e.Event == Cancelled || e.Event == Expired:
		delete(c.open, e.Request)
	}
	return nil
}

// addTexts notes the digests that later signatures must cover.
func (r *asked) addTexts(e Entry) error {
	for name, t := range e.Texts {
		private := name == verify.PreviewText && t == Text{Digest: t.Digest}
		if !private && (verify.Text{Salt: t.Salt, Text: t.Text}).Digest() != t.Digest {
			return fmt.Errorf("has a text, %+q, that does not match its digest", name)
		}
		r.texts[name] = t.Digest
	}
	return nil
}

func (c *answerChecker) checkSignature(e Entry, r *asked) error {
	p, err := c.keys.Check(e.Signed, e.Time)
	switch {
	case err != nil:
		return fmt.Errorf("has a signature that does not hold: %w", err)
	case r == nil || (e.Event != Verified && e.Event != Approved):
		return errors.New("has a signature, and is no answer to an open request")
	case p.User != string(e.Actor) || p.Role != e.Role || (p.Role == verify.RoleApprove) != (e.Event == Approved) ||
		p.Request != e.Request || p.Operation != string(e.Operation) || p.Expired(e.Time):
		return errors.New("does not say what was signed")
	case p.Operation != string(r.Operation) || p.Requester != string(r.Actor) || !maps.Equal(p.Params, r.Params) ||
		p.Reason != r.Reason || p.Command != r.Command || p.Preview != r.preview || !maps.Equal(p.Texts, r.texts):
		return fmt.Errorf("has a signature for another request than entry %d describes", r.Index)
	}
	if !slices.Contains(c.Sites, p.Site) {
		c.Sites = append(c.Sites, p.Site)
	}
	return nil
}

func (c *answerChecker) counts() *Answers {
	if c == nil {
		return nil
	}
	return &c.Answers
}
