package request

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

// Circumstances are what the installation and its configuration mean for a request at one time.
type Circumstances struct {
	Now          time.Time
	Redefined    bool // the operation is no longer what was asked for
	Frozen       bool
	CommitsLost  bool // so the request may have been denied, or have run
	CooldownEnds time.Time
	Window       *config.Schedule
	TimedRules   TimedRules

	Askable       bool             // the configuration has the operation, and a person can ask for it
	Revertible    bool             // it has a revert step
	GlassBreakers config.GroupName // empty if nobody may break glass
	Reviewers     config.GroupName
}

// Facts are all that a start depends on, apart from the request itself. Their
// zero value starts nothing.
type Facts struct {
	Circumstances
	Abandoned     bool // see [Terms.Abandoned]
	SameGrantBusy bool // a grant that this run would supersede is being made or reverted

	People   map[config.UserID]Participant // behind the proofs
	LookedUp time.Time                     // when the directory was asked about them
	Preview  Digest                        // of the preview as it has just been run again; empty if that failed
}

// A Participant is what holds now for somebody with a part in a request.
type Participant struct {
	Membership Membership         // of the organisation
	Groups     []config.GroupName // those of GroupsToStart that they are in
	Suspended  bool
	Devices    []verify.Fingerprint
}

// A Membership is the directory's answer about a person.
type Membership int

// The answers.
const (
	Unchecked Membership = iota
	Outside
	Inside
)

// maxLookupAge is how old the directory's answers may be when the start gets the
// database's lock. After a longer wait everybody is looked up again.
const maxLookupAge = 10 * time.Second

// A Decision says what to do with a request that is due to start.
type Decision struct {
	Verdict Verdict
	Cause   Cause
	Until   time.Time            // when the cause ends, if that is known
	Lapsed  []verify.Fingerprint // for Withdraw, the devices that gave the proofs
}

// A Verdict is what the gate must do about a [Decision].
type Verdict int

// The verdicts.
const (
	Refuse   Verdict = iota // change nothing
	Wait                    // put the request on hold
	Postpone                // move its start to Until
	Withdraw                // undo what the lapsed proofs did
	Abort                   // cancel the request
	Start
)

// Stale says why nothing more can be done for a request, or returns "". It goes
// by the clock and the configuration, whether or not the state has caught up.
func (r *Request) Stale(now time.Time, redefined bool) Cause {
	switch {
	case !r.State.Open():
		return Closed
	case !now.Before(r.Expires):
		return TimedOut
	case redefined:
		return Redefined
	}
	return ""
}

// Decide is the one function that says whether a request may start.
func Decide(r *Request, f Facts) Decision {
	stale := r.Stale(f.Now, f.Redefined)
	blocker, blockedUntil := r.Obstacle(f.Circumstances, f.Now)
	unchecked := slices.ContainsFunc(r.Proofs(), func(p Proof) bool { return f.People[p.User].Membership == Unchecked })
	opens, ever := EarliestStart(f.Window, f.Now, 0, time.Time{})
	lapsed := f.lapsed(r)
	switch {
	case stale != "":
		return Decision{Verdict: Refuse, Cause: stale}
	case !r.Verified():
		return Decision{Verdict: Refuse, Cause: NotVerified}
	case r.State != Scheduled || !r.Approved():
		return Decision{Verdict: Refuse, Cause: NotApproved}
	case f.Now.Before(r.RunAt):
		return Decision{Verdict: Refuse, Cause: TooEarly, Until: r.RunAt}
	case blocker != "":
		return Decision{Verdict: Wait, Cause: blocker, Until: blockedUntil}
	case r.Objected():
		return Decision{Verdict: Wait, Cause: Objected, Until: Never}
	case r.Unseen > 0:
		return Decision{Verdict: Wait, Cause: Unseen, Until: Never}
	case r.Glass == nil && !ever:
		return Decision{Verdict: Abort, Cause: OutsideWindow}
	case r.Glass == nil && opens.After(f.Now):
		return Decision{Verdict: Postpone, Cause: OutsideWindow, Until: opens}
	case f.SameGrantBusy:
		return Decision{Verdict: Wait, Cause: SameGrantBusy, Until: f.Now.Add(RecheckAfter)}
	case unchecked || f.Now.Sub(f.LookedUp) > maxLookupAge || f.lookedUpTooSoon():
		return Decision{Verdict: Wait, Cause: Unconfirmed, Until: f.Now.Add(RecheckAfter)}
	case len(lapsed) > 0:
		return Decision{Verdict: Withdraw, Cause: Lapsed, Lapsed: lapsed}
	case f.Abandoned:
		return Decision{Verdict: Abort, Cause: Abandoned}
	case !f.MeetsRuleOfTheMoment(r):
		return Decision{Verdict: Abort, Cause: StricterRule}
	case r.AwaitsPreview() || (r.Preview != nil && r.Preview.Digest != f.Preview):
		return Decision{Verdict: Abort, Cause: PreviewChanged}
	}
	return Decision{Verdict: Start}
}

// Obstacle says what would hold back a start at t, whoever approves, and until when.
func (r *Request) Obstacle(c Circumstances, t time.Time) (Cause, time.Time) {
	switch {
	case c.CommitsLost:
		return CommitsLost, Never
	case c.Frozen:
		return Frozen, Never
	case t.Before(c.CooldownEnds):
		return Cooldown, c.CooldownEnds
	case t.Before(r.pausedUntil()):
		return Denying, r.pausedUntil()
	}
	if r.MayBreakGlass && r.Glass == nil {
		if _, opens := EarliestStart(c.Window, t, 0, time.Time{}); !opens {
			return OutsideWindow, Never // it stays open, or there would be nothing to break glass on
		}
	}
	return "", time.Time{}
}

// RecheckAfter is how long to wait before trying again, when the obstacle is likely to pass soon.
const RecheckAfter = 5 * time.Second

// lapsed finds the proofs that no longer count. Leaving a group costs an approver
// their approval only if the seats cannot be filled afresh.
func (f Facts) lapsed(r *Request) (devices []verify.Fingerprint) {
	short := r.seat(func(p Proof) []config.GroupName { return f.People[p.User].Groups }).Open() > 0
	for _, p := range r.Proofs() {
		who := f.People[p.User]
		left := func(g config.GroupName) bool { return !slices.Contains(who.Groups, g) }
		switch {
		case who.Membership != Inside, who.Suspended, !slices.Contains(who.Devices, p.Device),
			p.User == r.Requester && slices.ContainsFunc(r.GroupsFor(p.User), left),
			short && slices.ContainsFunc(p.Groups, left):
			devices = append(devices, p.Device)
		}
	}
	return devices
}
