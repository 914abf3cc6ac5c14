package gate

import (
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// revertOf returns the operation with the revert that a request has or will have, or nil.
func (tx *readTx) revertOf(r *request.Request) *config.Operation {
	if r.Grant != nil {
		return tx.approvedRevert(r)
	}
	if op, ok := tx.policy.Operation(r.Operation); ok && op.Revert != nil && !tx.policy.Redefined(r) {
		return op
	}
	return nil
}

// grantsLike returns the other requests that have an outstanding grant, and the same key as r.
func (tx *readTx) grantsLike(r *request.Request, key func(*request.Request, *config.Operation) request.Digest) []*request.Request {
	op := tx.revertOf(r)
	if op == nil || key(r, op) == "" {
		return nil
	}
	return slices.DeleteFunc(tx.live(everyone), func(other *request.Request) bool {
		if other.ID == r.ID || !other.Grant.Outstanding() {
			return true
		}
		theirs := tx.revertOf(other)
		return theirs == nil || key(other, theirs) != key(r, op)
	})
}

// sameGrants returns those that r supersedes, or that supersede r.
func (tx *readTx) sameGrants(r *request.Request) []*request.Request {
	return tx.grantsLike(r, (*request.Request).SameGrant)
}

// supersede gives the reverts of earlier grants to a run that has succeeded.
func (tx *writeTx) supersede(r *request.Request) {
	for _, earlier := range tx.sameGrants(r) {
		if !r.Supersedes(earlier) {
			continue
		}
		tx.fail(earlier.Grant.Move(request.GrantSuperseded, tx.now))
		earlier.Grant.Successor, r.Grant.Predecessor = r.ID, earlier.ID
		tx.advance(earlier, server, audit.Entry{Event: audit.Superseded, Params: map[string]string{policy.RequestParam: string(r.ID)}, Until: r.Grant.Due})
	}
}

// noteOverlap records which other grant, if any, has the same revert as r.
func (tx *readTx) noteOverlap(r *request.Request) {
	r.Overlap = request.FirstOverlap(tx.grantsLike(r, (*request.Request).SameRevert), tx.sameGrants(r))
}
