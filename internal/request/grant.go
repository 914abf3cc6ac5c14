package request

import (
	"time"

	"github.com/countersign-bot/countersign/config"
)

// A Grant is the part of a run that must be undone.
type Grant struct {
	State GrantState `json:"state"`
	// Due is when to revert, when a revert becomes overdue, or when to retry a
	// failed one or alert about it.
	Due time.Time `json:"due"`
	// Revert is the approved step, encrypted so that the database cannot choose it.
	Revert      []byte        `json:"revert,omitempty"`
	Retrying    bool          `json:"retrying,omitempty"` // a failed revert is tried again by itself
	Tries       int           `json:"tries,omitempty"`
	Detail      string        `json:"detail,omitempty"` // how the last try ended
	Alerted     time.Time     `json:"raised,omitzero"`  // when people last heard of a failure
	Ended       time.Time     `json:"ended,omitzero"`
	EndedBy     config.UserID `json:"ended_by,omitempty"`  // who made the revert due
	Successor   ID            `json:"successor,omitempty"` // whose revert now stands for this one
	Predecessor ID            `json:"predecessor,omitempty"`
	Settler     config.UserID `json:"settler,omitempty"`
	CutShort    *Cut          `json:"cut_short,omitempty"`
}

// A Cut records that another grant's revert, being the very same call, has ended this one
// too. Its own revert still runs when it is due, in case the calls differ after all.
type Cut struct {
	By ID        `json:"by"`
	At time.Time `json:"at"`
}

// A GrantState is where a revert stands.
type GrantState string

// The states of a grant.
const (
	GrantActive     GrantState = "active"
	GrantReverting  GrantState = "reverting"
	GrantReverted   GrantState = "reverted"
	GrantStuck      GrantState = "stuck" // the revert failed, or nobody knows
	GrantSuperseded GrantState = "superseded"
	GrantSettled    GrantState = "settled"
)

var grantTransitions = map[GrantState][]GrantState{
	GrantActive:    {GrantReverting, GrantStuck, GrantSuperseded},
	GrantReverting: {GrantReverted, GrantStuck, GrantSuperseded},
	GrantStuck:     {GrantReverting, GrantReverted, GrantSettled, GrantStuck, GrantActive, GrantSuperseded},
	// The run's result can arrive after its revert's.
	GrantReverted:   {GrantStuck},
	GrantSettled:    {GrantStuck},
	GrantSuperseded: {GrantStuck},
}

// Move changes the grant's state.
func (g *Grant) Move(to GrantState, now time.Time) error {
	err := move(grantTransitions, &g.State, to)
	if g.Ended, g.Settler = now, ""; g.Outstanding() {
		g.Ended = time.Time{}
	}
	return err
}

// Is reports whether there is a grant in that state.
func (g *Grant) Is(state GrantState) bool { return g != nil && g.State == state }

// Outstanding reports whether there is a grant that may still be in force.
func (g *Grant) Outstanding() bool { return g != nil && g.State.Outstanding() }

// Outstanding reports whether a grant in this state may still be in force.
func (s GrantState) Outstanding() bool {
	return s == GrantActive || s == GrantReverting || s == GrantStuck
}
