package slackerr

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// MaxAnswer is the most bytes that are read of an answer. It leaves room for long lists of people and groups.
const MaxAnswer = 8 << 20

// ReadBody reads an answer whole, and gives up on one that is longer than [MaxAnswer].
func ReadBody(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, MaxAnswer+1))
	if len(body) > MaxAnswer {
		return nil, fmt.Errorf("the answer is longer than %d MiB", MaxAnswer>>20)
	}
	return body, err
}

// An Answer is what every method's answer has. Slack sends a refusal with status 200.
type Answer struct {
	OK       bool   `json:"ok"`
	Code     string `json:"error"`
	Needed   string `json:"needed"` // the scope, with missing_scope
	Metadata struct {
		Messages []string `json:"messages"`
	} `json:"response_metadata"`
}

var quoted = regexp.MustCompile(`(?s)["'“].*["'”]`)

// Details returns Slack's explanations, fit for a log: whatever they quote may be people's text.
func (a Answer) Details() (details []string) {
	const most = 5
	for _, message := range a.Metadata.Messages[:min(most, len(a.Metadata.Messages))] {
		details = append(details, quoted.ReplaceAllString(message, `"…"`))
	}
	return details
}

// SocketModeOff reads an answer of apps.connections.open, which succeeds all
// the same. This warning is the only sign that Slack gives.
func (a Answer) SocketModeOff() bool {
	return slices.ContainsFunc(a.Metadata.Messages, func(m string) bool { return strings.Contains(m, "Socket Mode is not turned on") })
}

// Scopes returns the token's scopes, as the header of an answer lists them.
func Scopes(h http.Header) []string {
	return strings.Fields(strings.ReplaceAll(h.Get("X-OAuth-Scopes"), ",", " "))
}
