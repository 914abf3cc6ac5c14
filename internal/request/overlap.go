package request

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// An Overlap is another request's grant with the very same revert, so that
// whichever is due first ends both, unless this request supersedes it.
type Overlap struct {
	Request    ID        `json:"request"`
	Due        time.Time `json:"due"`
	Superseded bool      `json:"superseded,omitempty"`
}

// FirstOverlap chooses which of the other grants with the same revert to warn of, for a run
// at start: the one that is due first, and one that it supersedes only if there is no other.
func FirstOverlap(sameRevert, superseded []*Request, start time.Time) (first *Overlap) {
	for _, other := range sameRevert {
		if !other.Grant.Is(GrantActive) || !other.Grant.Due.After(start) {
			continue
		}
		o := &Overlap{Request: other.ID, Due: other.Grant.Due, Superseded: slices.Contains(superseded, other)}
		if first == nil || (!o.Superseded && (first.Superseded || o.Due.Before(first.Due))) {
			first = o
		}
	}
	return first
}

// EndedByRevert reports whether a revert that is the same call as this request's own,
// and that began at the given time, has taken back what this request granted.
func (r *Request) EndedByRevert(began time.Time) bool {
	return r.Grant.Is(GrantActive) && r.Grant.CutShort == nil && r.State == Succeeded && !r.Result.At.After(began)
}

// Busy reports whether the request's run or revert is under way.
func (r *Request) Busy() bool { return r.State == Running || r.Grant.Is(GrantReverting) }

// Supersedes reports whether a run that succeeded takes over the revert of another
// with the same [Request.SameGrant]. A busy one could still undo or redo the grant.
func (r *Request) Supersedes(other *Request) bool {
	return !other.Busy() && !other.Started.After(r.Started)
}

// SameGrant is equal for requests whose grants supersede each other, and empty
// for one that supersedes none. An executor stores it, so it must not change.
func (r *Request) SameGrant(op *config.Operation) Digest {
	if op.Revert == nil || !op.Revert.Supersede {
		return ""
	}
	return Digest(op.Name) + r.revertCall(op, timeless)
}

// SameRevert is equal for requests whose reverts would be the same call.
func (r *Request) SameRevert(op *config.Operation) Digest {
	return r.revertCall(op, func(p config.Param) bool {
		return placeholder.Uses(op.Revert.Command, p.Name) || (op.Revert.Webhook != "" && timeless(p))
	})
}

// GrantsToRequester reports whether what an operation with a revert grants may
// depend on who asks. A webhook is always told that.
func GrantsToRequester(op *config.Operation) bool {
	return op.Run.Webhook != "" || op.Revert.Webhook != "" || UsesRequester(op)
}

// revertCall is a digest of what a revert would do, as far as the chosen parameters decide that.
func (r *Request) revertCall(op *config.Operation, counts func(config.Param) bool) Digest {
	values := map[string]string{}
	for _, p := range op.Params {
		if counts(p) {
			values[p.Name] = r.Params[p.Name]
		}
	}
	if GrantsToRequester(op) {
		values[placeholder.Requester] = string(r.Requester)
	}
	if placeholder.Uses(op.Revert.Command, placeholder.RequestID) {
		values[placeholder.RequestID] = string(r.ID)
	}
	call := fmt.Appendf(nil, "%+q %+q %+q %+q %+q", op.Revert.Command, op.Revert.Webhook, op.Revert.Env, op.Revert.SetEnv, values) // maps print sorted
	if op.Executor != nil {                                                                                                        // the same command on another host is another call
		call = fmt.Appendf(call, " %+q", op.Executor.Name)
	}
	return Digest(fmt.Sprintf("%x", sha256.Sum256(call)))
}

func timeless(p config.Param) bool {
	return p.Kind != config.DurationParam && p.Kind != config.TimeParam
}
