package request

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/countersign-bot/countersign/config"
)

// TokenPrefix and a token's name stand in for a person's id in stored records.
const TokenPrefix = "token:"

// Decode reads a stored request, and spells out what the stored form only implies.
func Decode(stored []byte) (*Request, error) {
	var r struct {
		Request
		// The first release had one group of approvers.
		Approvers config.GroupName `json:"approvers"`
		Needed    int              `json:"needed"`
	}
	if err := Unmarshal(stored, &r); err != nil {
		return nil, fmt.Errorf("a stored request is damaged: %w", err)
	}
	if strings.HasPrefix(string(r.Requester), TokenPrefix) {
		r.Origin = Pipeline
	} else if r.Candidate != "" {
		r.Origin = NewDevice
	}
	if r.Command != "" {
		r.RunBy = Caller
	}
	if h := r.Hold; h != nil && h.Cause == "" { // as the first release stored it
		if h.Cause = Unconfirmed; h.Until.Equal(Never) {
			h.Cause = Frozen
		}
	}
	for user, ch := range r.Challenges {
		if ch.Text != "" && len(r.Issued[user]) == 0 { // an earlier release issued it
			r.Remember(user, ch.Text)
		}
	}
	if r.Approvers != "" || r.Needed > 0 {
		r.Quorum = config.Quorum{{Group: r.Approvers, Count: r.Needed}}
		for i, p := range r.Approvals {
			if p.Group != "" {
				r.Approvals[i].Groups = []config.GroupName{p.Group}
			}
		}
	}
	return &r.Request, nil
}

// Unmarshal is [json.Unmarshal] for what the server reads most: stored records and Slack's payloads.
// Decoding is a quarter of its work, and the Go team's next version of that package takes half the time.
func Unmarshal[T any](data []byte, into *T) error { return fastjson.Unmarshal(data, into) }

// Marshal returns the JSON of plain data, which cannot fail to have one.
func Marshal[T any](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// DigestOf returns the SHA-256 of a value's JSON.
func DigestOf[T any](v T) Digest { return Digest(fmt.Sprintf("%x", sha256.Sum256(Marshal(v)))) }
