package request

import "github.com/countersign-bot/countersign/config"

// An Answer is what a group's look-up has said.
type Answer struct {
	// People and Unknown are from its last run that worked.
	People  []config.UserID `json:"people,omitempty"`  // in order of id
	Unknown []string        `json:"unknown,omitempty"` // addresses that Slack does not know
	// Failure says why its last run did not work, and Failures how many in a row have not.
	Failure  string `json:"failure,omitempty"`
	Failures int    `json:"failures,omitempty"`
}

// Answers are kept by [LookUpKey], so that a command which has been changed has none.
type Answers map[Digest]Answer

// LookUpKey identifies what a look-up runs.
func LookUpKey(l config.LookUp) Digest { return DigestOf(l.Step) }

// Lack reports whether the look-up has yet to run.
func (a Answers) Lack(l config.LookUp) bool {
	_, ran := a[LookUpKey(l)]
	return !ran
}
