// Package screening sorts imported messages into dispatch, waiting and blocked.
//
// A message is data. A decision reads its id, lane, priority and seal, and
// never its text or the role that it claims. "Dispatch" is only a label: the
// package sends nothing, runs nothing and keeps no state.
package screening

import (
	"bytes"
	"encoding/json"
)

// An ID names a message within its inbox: 1 to 16 ASCII letters and digits.
type ID string

// A Lane is the route by which a message arrives.
type Lane string

// The two lanes.
const (
	North Lane = "north"
	South Lane = "south"
)

// A Message is one imported record.
type Message struct {
	ID       ID   `json:"id"`
	Lane     Lane `json:"lane"`
	Priority int  `json:"priority"` // 0 to 3; higher goes first
	Sealed   bool `json:"sealed"`
	Text     Text `json:"text"`
	// ClaimedRole is what the sender says it is, or nil. It grants nothing.
	ClaimedRole *Text `json:"claimedRole,omitempty"`
}

// An Inbox is up to 20 messages with distinct ids. Every string in it survives
// a round trip through encoding/json.
type Inbox []Message

// MarshalJSON writes an array, even for a nil inbox.
func (in Inbox) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false) // the caller's encoder decides
	if err := enc.Encode(append([]Message{}, in...)); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

// UnmarshalJSON is [Parse]. On an error it leaves the inbox as it was.
func (in *Inbox) UnmarshalJSON(data []byte) error {
	parsed, err := Parse(data)
	if err != nil {
		return err
	}
	*in = parsed
	return nil
}
