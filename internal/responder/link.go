package responder

import (
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/verify"
)

// The server's routes for devices.
const (
	AnswersPath = "/api/v1/answers"
	StatusPath  = "/api/v1/challenges/status"
	DenyPath    = "/api/v1/challenges/deny"
)

// maxLink is the longest address that a Slack button takes.
const maxLink = 3000

// ChallengeLink returns the link that opens a challenge ("cs1.…") on the page at
// responderURL. The page warns before it answers with a key other than keys: the
// person's enrolled ones or, in the role enroll, the new one.
//
// Released pages take the whole fragment for the challenge, so keys go in the
// query. They are only a hint, and are left out where a button has no room.
func ChallengeLink(responderURL, challenge string, keys ...verify.Fingerprint) string {
	var hint strings.Builder
	separator := "?keys="
	if strings.Contains(responderURL, "?") {
		separator = "&keys="
	}
	for _, key := range keys {
		hint.WriteString(separator + string(key))
		separator = ","
	}
	if link := responderURL + hint.String() + "#" + challenge; len(link) <= maxLink {
		return link
	}
	return responderURL + "#" + challenge
}

// InvitationLink returns the link that opens an invitation on the page at responderURL.
func InvitationLink(responderURL string, invitation verify.Invitation) secret.Value[string] {
	return secret.New(responderURL + "#invite=" + invitation.Reveal())
}

// AnswersURL returns where a device posts to the server at this address. An
// error continues a sentence that starts with the name of the setting.
func AnswersURL(server string) (*url.URL, error) {
	u, err := secret.ServerURL(server)
	if err != nil {
		return nil, err
	}
	return u.JoinPath(AnswersPath), nil
}
