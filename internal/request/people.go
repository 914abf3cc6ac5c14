package request

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/verify"
)

// AskedBy reports whether the person is the requester, or holds its token.
func (t *Terms) AskedBy(id config.UserID) bool {
	return id == t.Requester || slices.Contains(t.Holders, id)
}

// Barred reports whether the person's approval can never count. Somebody who
// asked with a new device has yet to use an enrolled one, and may approve with it.
func (t *Terms) Barred(id config.UserID) bool {
	return (t.AskedBy(id) && t.Origin != NewDevice) || t.isFor(id) || slices.Contains(t.Excluded, id)
}

func (t *Terms) isFor(id config.UserID) bool { return t.For != "" && id == t.For }

// Benefits reports whether the person asked, is behind the request, or is named in a parameter.
func (t *Terms) Benefits(id config.UserID) bool { return t.AskedBy(id) || t.isFor(id) || t.names(id) }

func (t *Terms) names(id config.UserID) bool {
	for _, value := range t.Params {
		if id != "" && slices.Contains(strings.Split(value, ","), string(id)) {
			return true
		}
	}
	return false
}

// CertainlyBenefits is [Terms.Benefits] without what a stolen chat account or token could
// merely claim: a device has answered for the request, and only a job's issuer says who is behind it.
func (r *Request) CertainlyBenefits(id config.UserID) bool {
	return len(r.Proofs()) > 0 && (r.AskedBy(id) || r.names(id) || (r.Job != nil && r.isFor(id)))
}

// Abandoned reports whether the requester has gone, or the person behind the
// request, or everybody who holds its token.
func (t *Terms) Abandoned(gone func(config.UserID) bool) bool {
	return gone(t.Requester) || (t.For != "" && gone(t.For)) ||
		(len(t.Holders) > 0 && !slices.ContainsFunc(t.Holders, func(id config.UserID) bool { return !gone(id) }))
}

// ApproverGroups returns the groups whose members may deny the request, and approve it if they have a seat.
func (t *Terms) ApproverGroups() []config.GroupName { return GroupsOf(t.Quorum) }

// GroupsFor returns the groups that matter for a person's part: the requester
// must be in all of them, and anybody else in one.
func (r *Request) GroupsFor(id config.UserID) []config.GroupName {
	if id != r.Requester {
		return r.ApproverGroups()
	}
	groups := []config.GroupName{r.Requesters, r.RequesterIn}
	if r.Glass != nil {
		groups = append(groups, r.Glass.Proof.Group)
	}
	return slices.DeleteFunc(groups, func(g config.GroupName) bool { return g == "" })
}

// RequesterRole is the role in which the requester answers.
func (t *Terms) RequesterRole() verify.Role {
	if t.Origin == NewDevice {
		return verify.RoleEnroll
	}
	return verify.RoleRequest
}

// Role returns what a code means in the request's present state.
func (r *Request) Role() verify.Role {
	if r.State == Unverified {
		return r.RequesterRole()
	}
	return verify.RoleApprove
}

// Verified reports whether the requester has stood behind the request.
func (r *Request) Verified() bool { return r.Proof != nil || r.Origin == Pipeline }

// ApprovedBy reports whether the request has the person's approval.
func (r *Request) ApprovedBy(id config.UserID) bool {
	return slices.ContainsFunc(r.Approvals, func(p Proof) bool { return p.User == id })
}

// Seating matches the approvals, and any more, to the seats.
func (r *Request) Seating(more ...Approver) Seating {
	return r.seat(func(p Proof) []config.GroupName { return p.Groups }, more...)
}

func (r *Request) seat(groupsOf func(Proof) []config.GroupName, more ...Approver) Seating {
	var people []Approver
	for _, p := range r.Approvals {
		people = append(people, Approver{p.User, groupsOf(p)})
	}
	people = slices.DeleteFunc(append(people, more...), func(a Approver) bool { return r.Barred(a.ID) })
	for i, a := range people {
		if a.ID == r.Requester { // and not barred, so they vouch for their own new device
			people[i].Groups = r.ApproverGroups()
		}
	}
	return Assign(r.Quorum, people)
}

// FillsSeat reports whether a person's approval would fill one more seat, if need
// be by moving somebody who is in two groups.
func (r *Request) FillsSeat(a Approver) bool { return r.Seating(a).Open() < r.Seating().Open() }

// Approved reports whether every seat is filled, or glass has been broken.
func (r *Request) Approved() bool { return r.Glass != nil || r.Seating().Open() == 0 }

// Proofs returns the requester's proofs, and then the approvals.
func (r *Request) Proofs() (proofs []Proof) {
	if r.Proof != nil {
		proofs = append(proofs, *r.Proof)
	}
	if r.Glass != nil {
		proofs = append(proofs, r.Glass.Proof)
	}
	return append(proofs, r.Approvals...)
}

// Objected reports whether an open request has a denial that has yet to be checked.
func (r *Request) Objected() bool { return r.State.Open() && len(r.Objections) > 0 }

// RefusesCode says why an open request has no use for the code of a person in
// the given groups, or returns "".
func (r *Request) RefusesCode(a Approver) Cause {
	switch id := a.ID; {
	case r.State == Unverified && id == r.Requester:
		return ""
	case r.State == Unverified:
		return NotVerified
	case slices.Contains(r.Excluded, id):
		return Excluded
	case r.Barred(id):
		return OwnRequest
	case r.ApprovedBy(id):
		return AlreadyApproved
	case r.State != Pending:
		return FullyApproved
	case !r.FillsSeat(a):
		return NoOpenSeat
	case r.AwaitsPreview():
		return NoPreview
	}
	return ""
}
