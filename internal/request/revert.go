package request

import (
	"time"

	"github.com/countersign-bot/countersign/internal/retry"
)

// An Aftermath is what the end of a run means for its grant.
type Aftermath int

// The aftermaths.
const (
	GrantStands    Aftermath = iota // its revert stays as it is
	GrantMade                       // it is certainly in force, and supersedes earlier grants of the same
	GrantNeverMade                  // there is nothing to revert
	GrantInDoubt                    // the run ended after its revert began, and may have granted again
)

// AfterRun says what a run's outcome means for a grant in the given state. A
// caller's word for a failure is not taken, since that could make a grant permanent.
func AfterRun(grant GrantState, outcome State, by RunBy) Aftermath {
	grantedNothing := outcome == Failed && by == Server
	switch {
	case grant == GrantActive && grantedNothing:
		return GrantNeverMade
	case grant == GrantActive && outcome == Succeeded:
		return GrantMade
	case grant != GrantActive && !grantedNothing:
		return GrantInDoubt
	}
	return GrantStands
}

// RevertFacts are all that a revert depends on, apart from the grant itself.
type RevertFacts struct {
	Known            bool // the revert that was approved could be recovered
	Idempotent       bool // and may be run more than once
	SuccessorRunning bool // a run is under way that may yet supersede the grant
}

// A RevertAction is what the gate must do for a grant that is due.
type RevertAction int

// The actions.
const (
	RevertNow      RevertAction = iota
	RevertLater                 // after [RecheckAfter]
	RevertTimedOut              // the last try has given no result in time
	RevertUnknown               // nobody can tell what to run
	RevertByHand                // it must not be tried again, so remind the admins
)

// Decide is the one function that says whether a due revert may start.
func (g *Grant) Decide(f RevertFacts) RevertAction {
	switch {
	case g.State == GrantReverting:
		return RevertTimedOut
	case g.State == GrantStuck && !f.Idempotent:
		return RevertByHand
	case f.SuccessorRunning:
		return RevertLater
	case !f.Known:
		return RevertUnknown
	}
	return RevertNow
}

const alertEvery = time.Hour

var revertBackoff = retry.Backoff{First: 5 * time.Second, Max: 2560 * time.Second}

// Alert reports whether it is time to tell people of a stuck grant again, and
// makes the grant due for the next alert or the next try.
func (g *Grant) Alert(now time.Time, retrying bool) (tell bool) {
	if tell = now.Sub(g.Alerted) >= alertEvery; tell {
		g.Alerted = now
	}
	if g.Due = g.Alerted.Add(alertEvery); retrying {
		g.Due = Earlier(g.Due, now.Add(revertBackoff.Delay(max(g.Tries-1, 0))))
	}
	return tell
}
