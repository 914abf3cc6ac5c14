package verify

import (
	"crypto/hmac"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/internal/secret"
)

const (
	invitationPrefix      = "csi1."
	invitationProofPrefix = "csp1."
)

// An Invitation lets one person vouch for a key of their own at one site. Only
// Reveal shows its text, which must never reach Slack.
type Invitation struct {
	hidden[string]
	Site, User string

	key hidden[[]byte]
}

// DeriveInvitation returns the invitation with this nonce. Deriving it on
// demand means that a database holds nothing from which to make one.
func DeriveInvitation(master [32]byte, nonce Nonce, site, user string) Invitation {
	key := derive(master[:], nonce[:], "countersign-v1 invitation secret")
	text := pack(invitationPrefix, struct {
		Site   string `json:"site"`
		User   string `json:"user"`
		Secret string `json:"secret"`
	}{site, user, b64.EncodeToString(key[:])})
	return Invitation{secret.New(text), site, user, secret.New(key[:])}
}

// ParseInvitation reads an invitation, alone or at the end of its link. Its
// errors repeat nothing of the text.
func ParseInvitation(text string) (Invitation, error) {
	text = unwrapped(text)
	if _, fragment, isLink := strings.Cut(text, "#invite="); isLink {
		text = fragment
	}
	encoded, ok := strings.CutPrefix(text, invitationPrefix)
	if !ok {
		return Invitation{}, errors.New(`an invitation is a link that holds "#invite=` + invitationPrefix + `"`)
	}
	var site, user, encodedKey string
	whole := unpack(encoded, map[string]*string{"site": &site, "user": &user, "secret": &encodedKey})
	key, ok := decodeBytes(encodedKey)
	if !whole || !ok || len(key) != keySize {
		return Invitation{}, errors.New("the invitation is cut off or damaged; copy all of it again")
	}
	return Invitation{secret.New(text), site, user, secret.New(key)}, nil
}

// Line returns what the person sends in Slack to enrol a key: the command, the
// key, and the proof that [Invitation.Check] takes.
func (i Invitation) Line(device PublicKey) string {
	return "/countersign enroll " + device.String() + " " + i.proof(device)
}

// Check reports, in constant time, whether a holder of the invitation made
// proof for this key. Whether the sender holds the key is for a challenge to show.
func (i Invitation) Check(device PublicKey, proof string) bool {
	issued := len(i.key.Reveal()) == keySize // anybody could prove the zero Invitation
	return issued && !device.Weak() && hmac.Equal([]byte(proof), []byte(i.proof(device)))
}

func (i Invitation) proof(device PublicKey) string {
	tag := mac(i.key.Reveal(), "countersign-v1 invitation", []byte(i.Site+"\x00"+i.User+"\x00"), device[:])
	return invitationProofPrefix + b64.EncodeToString(tag)
}
