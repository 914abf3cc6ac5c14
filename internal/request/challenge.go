package request

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
)

// A Challenge belongs to one person's part in one request.
type Challenge struct {
	ID    string `json:"id"`
	Nonce []byte `json:"nonce"` // never leaves the database
	// Encrypted is the challenge's text, which lets whoever has it stop the request.
	Encrypted []byte    `json:"encrypted,omitempty"`
	Text      string    `json:"text,omitempty"` // in its place, if an earlier release issued the challenge
	Expires   time.Time `json:"expires"`
	Epoch     int       `json:"epoch,omitempty"` // the person's, when it was issued
	Wrong     []string  `json:"wrong,omitempty"` // keyed hashes of the answers that have cost a try

	InDialog bool `json:"in_dialog,omitempty"` // Slack has shown it
	Linked   bool `json:"linked,omitempty"`    // an earlier release's approval link has shown it; no rule reads this
	Misses   int  `json:"misses,omitempty"`    // wrong answers that were posted
}

// Issued is what a request remembers of a challenge, also after it is over.
type Issued struct {
	Digest   Digest `json:"digest"` // of its text, which its one-time key makes impossible to guess
	Answered bool   `json:"answered,omitempty"`
}

// challengesRemembered is how many of each person's challenges a request recognises.
const challengesRemembered = 4

// Remember notes the text of a person's new challenge, and forgets their oldest if need be.
func (r *Request) Remember(user config.UserID, text string) {
	if r.Issued == nil {
		r.Issued = map[config.UserID][]Issued{}
	}
	earlier := r.Issued[user]
	r.Issued[user] = append(earlier[max(0, len(earlier)-challengesRemembered+1):], Issued{Digest: DigestOf(text)})
}

// Spend uses up a person's present challenge, whose answer was accepted.
func (r *Request) Spend(user config.UserID) {
	delete(r.Challenges, user)
	if issued := r.Issued[user]; len(issued) > 0 {
		issued[len(issued)-1].Answered = true
	}
}

// A Fate says what has become of a challenge.
type Fate string

// The fates. The API shows them.
const (
	ChallengeOpen     Fate = "open" // an answer to it would count now
	ChallengeAnswered Fate = "answered"
	ChallengeReplaced Fate = "replaced"
	ChallengeExpired  Fate = "expired"
	ChallengeClosed   Fate = "closed" // for any other cause, such as that the request has moved on
)

// FateOf returns "" for a text that is not among the person's last challenges. It returns
// [ChallengeOpen] for the one that the request still holds, which the gate may yet refuse.
func (r *Request) FateOf(user config.UserID, text string, expired bool) Fate {
	issued, digest := r.Issued[user], DigestOf(text)
	_, held := r.Challenges[user]
	switch i := slices.IndexFunc(issued, func(c Issued) bool { return c.Digest == digest }); {
	case i < 0:
		return ""
	case issued[i].Answered:
		return ChallengeAnswered
	case i < len(issued)-1:
		return ChallengeReplaced
	case expired:
		return ChallengeExpired
	case !held:
		return ChallengeClosed
	}
	return ChallengeOpen
}
