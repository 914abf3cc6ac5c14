package request

import (
	"slices"

	"github.com/countersign-bot/countersign/config"
)

// An Approver is somebody who has approved or might, with the groups that they are in.
type Approver struct {
	ID     config.UserID
	Groups []config.GroupName
}

// A Seat is one approval that is wanted from a group.
type Seat struct {
	Group config.GroupName `json:"group"`
	By    config.UserID    `json:"by,omitempty"` // empty while it is open
}

// A Seating has every seat of a quorum, in the quorum's order.
type Seating []Seat

// Assign fills as many seats as can be, each with a different person. How many
// does not depend on the order of people. The caller leaves out those who are
// barred from approving.
func Assign(quorum config.Quorum, people []Approver) Seating {
	var seating Seating
	for _, seats := range quorum {
		seating = append(seating, slices.Repeat(Seating{{Group: seats.Group}}, seats.Count)...)
	}
	groups := map[config.UserID][]config.GroupName{}
	for _, person := range people {
		if _, seen := groups[person.ID]; !seen {
			groups[person.ID] = person.Groups
			seating.place(person.ID, groups, make([]bool, len(seating)))
		}
	}
	return seating
}

// place takes an open seat, or else one whose holder can move: it is the search
// for an augmenting path in a bipartite matching.
func (s Seating) place(id config.UserID, groups map[config.UserID][]config.GroupName, tried []bool) bool {
	for _, open := range []bool{true, false} {
		for i, seat := range s {
			if tried[i] || (seat.By == "") != open || !slices.Contains(groups[id], seat.Group) {
				continue
			}
			if tried[i] = true; open || s.place(seat.By, groups, tried) {
				s[i].By = id
				return true
			}
		}
	}
	return false
}

// Open counts the seats that nobody fills. With 0 the quorum is met.
func (s Seating) Open() (n int) {
	for _, seat := range s {
		if seat.By == "" {
			n++
		}
	}
	return n
}

// GroupsOf returns the groups that a quorum names.
func GroupsOf(quorum config.Quorum) (groups []config.GroupName) {
	for _, seats := range quorum {
		groups = append(groups, seats.Group)
	}
	return groups
}

// Candidates lists the members of a quorum's groups, for [Assign] to say whether
// they could meet it.
func Candidates(quorum config.Quorum, members func(config.GroupName) []config.UserID, barred ...config.UserID) (people []Approver) {
	index := map[config.UserID]int{}
	for _, seats := range quorum {
		for _, id := range members(seats.Group) {
			if slices.Contains(barred, id) {
				continue
			}
			if _, seen := index[id]; !seen {
				index[id], people = len(people), append(people, Approver{ID: id})
			}
			people[index[id]].Groups = append(people[index[id]].Groups, seats.Group)
		}
	}
	return people
}
