package request

import (
	"time"

	"github.com/countersign-bot/countersign/config"
)

// A Glass records that the requester broke glass: their second code stands in
// for the approvals and the waits, and somebody else reviews that afterwards.
type Glass struct {
	Proof     Proof            `json:"proof"`
	Reason    string           `json:"reason"`
	Reviewers config.GroupName `json:"reviewers"`
	ReviewBy  time.Time        `json:"review_by"`
	AlertAt   time.Time        `json:"alert_at"` // when people next hear that the review is overdue
	Review    *Review          `json:"review,omitempty"`
}

// A Review accepts or flags a use of break glass.
type Review struct {
	By      config.UserID `json:"by"`
	At      time.Time     `json:"at"`
	Flagged bool          `json:"flagged,omitempty"`
	Note    string        `json:"note,omitempty"`
}

// AwaitsReview reports whether glass was broken, and nobody has reviewed that.
func (g *Glass) AwaitsReview() bool { return g != nil && g.Review == nil }

// Overdue reports whether a review is late at t.
func (g *Glass) Overdue(t time.Time) bool { return g.AwaitsReview() && !t.Before(g.ReviewBy) }

// BreakGlass schedules a waiting request for now, or at most wait later.
func (r *Request) BreakGlass(glass Glass, now time.Time, wait time.Duration) error {
	if r.Glass = &glass; r.State == Scheduled {
		if err := r.Collect(now, wait); err != nil {
			return err
		}
	}
	r.Hold, r.Called = nil, nil
	return r.Schedule(now, 0, wait)
}
