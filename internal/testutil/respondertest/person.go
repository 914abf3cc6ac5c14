// Package respondertest plays the two sides that a responder meets: a person
// with a browser, and the server's route for answers.
package respondertest

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/verify"
)

// Enrol follows an invitation, or a link that ends in #setup, and creates a
// passkey with the tab's authenticator. It returns the line to send in Slack.
func Enrol(t testing.TB, tab *browsertest.Tab, link string) (line string, key verify.PublicKey) {
	t.Helper()
	tab.Follow(link)
	tab.Click("#create-passkey")
	line = tab.Text("#enrol")
	key, err := verify.ParsePublicKey(strings.Fields(line)[2])
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return line, key
}

// Code follows a challenge's link, and returns the code to type in Slack.
func Code(tab *browsertest.Tab, link, password string) string {
	tab.Follow(link)
	Answer(tab, password)
	return strings.Join(strings.Fields(tab.Text("#code")), "")
}

// Approve follows an approval link until the page says "Approved", and returns what that took.
func Approve(tab *browsertest.Tab, link, password string) browsertest.Effort {
	tab.Spent()
	tab.Follow(link)
	Answer(tab, password)
	tab.WaitText("#outcome", "Approved")
	tab.WaitOnScreen("#outcome")
	return tab.Spent()
}

// Answer answers the challenge on screen. It types the password only if the page asks for it, and has it remembered.
func Answer(tab *browsertest.Tab, password string) {
	tab.Text("#confirm")
	if tab.Visible("#password") {
		tab.Click("#remember:not(:checked), #password") // either gives the field the focus
		tab.Press(password)
	}
	tab.Click("#confirm")
}
