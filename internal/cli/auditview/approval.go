package auditview

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

type approval struct {
	party
	At     time.Time `json:"at"`
	Signed bool      `json:"signed,omitempty"`

	DroppedAt  time.Time `json:"dropped_at,omitzero"`
	DroppedWhy string    `json:"dropped_because,omitempty"`

	groups []config.GroupName // whose seats they could fill
}

// A startCheck says whether the log bears out that a request was allowed to start.
type startCheck struct {
	Result checkResult `json:"result"`
	Why    string      `json:"why,omitempty"`
}

type checkResult string

const (
	startPassed    checkResult = "passed"
	startFailed    checkResult = "failed"
	startUnchecked checkResult = "unchecked"
)

// takeTerms finds who must approve a new request, and who cannot.
func (r *row) takeTerms(e audit.Entry, h *history) {
	r.terms = request.Terms{Requester: config.UserID(e.Actor), For: e.For, Holders: h.holders[e.Actor]}
	if r.fromPipeline() {
		r.terms.Origin = request.Pipeline
	} else if e.Operation == policy.Enroll {
		r.terms.Origin = request.NewDevice
	}
	// An entry has no seats if none are needed, but the first release never logged any.
	rules, rule := h.record.Operations[e.Operation].Rules, max(e.Rule-1, 0)
	switch {
	case len(e.Seats) > 0:
		r.terms.Quorum, r.knowsQuorum = quorumOf(e.Seats), true
	case rule < len(rules):
		r.terms.Quorum, r.knowsQuorum = rules[rule].Quorum, true
	default:
		r.knowsQuorum = e.Rule > 0 || policy.IsBuiltin(e.Operation) && (e.Operation != policy.Enroll || h.record.Detailed)
	}
}

func quorumOf(seats request.Seating) (quorum config.Quorum) {
	for _, seat := range seats {
		if last := len(quorum) - 1; last >= 0 && quorum[last].Group == seat.Group {
			quorum[last].Count++
		} else {
			quorum = append(quorum, config.Seats{Group: seat.Group, Count: 1})
		}
	}
	return quorum
}

// asRequest rebuilds enough of the request for the gate's own rules to fill its seats.
func (r *row) asRequest() *request.Request {
	rebuilt := &request.Request{Terms: r.terms}
	for _, a := range r.Approvers {
		rebuilt.Approvals = append(rebuilt.Approvals, request.Proof{User: config.UserID(a.ID), Groups: a.groups})
	}
	if r.Review.State != "" {
		rebuilt.Glass = &request.Glass{}
	}
	return rebuilt
}

// approve records an approval. The entry names only one of the approver's groups, so
// the others are taken from the recorded policy and the look-ups' answers.
func (r *row) approve(e audit.Entry, h *history) {
	a, id := approval{party: actorOf(e), At: e.Time, Signed: e.Signature != ""}, config.UserID(e.Actor)
	if !h.rulesOut(id, e.Group) {
		a.groups = append(a.groups, e.Group)
	}
	for _, group := range r.terms.ApproverGroups() {
		lookedUp := func(s policy.Source) bool { return slices.Contains(r.LookedUp[s.Entry], id) }
		if slices.Contains(h.members(group).People, id) || slices.ContainsFunc(h.record.Groups[group].Sources, lookedUp) {
			a.groups = append(a.groups, group)
		}
	}
	r.Approvers = append(r.Approvers, a)
	r.reseat()
}

// rulesOut reports whether the recorded policy lists all of a group's members, and not this person.
func (h *history) rulesOut(id config.UserID, name config.GroupName) bool {
	group, recorded := h.record.Groups[name]
	return recorded && len(group.Sources) == 0 && !slices.Contains(group.Users, id)
}

// schedule takes the server's word for whose seats the approvers could fill, where the policy leaves that open.
func (r *row) schedule(e audit.Entry, h *history) {
	if !r.knowsQuorum && len(e.Seats) > 0 {
		r.terms.Quorum, r.knowsQuorum = quorumOf(e.Seats), true
	}
	for i, a := range r.Approvers {
		for _, seat := range e.Seats {
			if string(seat.By) == string(a.ID) && !h.rulesOut(seat.By, seat.Group) {
				r.Approvers[i].groups = append(r.Approvers[i].groups, seat.Group)
			}
		}
	}
	r.Seats = e.Seats
	r.reseat()
}

// dropApproval moves an approval to Dropped, and reports whether the request is still approved.
func (r *row) dropApproval(e audit.Entry) (approved bool) {
	if i := slices.IndexFunc(r.Approvers, func(a approval) bool { return string(a.ID) == string(e.Person) }); i >= 0 {
		dropped := r.Approvers[i]
		dropped.DroppedAt, dropped.DroppedWhy = e.Time, e.Detail
		r.Dropped, r.Approvers = append(r.Dropped, dropped), slices.Delete(r.Approvers, i, i+1)
	}
	for i, seat := range r.Seats {
		if seat.By == e.Person {
			r.Seats[i].By = ""
		}
	}
	r.reseat()
	return r.Review.State != "" || r.knowsQuorum && !r.Partial && r.asRequest().Approved()
}

func (r *row) reseat() {
	if r.knowsQuorum && !r.Partial {
		r.Seats = r.asRequest().Seating()
	}
}

// checkStart judges a start by the entries before it.
func (r *row) checkStart(h *history) startCheck {
	rebuilt := r.asRequest()
	switch {
	case h.frozen != nil && policy.Freezable(r.Operation):
		return startCheck{startFailed, "It started during a freeze."}
	case r.Partial:
		return startCheck{startUnchecked, "Some of its steps may be outside this slice."}
	case !r.Outcome.State.Open():
		return startCheck{startFailed, "It started when no such request was open."}
	case !r.verified:
		return startCheck{startFailed, "It started without its requester's code."}
	case !rebuilt.Approved():
		return startCheck{startFailed, fmt.Sprintf("It needed %s, and started with %d of %d seats filled and no break glass.",
			describe.Quorum(r.terms.Quorum), len(r.Seats)-r.Seats.Open(), len(r.Seats))}
	case r.fromPipeline() && len(r.Approvers) == 0:
		return startCheck{startFailed, "A pipeline's request needs an approval, and it started with none."}
	case !r.knowsQuorum && rebuilt.Glass == nil:
		return startCheck{startUnchecked, "The log does not say how many approvals it needed."}
	}
	return startCheck{Result: startPassed}
}
