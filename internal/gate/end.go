package gate

import (
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

var resultEvents = map[request.State]audit.Event{
	request.Succeeded: audit.Succeeded, request.Failed: audit.Failed, request.Unknown: audit.Unknown,
	request.Denied: audit.Denied, request.Cancelled: audit.Cancelled, request.Expired: audit.Expired,
}

// end puts a request in its last state and tells those who asked.
func (tx *writeTx) end(r *request.Request, state request.State, by author, result request.Result) {
	result.At = tx.now
	tx.fail(r.End(state, result))
	tx.advance(r, by, audit.Entry{Event: resultEvents[state], Note: result.Note, Detail: result.Detail, OutputSHA256: result.OutputSHA256})
	tx.cooldownChanged(r)
	if state == request.Unknown || result.Refused {
		tx.alarm(r, outbox.Outcome)
	}
	if result.Refused { // the executor may have caught approvals that these people never gave
		for _, approval := range r.Approvals {
			tx.queue(outbox.Message{Kind: outbox.Outcome, Request: r.ID, To: approval.User})
		}
	}
	// A built-in operation that worked shows on the request that it is about.
	if r.Verified() && result.By != r.Requester && (state != request.Succeeded || policy.Target(r) == "") {
		tx.tellRequester(r, outbox.Outcome)
	}
}

// void cancels a request on the server's own authority.
func (tx *writeTx) void(r *request.Request, why string) {
	tx.end(r, request.Cancelled, server, request.Result{Detail: why})
}

func (tx *writeTx) voidRedefined(r *request.Request) {
	tx.void(r, explain(r, request.Redefined).Message)
}

func (tx *writeTx) expire(r *request.Request) { tx.end(r, request.Expired, server, request.Result{}) }

func (tx *writeTx) giveUp(r *request.Request) {
	tx.end(r, request.Unknown, server, request.Result{Detail: "no result was recorded in time", Overdue: true})
}

// withdraw undoes what the matching proofs did for an open request: it cancels
// the request or drops approvals.
func (tx *writeTx) withdraw(r *request.Request, why string, matches func(request.Proof) bool) {
	if (r.Proof != nil && matches(*r.Proof)) || (r.Glass != nil && matches(r.Glass.Proof)) {
		tx.void(r, why)
		return
	}
	for _, p := range r.Approvals {
		if matches(p) {
			tx.advance(r, server, audit.Entry{Event: audit.ApprovalDropped, Person: p.User, Device: p.Device, Detail: why})
		}
	}
	had := len(r.Approvals)
	switch r.Approvals = slices.DeleteFunc(r.Approvals, matches); {
	case r.State == request.Scheduled && !r.Approved():
		tx.collectApprovals(r)
	case r.State == request.Pending && len(r.Approvals) < had:
		tx.callApprovers(r)
	}
}
