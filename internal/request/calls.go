package request

import (
	"time"

	"github.com/countersign-bot/countersign/config"
)

// Calls says how far the calling of a request's approvers, or its reviewers, has come.
type Calls struct {
	First time.Time `json:"first,omitzero"`
	Again time.Time `json:"again,omitzero"` // when to look for more people to call
	Next  *NextCall `json:"next,omitempty"`
	// Unlisted are the groups with an open seat whose members could not all be found out.
	Unlisted []config.GroupName `json:"unlisted,omitempty"`
	// Stranded means that too few of the approvers could give a code, when they were last looked up.
	Stranded bool `json:"stranded,omitempty"`
}

// A NextCall is who has yet to be told. People who are never called come next
// only if the request cannot do without them, and are then named.
type NextCall struct {
	config.Call
	People []config.UserID `json:"people,omitempty"`
}

// Stuck reports whether waiting for those who are called will not get the request approved.
func (c Calls) Stuck() bool {
	return c.Stranded || (c.Next != nil && c.Next.After == config.NeverCalled)
}

// OpenGroups returns the groups of which one more approval could fill a seat.
func (r *Request) OpenGroups() (groups []config.GroupName) {
	for _, name := range r.ApproverGroups() {
		if r.FillsSeat(Approver{ID: "somebody", Groups: []config.GroupName{name}}) {
			groups = append(groups, name)
		}
	}
	return groups
}
