package gate

import (
	"reflect"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// revertKeys say which other requests a request's revert bears on. Both are empty if it has none.
type revertKeys struct{ sameRevert, sameGrant request.Digest }

// revertKeys goes by the revert that was approved, or before the start by the configuration.
func (tx *readTx) revertKeys(r *request.Request) revertKeys {
	var op *config.Operation
	if r.Grant != nil {
		op = tx.approvedRevert(r)
	} else if configured, ok := tx.policy.Operation(r.Operation); ok && configured.Revert != nil && !tx.policy.Redefined(r) {
		op = configured
	}
	if op == nil {
		return revertKeys{}
	}
	return revertKeys{r.SameRevert(op), r.SameGrant(op)}
}

// peers are requests whose reverts are the very same call.
type peers struct {
	all       []*request.Request
	sameGrant map[request.ID]request.Digest
}

// peersOf returns r and the live requests with its revert. The stored key only narrows
// the search: a database that could choose the peers could supersede any grant.
func (tx *readTx) peersOf(r *request.Request) (p peers) {
	own := tx.revertKeys(r)
	if own.sameRevert == "" {
		return p
	}
	found, err := tx.db.RequestsWithRevert(own.sameRevert)
	tx.fail(err)
	p.sameGrant = map[request.ID]request.Digest{}
	for _, other := range appendNew(tx.keepRequests(found), r) {
		if keys := tx.revertKeys(other); keys.sameRevert == own.sameRevert {
			p.all, p.sameGrant[other.ID] = append(p.all, other), keys.sameGrant
		}
	}
	return p
}

// grants returns the outstanding grants other than r's, and those of them that
// r supersedes or that supersede r.
func (p peers) grants(r *request.Request) (sameRevert, sameGrant []*request.Request) {
	for _, other := range p.all {
		if other.ID == r.ID || !other.Grant.Outstanding() {
			continue
		}
		if sameRevert = append(sameRevert, other); p.sameGrant[r.ID] != "" && p.sameGrant[other.ID] == p.sameGrant[r.ID] {
			sameGrant = append(sameGrant, other)
		}
	}
	return sameRevert, sameGrant
}

func (tx *readTx) sameGrants(r *request.Request) []*request.Request {
	_, same := tx.peersOf(r).grants(r)
	return same
}

// supersede gives the reverts of earlier grants to a run that has succeeded.
func (tx *writeTx) supersede(r *request.Request) {
	for _, earlier := range tx.sameGrants(r) {
		if r.Supersedes(earlier) {
			r.Grant.Predecessor = earlier.ID
			tx.handOver(earlier, r)
		}
	}
}

// handOver leaves it to the successor's revert to end r's grant.
func (tx *writeTx) handOver(r, successor *request.Request) {
	tx.fail(r.Grant.Move(request.GrantSuperseded, tx.now))
	r.Grant.Successor = successor.ID
	entry := audit.Entry{Event: audit.Superseded, Params: map[string]string{policy.RequestParam: string(successor.ID)}}
	if successor.Grant.Is(request.GrantActive) {
		entry.Until = successor.Grant.Due
	}
	tx.advance(r, server, entry)
}

// cutShort tells those whose grants ended with r's, when its revert began at the given time.
func (tx *writeTx) cutShort(r *request.Request, began time.Time) {
	others, _ := tx.peersOf(r).grants(r)
	for _, other := range slices.DeleteFunc(others, func(other *request.Request) bool { return !other.EndedByRevert(began) }) {
		other.Grant.CutShort = &request.Cut{By: r.ID, At: tx.now}
		tx.advance(other, server, audit.Entry{Event: audit.CutShort, Params: map[string]string{policy.RequestParam: string(r.ID)}})
		tx.tellRequester(other, outbox.Revert)
	}
}

// updateOverlaps brings up to date what r and its peers say of each other.
func (tx *writeTx) updateOverlaps(r *request.Request) {
	p := tx.peersOf(r)
	for _, each := range p.all {
		var overlap *request.Overlap
		if sameRevert, sameGrant := p.grants(each); each.State.Open() || each.Grant.Is(request.GrantActive) {
			overlap = request.FirstOverlap(sameRevert, sameGrant, tx.expectedStart(each))
		}
		if !reflect.DeepEqual(overlap, each.Overlap) {
			each.Overlap = overlap
			tx.redraw(each)
		}
	}
}

func (tx *readTx) expectedStart(r *request.Request) time.Time {
	if r.State == request.Unverified || r.State == request.Pending {
		start, _ := tx.policy.EarliestStart(r, tx.now)
		return start
	}
	return request.Later(r.RunAt, r.Started)
}
