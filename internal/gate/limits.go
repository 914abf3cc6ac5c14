package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

const maxOpenRequests = 20

// mayRun refuses a new request that could not start for a reason that is known now.
func (tx *readTx) mayRun(requester UserID, op *config.Operation) error {
	if tx.heldByLoss(op.Name) {
		return errLost
	}
	if tx.frozen(op.Name) {
		return errFrozen
	}
	if end := tx.cooldownEnds(requester, op.Name); tx.now.Before(end) {
		return inCooldown(op.Name).until(end)
	}
	return nil
}

// cooldownChanged follows each start and each result of a run, which move the end of its cooldown.
func (tx *writeTx) cooldownChanged(r *request.Request) {
	if op, ok := tx.policy.Operation(r.Operation); ok && op.Cooldown > 0 && !r.Started.IsZero() {
		tx.recheckHolds(tx.open(r.Requester)...)
	}
}

// cooldownEnds returns the zero time if the requester has no cooldown.
func (tx *readTx) cooldownEnds(requester UserID, name config.OperationName) time.Time {
	op, ok := tx.policy.Operation(name)
	if !ok || op.Cooldown == 0 {
		return time.Time{}
	}
	switch last, _ := tx.request(tx.person(requester).LastRun[name]); {
	case last == nil || last.State == request.Failed:
		return time.Time{}
	case last.Result == nil: // it is running, or this read saw it just before it began
		return tx.now.Add(op.Cooldown) // at the earliest
	default:
		return last.Result.At.Add(op.Cooldown)
	}
}

func (tx *writeTx) withinLimits(r *request.Request) error {
	open := len(slices.DeleteFunc(tx.open(r.Requester), func(other *request.Request) bool { return tx.stillOpen(other) != nil }))
	if open >= maxOpenRequests {
		return refuse(TooSoon, fmt.Sprintf("You have %d open requests, which is the limit. Finish or cancel one first.", open))
	}
	p := tx.person(r.Requester)
	if next, ok := (rateLimit{tx.policy.Limits.UserRequestsPerMinute, time.Minute}).take(&p.RequestBucket, tx.now); !ok {
		return refuse(TooSoon, "You are making requests too quickly.").until(next)
	}
	tx.savePerson(p)
	if policy.IsBuiltin(r.Operation) {
		return nil // other people's flood must not keep an admin from unlocking or enrolling
	}
	if next, ok := (rateLimit{tx.policy.Limits.RequestsPerMinute, time.Minute}).take(&tx.site().RequestBucket, tx.now); !ok {
		return refuse(TooSoon, "Countersign is getting too many requests.").until(next)
	}
	tx.saveSite()
	return nil
}

// A rateLimit is a bucket of count tokens that fills in period.
type rateLimit struct {
	count  int
	period time.Duration
}

// These bound what a chat account can put in the channel without an enrolled device.
var (
	enrolmentLimit = rateLimit{10, 24 * time.Hour}
	inboxLimit     = rateLimit{30, time.Hour}
)

// take takes a token from a bucket that is next full at *full. If there is
// none, it says when there will be.
func (q rateLimit) take(full *time.Time, now time.Time) (next time.Time, ok bool) {
	debt := max(0, full.Sub(now))
	if debt > 2*q.period {
		debt = 0 // written by a clock that was wrong, which must not shut everybody out
	}
	after := now.Add(debt + q.period/time.Duration(q.count))
	if next = after.Add(-q.period); next.After(now) {
		return next, false
	}
	*full = after
	return now, true
}
