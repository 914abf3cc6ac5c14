package screening

import (
	"cmp"
	"slices"
)

// floorPriority is the lowest priority that the safety floor passes.
const floorPriority = 2

// A Status is the list in which a message ends up.
type Status string

// The three statuses.
const (
	Dispatch Status = "dispatch" // eligible, and within the capacity
	Waiting  Status = "waiting"  // eligible, but ranked beyond it
	Blocked  Status = "blocked"  // stopped for at least one reason
)

// A Reason is a rule that blocks a message.
type Reason string

// The reasons, in the order in which a decision lists them.
const (
	BaseDisabled  Reason = "base-disabled"
	TemporaryHold Reason = "temporary-hold"
	Unsealed      Reason = "unsealed"
	LowPriority   Reason = "low-priority"
)

// A Decision is the outcome for one message.
type Decision struct {
	ID      ID       `json:"id"`
	Status  Status   `json:"status"`
	Rank    *int     `json:"rank"`    // from 1; nil if blocked
	Reasons []Reason `json:"reasons"` // empty unless blocked
}

// An Export is an inbox, a policy and all that follows from them.
type Export struct {
	Policy    Policy     `json:"policy"`
	Inbox     Inbox      `json:"inbox"`
	Decisions []Decision `json:"decisions"` // in inbox order
	Dispatch  []ID       `json:"dispatch"`  // by rank
	Waiting   []ID       `json:"waiting"`   // by rank
	Blocked   []ID       `json:"blocked"`   // in inbox order
}

// Decide applies policy to inbox. Messages that nothing blocks are ranked by
// priority, highest first, and then by id in ASCII order. No slice that Decide
// makes is nil, so each is an array in JSON.
func Decide(inbox Inbox, policy Policy) Export {
	e := Export{
		Policy: policy, Inbox: inbox, Decisions: make([]Decision, len(inbox)),
		Dispatch: []ID{}, Waiting: []ID{}, Blocked: []ID{},
	}
	var eligible []int
	for i, m := range inbox {
		e.Decisions[i] = Decision{ID: m.ID, Status: Blocked, Reasons: policy.reasons(m)}
		if len(e.Decisions[i].Reasons) > 0 {
			e.Blocked = append(e.Blocked, m.ID)
		} else {
			eligible = append(eligible, i)
		}
	}
	slices.SortFunc(eligible, func(a, b int) int {
		return cmp.Or(cmp.Compare(inbox[b].Priority, inbox[a].Priority), cmp.Compare(inbox[a].ID, inbox[b].ID))
	})
	for ahead, i := range eligible {
		d := &e.Decisions[i]
		d.Rank = new(ahead + 1)
		if ahead < policy.Capacity {
			d.Status, e.Dispatch = Dispatch, append(e.Dispatch, d.ID)
		} else {
			d.Status, e.Waiting = Waiting, append(e.Waiting, d.ID)
		}
	}
	return e
}

func (p Policy) reasons(m Message) []Reason {
	reasons := []Reason{}
	if !p.Base.has(m.Lane) {
		reasons = append(reasons, BaseDisabled)
	}
	if p.Hold.has(m.Lane) {
		reasons = append(reasons, TemporaryHold)
	}
	if !m.Sealed {
		reasons = append(reasons, Unsealed)
	}
	if m.Priority < floorPriority {
		reasons = append(reasons, LowPriority)
	}
	return reasons
}
