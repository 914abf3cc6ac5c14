package request

import (
	"slices"
	"time"
)

// A Status says where a request stands for one person, why, until when, and what
// they can do. Everything that people read about a request is drawn from one.
type Status struct {
	Phase Phase
	Cause Cause // why it is OnHold or Lapsing, or cannot be approved
	// Until is when the phase ends by itself: the start, the end of a hold, or the
	// expiry. It is zero if that is not known.
	Until time.Time
	// Obstacle is what would hold the request even if nothing else were awaited.
	Obstacle     Cause
	ObstacleEnds time.Time
	RuleChange   *RuleChange // nil unless the time of its start could get it cancelled

	Access    Access
	ReviewDue ReviewDue

	Part    Part
	Barrier Barrier  // what keeps the person from giving a code
	Actions []Action // those that would not be refused
}

// A Phase is finer than a [State]: it says what the request is waiting for.
type Phase string

// The phases. The API shows them.
const (
	AwaitingCode     Phase = "awaiting_code"
	AwaitingPreview  Phase = "awaiting_preview"
	AwaitingApproval Phase = "awaiting_approval"
	AwaitingTime     Phase = "awaiting_time"   // a veto window, a schedule or a chosen start
	AwaitingCaller   Phase = "awaiting_caller" // which may claim it from Until on
	OnHold           Phase = "on_hold"
	Starting         Phase = "starting"
	Lapsing          Phase = "lapsing" // it has expired or is void, which is not stored yet
	UnderWay         Phase = "under_way"
	Over             Phase = "over"      // its state says how it ended
	Forgotten        Phase = "forgotten" // a restored backup does not know how it ended
)

// An Access says whether what a run granted is in force.
type Access int

// The answers.
const (
	NoAccess Access = iota // nothing has been granted, or nothing is to be reverted
	InForce
	MaybeInForce // the run or the revert has no certain result
	AccessEnded
	Succeeding // a later grant carries it on
)

// A ReviewDue says whether a use of break glass still waits for its review.
type ReviewDue int

// The answers.
const (
	NoReviewDue ReviewDue = iota
	ReviewInTime
	ReviewOverdue
)

// A Part is what a request has to do with a person.
type Part int

// The parts.
const (
	Onlooker    Part = iota
	Asker            // they asked, or hold the token that did
	Wanted           // it waits for an approval that they could give, but for any Barrier
	HasApproved      // and their approval still counts
	Spare            // they are among its approvers, and it has no use for their approval now
	Reviewer         // it waits for a review that they could give, but for any Barrier
)

// StatusFor is the one function that says where a request stands for a person.
func (r *Request) StatusFor(v Viewer, c Circumstances) Status {
	s := Status{Access: r.access(), Part: r.part(v, c), Barrier: v.Barrier, RuleChange: r.ruleChange(c)}
	s.Phase, s.Cause, s.Until = r.phase(c)
	if r.State.Open() {
		s.Obstacle, s.ObstacleEnds = r.Obstacle(c, Later(c.Now, r.RunAt))
	}
	if r.Glass.Overdue(c.Now) {
		s.ReviewDue = ReviewOverdue
	} else if r.Glass.AwaitsReview() {
		s.ReviewDue = ReviewInTime
	}
	for _, action := range Actions {
		pointless := action == BreakGlass && s.Phase == Starting // there is no wait left to skip
		if r.Refuses(action, v, c) == "" && !v.Barrier.Prevents(action) && !pointless {
			s.Actions = append(s.Actions, action)
		}
	}
	return s
}

// Can reports whether the person could take the action without being refused.
func (s Status) Can(action Action) bool { return slices.Contains(s.Actions, action) }

// Awaits reports whether the person should hear of the request: it waits for their
// approval or their review, or for a time until which they could still veto it.
func (s Status) Awaits() bool {
	return s.Part == Wanted || s.Part == Reviewer || (s.Part == Spare && s.Phase == AwaitingTime)
}

func (r *Request) phase(c Circumstances) (Phase, Cause, time.Time) {
	switch stale := r.Stale(c.Now, c.Redefined); {
	case r.State == Running:
		return UnderWay, "", time.Time{}
	case stale == Closed && r.Result.Restored:
		return Forgotten, "", time.Time{}
	case stale == Closed:
		return Over, "", time.Time{}
	case stale != "":
		return Lapsing, stale, time.Time{}
	case r.Hold != nil:
		return OnHold, r.Hold.Cause, r.Hold.End()
	case r.State == Unverified:
		return AwaitingCode, "", r.Expires
	case r.AwaitsPreview():
		return AwaitingPreview, "", time.Time{}
	case r.State == Pending && r.Calls.Stranded:
		return AwaitingApproval, TooFewApprovers, r.Expires
	case r.State == Pending:
		return AwaitingApproval, "", r.Expires
	case r.Objected():
		return OnHold, Objected, time.Time{}
	case r.RunBy == Caller:
		return AwaitingCaller, "", r.RunAt
	case r.RunAt.After(c.Now):
		return AwaitingTime, "", r.RunAt
	}
	return Starting, "", time.Time{}
}

// End returns when the hold's cause ends, or the zero time if its Until is only the next try.
func (h *Hold) End() time.Time {
	if h.Cause == Cooldown || h.Cause == Denying {
		return h.Until
	}
	return time.Time{}
}

func (r *Request) access() Access {
	switch {
	case r.Grant == nil || r.State == Running:
		return NoAccess
	case r.Grant.Is(GrantSuperseded):
		return Succeeding
	case !r.Grant.Outstanding() || r.Grant.CutShort != nil:
		return AccessEnded
	case r.Grant.Is(GrantActive) && r.State == Succeeded:
		return InForce
	}
	return MaybeInForce
}

func (r *Request) part(v Viewer, c Circumstances) Part {
	switch {
	case r.AskedBy(v.ID):
		return Asker
	case r.Refuses(Approve, v, c) == "":
		return Wanted
	case r.Refuses(Flag, v, c) == "":
		return Reviewer
	case r.ApprovedBy(v.ID):
		return HasApproved
	case v.inAny(r.ApproverGroups()):
		return Spare
	}
	return Onlooker
}
