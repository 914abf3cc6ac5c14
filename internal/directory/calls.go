package directory

import (
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// Due returns the members who are to be called once a request has waited so long since its first
// call. That includes whoever knows of it already. If those of them who are able to approve
// cannot fill a seat, the people whose call for it would come next are due at once.
// If only people who are never called are left for such a seat, next names them. Otherwise it is nil.
func (r Roster) Due(quorum config.Quorum, waited time.Duration, knows, able func(config.UserID) bool) (due Roster, next *request.NextCall) {
	reached := map[config.GroupName]time.Duration{}
	// An answer that is on its way may fill its group's seats.
	quorum = slices.DeleteFunc(slices.Clone(quorum), func(s config.Seats) bool { return errors.Is(r[s.Group].Err(), ErrPending) })
	for {
		due = Roster{}
		for name, g := range r {
			due[name] = Group{Members: slices.DeleteFunc(slices.Clone(g.Members), func(id config.UserID) bool {
				return g.Later[id].After > max(waited, reached[name]) && !knows(id)
			})}
		}
		people := slices.DeleteFunc(due.Candidates(quorum), func(a request.Approver) bool { return !able(a.ID) })
		open := request.Assign(quorum, people).Open()
		// One more person may also help by freeing somebody who is in two groups.
		short := slices.DeleteFunc(request.GroupsOf(quorum), func(name config.GroupName) bool {
			return request.Assign(quorum, append(people, request.Approver{ID: "somebody", Groups: []config.GroupName{name}})).Open() == open
		})
		name, next := r.next(short, due, able)
		if next == nil || next.After == config.NeverCalled {
			return due, next
		}
		reached[name] = next.After
	}
}

// Next returns the next call for a seat of one of the groups, without its people, or nil if none is to come.
func (r Roster) Next(groups []config.GroupName, due Roster, able func(config.UserID) bool) *request.NextCall {
	if _, next := r.next(groups, due, able); next != nil && next.After != config.NeverCalled {
		return &request.NextCall{Call: next.Call}
	}
	return nil
}

// next returns the earliest call to able people who are not due yet, and which of the groups it is for.
func (r Roster) next(groups []config.GroupName, due Roster, able func(config.UserID) bool) (of config.GroupName, next *request.NextCall) {
	for _, name := range groups {
		for _, id := range r[name].Members {
			switch call := r[name].Later[id]; {
			case due.Has(name, id) || !able(id):
			case next == nil || call.After < next.After:
				of, next = name, &request.NextCall{Call: call, People: []config.UserID{id}}
			case call == next.Call && !slices.Contains(next.People, id):
				next.People = append(next.People, id)
			}
		}
	}
	return of, next
}
