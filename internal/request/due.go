package request

import (
	"slices"
	"time"
)

// A Task is something that the gate does for a request when its time comes.
type Task int

// The tasks.
const (
	NoTask          Task = iota
	AlertOverdue         // tell people that a review of break glass is late
	DiscardSecret        // nobody has asked to see a secret output in time
	Expire               // the request has been open for too long
	Void                 // its operation has changed
	CheckObjections      // look up whoever denied it and could not be checked
	FindApprovers        // run the look-ups that take its values
	CallAgain            // look for more people to call
	RunPreview
	TryStart  // ask [Decide]
	Release   // end a hold, so that the caller can claim the request
	Remind    // call the approvers again
	GiveUp    // a run has given no result in time, so its outcome is unknown
	TendGrant // ask [Grant.Decide]
)

// Never is a time that does not come. It marks a wait that only a person can end.
var Never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

type timer struct {
	task Task
	at   time.Time
}

// timers lists all that lies ahead of a request. When several have come due, as
// after an outage, the first in the list goes first.
func (r *Request) timers() (timers []timer) {
	add := func(task Task, at time.Time) { timers = append(timers, timer{task, at}) }
	if r.Glass.AwaitsReview() {
		add(AlertOverdue, r.Glass.AlertAt)
	}
	if r.Secret.Kept() {
		add(DiscardSecret, r.Secret.Until)
	}
	if r.State.Open() {
		add(Expire, r.Expires)
	}
	if r.Objected() {
		add(CheckObjections, r.RecheckAt)
	}
	if r.State.Open() && !r.LookUpAt.IsZero() {
		add(FindApprovers, r.LookUpAt)
	}
	if (r.State == Pending || r.Glass.AwaitsReview()) && !r.Calls.Again.IsZero() {
		add(CallAgain, r.Calls.Again)
	}
	var heldUntil time.Time
	if r.Hold != nil {
		heldUntil = r.Hold.Until
	}
	switch {
	case r.State == Pending && r.AwaitsPreview():
		add(RunPreview, Later(r.Created, heldUntil))
	case r.State == Scheduled && r.RunBy == Server:
		add(TryStart, Later(r.RunAt, heldUntil))
	case r.State.Open() && r.Hold != nil:
		add(Release, Later(r.RunAt, heldUntil))
	case r.State == Pending && !r.RemindAt.IsZero():
		add(Remind, r.RemindAt)
	case r.State == Running:
		add(GiveUp, r.Expires)
	case r.Grant.Outstanding():
		add(TendGrant, r.Grant.Due)
	case r.State == Unknown:
		add(NoTask, Never) // it stays among the live requests until an admin settles it
	}
	return timers
}

// Next is the one function that says what is due for a request at now.
func (r *Request) Next(now time.Time, redefined bool) Task {
	for _, t := range r.timers() {
		if t.at.After(now) {
			continue
		}
		if t.task != AlertOverdue && r.Stale(now, redefined) == Redefined {
			return Void
		}
		return t.task
	}
	return NoTask
}

// Due returns when [Request.Next] first has a task, or the zero time if the request is over.
func (r *Request) Due() (due time.Time) {
	for _, t := range r.timers() {
		if due.IsZero() || t.at.Before(due) {
			due = t.at
		}
	}
	return due
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// Later returns the later of two times.
func Later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
