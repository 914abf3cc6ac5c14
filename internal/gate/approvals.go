package gate

import (
	"cmp"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// collectApprovals makes a request pending: after its requester's code, or again after an approval has stopped counting.
func (tx *writeTx) collectApprovals(r *request.Request) {
	// An outdated server that takes a stop may not know the operation.
	tx.fail(r.Collect(tx.now, cmp.Or(tx.policy.Timing(r).Expires, r.Expires.Sub(tx.now))))
	tx.lookUpSoon(r)
	tx.callApprovers(r)
}

// callApprovers calls nobody while the preview is missing, or if no approval is.
func (tx *writeTx) callApprovers(r *request.Request) {
	if !r.AwaitsPreview() && !tx.scheduleIfApproved(r) {
		tx.queue(outbox.Message{Kind: outbox.Approvers, Request: r.ID})
	}
}

func (tx *writeTx) remind(r *request.Request) {
	r.RemindAt = time.Time{}
	tx.saveRequest(r)
	tx.lookUpSoon(r)
	tx.queue(outbox.Message{Kind: outbox.Approvers, Request: r.ID, Reminder: true})
}

func (tx *writeTx) scheduleIfApproved(r *request.Request) (approved bool) {
	if !r.Approved() {
		return false
	}
	runAt, ok := tx.policy.EarliestStart(r, tx.now)
	timing := tx.policy.Timing(r)
	switch {
	case !ok && r.MayBreakGlass: // it is held, until glass is broken
		runAt = request.Later(tx.now.Add(timing.Delay), r.StartAt)
	case !ok:
		tx.void(r, explain(r, request.OutsideWindow).Message)
		return true
	}
	tx.fail(r.Schedule(runAt, timing.Delay, timing.Expires))
	tx.scheduled(r)
	return true
}

// scheduled records when a request is to start, and holds it at once if it could not.
func (tx *writeTx) scheduled(r *request.Request) {
	tx.advance(r, server, audit.Entry{Event: audit.Scheduled, Until: r.RunAt, Seats: r.Seating()})
	tx.recheckHolds(r)
}
