package request

import (
	"time"

	"github.com/countersign-bot/countersign/config"
)

// A Veto is the time that people have left to object, counted from when they last certainly could.
type Veto struct {
	From time.Time `json:"from"`
	Ends time.Time `json:"ends"`
}

// BeginVeto is for when the request's card first shows its veto window.
func (r *Request) BeginVeto(now time.Time) {
	r.Veto, r.Unseen = &Veto{now, now.Add(r.Unseen)}, 0
	r.Postpone(now, r.Veto.Ends) // if that is outside its schedule, it is postponed again
}

const (
	// LongestSilence is how long no server may be heard from before that counts as an
	// outage. It is as long as a denial waits for the database before it is refused.
	LongestSilence = 2500 * time.Millisecond
	// afterOutage is the least that is left after one, so that a refused denial can be repeated.
	afterOutage = 30 * time.Second
)

// MakeUpForOutage gives a veto window back the time since anybody could last object,
// if that is long enough to be an outage. It reports whether it did.
func (r *Request) MakeUpForOutage(reachable, now time.Time, delay time.Duration) bool {
	if r.State != Scheduled || r.Veto == nil {
		return false
	}
	since := Later(reachable, r.Veto.From)
	if now.Sub(since) <= LongestSilence || !since.Before(r.Veto.Ends) {
		return false
	}
	r.Veto = &Veto{now, now.Add(max(r.Veto.Ends.Sub(since), min(afterOutage, delay)))}
	r.Postpone(now, r.Veto.Ends)
	return true
}

// longestPause is how long a start waits for somebody who has opened Deny.
const longestPause = 2 * time.Minute

// Pause keeps the request from starting while a person writes their denial. A
// pause that is holding the start is not prolonged, and none lets the request expire.
func (r *Request) Pause(by config.UserID, now time.Time) {
	until := Earlier(now.Add(longestPause), r.Expires.Add(-2*RecheckAfter))
	if holding := r.State == Scheduled && !now.Before(r.RunAt) && now.Before(r.pausedUntil()); holding {
		until = r.pausedUntil()
	}
	if r.Pauses == nil {
		r.Pauses = map[config.UserID]time.Time{}
	}
	r.Pauses[by] = until
}

func (r *Request) pausedUntil() (last time.Time) {
	for _, until := range r.Pauses {
		last = Later(last, until)
	}
	return last
}
