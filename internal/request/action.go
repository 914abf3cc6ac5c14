package request

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/config"
)

// An Action is something that a person can do about a request.
type Action string

// The actions.
const (
	Confirm     Action = "confirm" // the requester's code
	Approve     Action = "approve"
	Deny        Action = "deny"
	Cancel      Action = "cancel"
	BreakGlass  Action = "break_glass"
	Accept      Action = "accept" // a use of break glass
	Flag        Action = "flag"
	RevertEarly Action = "revert"
	RetryRevert Action = "retry_revert"
	Settle      Action = "settle"
	ShowOnce    Action = "show_once" // a secret output
	Extend      Action = "extend"    // ask again while the grant is in force
	AskAgain    Action = "ask_again" // once it is over
)

// Actions lists them all, in the order in which they are offered.
var Actions = []Action{Confirm, Approve, Deny, Cancel, BreakGlass, Accept, Flag, ShowOnce, RevertEarly, RetryRevert, Settle, Extend, AskAgain}

// A Viewer is a person who looks at a request, or acts on it. One without an
// ID is a whole channel, which is offered what somebody in it could do.
type Viewer struct {
	ID      config.UserID
	Groups  []config.GroupName // that they are known to be in
	Barrier Barrier
}

func (v Viewer) inAny(groups []config.GroupName) bool {
	return v.ID == "" || slices.ContainsFunc(groups, func(g config.GroupName) bool { return slices.Contains(v.Groups, g) })
}

// A Barrier is what keeps a person from giving a code. Its number is stored.
type Barrier int

// The barriers.
const (
	NoBarrier Barrier = iota
	NoDevice
	LockedOut
	Suspended
)

// Prevents reports whether somebody behind the barrier would be refused the action.
func (b Barrier) Prevents(action Action) bool {
	switch action {
	case Confirm, Approve, BreakGlass, Accept, RevertEarly, RetryRevert, Settle:
		return b != NoBarrier
	case Deny, Cancel, Flag, ShowOnce: // these take no code
		return b == Suspended
	case Extend, AskAgain: // these only open a form, which says what is in the way
	}
	return false
}

// Entitling returns the groups of which somebody must be in one to take the action.
// The requester needs none to cancel or to revert.
func (r *Request) Entitling(action Action, c Circumstances) []config.GroupName {
	switch action {
	case Approve, Deny:
		return r.ApproverGroups()
	case RevertEarly:
		return append(r.ApproverGroups(), config.Admins)
	case Cancel, RetryRevert, Settle:
		return []config.GroupName{config.Admins}
	case BreakGlass:
		return []config.GroupName{c.GlassBreakers}
	case Accept, Flag:
		return []config.GroupName{c.Reviewers}
	case Confirm, ShowOnce, Extend, AskAgain:
	}
	return nil
}

// Refuses says why a person may not take an action, whatever their [Barrier], or
// returns "". The gate enforces this very rule, so a button is offered only if it works.
func (r *Request) Refuses(action Action, v Viewer, c Circumstances) Cause {
	stale, asked := r.Stale(c.Now, c.Redefined), r.AskedBy(v.ID)
	outsider := unless(v.inAny(r.Entitling(action, c)), NotEntitled)
	if c.CommitsLost && slices.Contains([]Action{BreakGlass, Accept, RevertEarly, RetryRevert, Settle}, action) { // each is a new request
		return cmp.Or(unless(asked || outsider == "", NotEntitled), CommitsLost)
	}
	switch action {
	case Confirm:
		return cmp.Or(stale, unless(r.State == Unverified && v.ID == r.Requester, NotVerified))
	case Approve:
		if v.ID == "" {
			v = Viewer{ID: "somebody", Groups: r.ApproverGroups()}
		}
		return cmp.Or(stale, unless(r.State != Unverified, NotVerified), r.RefusesCode(Approver{v.ID, v.Groups}))
	case Deny: // a stop goes by the stored state alone, since this server's clock or configuration may be wrong
		return cmp.Or(unless(r.State.Open(), Closed), unless(!asked, OwnDenial), unless(r.State != Unverified, NotVerified), unless(len(r.Quorum) > 0, NotEntitled), outsider)
	case Cancel:
		return cmp.Or(unless(r.State.Open(), Closed), unless(asked || outsider == "", NotEntitled))
	case BreakGlass:
		return cmp.Or(unless(v.ID == r.Requester, NotVerified), r.RefusesGlass(c), outsider, unless(!c.Frozen, Frozen))
	case Accept, Flag:
		return cmp.Or(unless(r.Glass != nil, NotVerified), unless(!r.Barred(v.ID), OwnReview), outsider, unless(r.Glass.AwaitsReview(), Reviewed))
	case RevertEarly:
		ending := r.Grant.Is(GrantActive) && r.Grant.EndedBy != ""
		return cmp.Or(unless(asked || outsider == "", NotEntitled), unless(r.Grant.Is(GrantActive) && r.Grant.CutShort == nil && !ending, NoGrant))
	case RetryRevert:
		// After a change, the success of another step need not mean that the grant is gone.
		return cmp.Or(unless(r.Grant.Is(GrantStuck), NoGrant), unless(!c.Redefined || !r.Benefits(v.ID), OwnBenefit), outsider, unless(c.Revertible, NoRevertStep))
	case Settle:
		return cmp.Or(outsider, unless(!r.Benefits(v.ID), OwnBenefit), unless(r.NeedsSettling(), NothingToSettle))
	case ShowOnce:
		return unless(v.ID == r.Requester && r.Secret.Kept() && c.Now.Before(r.Secret.Until), Closed)
	case Extend:
		return unless(v.ID == r.Requester && c.Askable && r.access() == InForce, Closed)
	case AskAgain: // but not while nobody knows whether it took effect
		over := r.Result != nil && r.State != Unknown && !r.Result.Restored && (r.access() == NoAccess || r.access() == AccessEnded)
		return unless(v.ID == r.Requester && c.Askable && over, Closed)
	}
	return Closed
}

// RefusesGlass says why nobody could break glass for the request now, or returns "".
func (r *Request) RefusesGlass(c Circumstances) Cause {
	waiting := (r.State == Pending || r.State == Scheduled) && r.Glass == nil
	return cmp.Or(r.Stale(c.Now, c.Redefined), unless(c.GlassBreakers != "", NoGlass), unless(waiting, NotWaiting), unless(!r.AwaitsPreview(), NoPreview))
}

func unless(holds bool, cause Cause) Cause {
	if holds {
		return ""
	}
	return cause
}
