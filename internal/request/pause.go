package request

import (
	"time"

	"github.com/countersign-bot/countersign/config"
)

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
