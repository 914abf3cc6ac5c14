package request

import (
	"fmt"
	"slices"
	"time"
)

// A State is where a request stands.
type State string

// The states.
const (
	Unverified State = "unverified" // waits for the requester's code
	Pending    State = "pending"    // waits for approvals
	Scheduled  State = "scheduled"  // approved; waits for its time
	Running    State = "running"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Unknown    State = "unknown" // may or may not have taken effect, and is never started again
	Denied     State = "denied"
	Cancelled  State = "cancelled"
	Expired    State = "expired"
)

var transitions = map[State][]State{
	Unverified: {Pending, Cancelled, Expired},
	Pending:    {Scheduled, Denied, Cancelled, Expired, Unknown}, // Unknown only in a restored backup
	Scheduled:  {Running, Pending, Denied, Cancelled, Expired, Unknown},
	Running:    {Succeeded, Failed, Unknown},
	Unknown:    {Succeeded, Failed, Unknown}, // by a late result, or by settling
}

// move is the one function that changes the state of a request or of a grant.
func move[S State | GrantState](allowed map[S][]S, state *S, to S) error {
	if !slices.Contains(allowed[*state], to) {
		return fmt.Errorf("a change from %s to %s is not allowed", *state, to)
	}
	*state = to
	return nil
}

// Open reports whether a request can still be stopped.
func (s State) Open() bool { return s == Unverified || s == Pending || s == Scheduled }

// Collect makes the request wait for approvals, for at most the given time.
func (r *Request) Collect(now time.Time, wait time.Duration) error {
	expires := now.Add(wait)
	if r.State == Scheduled {
		expires = Earlier(expires, r.Expires) // losing an approval must not give the others a longer life
	}
	r.Expires, r.RunAt, r.Unseen, r.Hold, r.Called = expires, time.Time{}, 0, nil, nil
	const longestWarning = 15 * time.Minute
	if remind := expires.Add(-min(wait/4, longestWarning)); remind.After(now) {
		r.RemindAt = remind
	}
	return move(transitions, &r.State, Pending)
}

// Schedule lets the request start at runAt, or at most wait later: an approval
// must not outlast a long outage or freeze.
func (r *Request) Schedule(runAt time.Time, veto, wait time.Duration) error {
	r.Unseen, r.Veto, r.Calls = veto, nil, Calls{}
	r.RunAt, r.Expires, r.RemindAt, r.Challenges = runAt, runAt.Add(wait), time.Time{}, nil
	return move(transitions, &r.State, Scheduled)
}

// Postpone moves a scheduled start to runAt. The added wait does not count against the expiry.
func (r *Request) Postpone(now, runAt time.Time) {
	if from := Later(now, r.RunAt); runAt.After(from) {
		r.RunAt, r.Expires = runAt, r.Expires.Add(runAt.Sub(from))
	}
}

// Start is the only way to Running. The result is overdue after timeout.
func (r *Request) Start(f Facts, timeout time.Duration) error {
	if d := Decide(r, f); d.Verdict != Start {
		return fmt.Errorf("request %s may not start: %s", r.ID, d.Cause)
	}
	r.Started, r.Expires, r.Hold = f.Now, f.Now.Add(timeout), nil
	return move(transitions, &r.State, Running)
}

// End puts the request in a last state.
func (r *Request) End(state State, result Result) error {
	if state.Open() || state == Running {
		return fmt.Errorf("%s is not a last state", state)
	}
	r.Result, r.Challenges, r.Hold, r.Pauses = &result, nil, nil, nil
	if r.Preview != nil {
		r.Preview.Encrypted = nil
	}
	if !r.Glass.AwaitsReview() {
		r.Called = nil
	}
	return move(transitions, &r.State, state)
}

// AwaitsResult reports whether the result of a run would still count.
func (r *Request) AwaitsResult() bool {
	return r.State == Running || (r.State == Unknown && r.Result.Overdue)
}
