package gate

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

func (tx *writeTx) hold(r *request.Request, cause request.Cause, until time.Time) {
	hold := &request.Hold{Cause: cause, Why: explain(r, cause).Message, Until: until}
	switch {
	case r.Hold == nil || r.Hold.Cause != cause:
		tx.advance(r, server, audit.Entry{Event: audit.Held, Detail: hold.Why})
	case !r.Hold.End().Equal(hold.End()):
		tx.redraw(r)
	}
	r.Hold = hold
	tx.saveRequest(r)
}

// recheckHolds is called when a freeze, a cooldown or a pause has begun, moved or ended. It
// holds each scheduled request for what is now in its way, and lifts a hold whose obstacle has gone.
func (tx *writeTx) recheckHolds(requests ...*request.Request) {
	for _, r := range requests {
		cause, until := r.Obstacle(tx.circumstances(r), request.Later(tx.now, r.RunAt))
		switch {
		case cause != "" && r.State == request.Scheduled:
			tx.hold(r, cause, until)
		case r.Hold != nil && r.Hold.Cause != cause && slices.Contains([]request.Cause{request.Frozen, request.Cooldown, request.Denying}, r.Hold.Cause):
			tx.release(r.Hold.Cause, r)
		}
	}
}

// release has a request that is held for the cause looked at again.
func (tx *writeTx) release(cause request.Cause, r *request.Request) {
	if r.Hold != nil && r.Hold.Cause == cause {
		r.Hold = nil
		tx.redraw(r)
	}
}
