package directory

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Roster is some of the configuration's groups, resolved.
type Roster map[config.GroupName]Group

// Roster resolves the named groups.
func (d *Directory) Roster(ctx context.Context, why Purpose, names ...config.GroupName) Roster {
	ctx, cancel := why.bound(ctx)
	defer cancel()
	roster := Roster{}
	for _, name := range names {
		if _, done := roster[name]; !done {
			roster[name] = d.resolve(ctx, name, why, "")
		}
	}
	if why.toCall {
		d.prepareCalls(ctx, roster)
	}
	return roster
}

// For completes the groups whose look-ups have placeholders, with one request's answers.
func (r Roster) For(answers request.Answers) Roster {
	complete := r
	for name, g := range r {
		if len(g.perRequest) == 0 {
			continue
		}
		g.Members, g.Failures, g.Answers, g.Later = slices.Clone(g.Members), slices.Clip(g.Failures), maps.Clone(g.Answers), maps.Clone(g.Later)
		for _, l := range g.perRequest {
			if answer, ran := answers[request.LookUpKey(l)]; ran {
				g.add(l.Entry, answer, failureOf(answer))
			} else {
				g.add(l.Entry, answer, ErrPending)
			}
		}
		g.perRequest, complete = nil, maps.Clone(complete)
		complete[name] = g
	}
	return complete
}

// prepareCalls begins to look up a few people ahead of their calls, at a higher priority. So
// they wait neither for the list of everybody nor for the hundreds of another request.
func (d *Directory) prepareCalls(ctx context.Context, roster Roster) {
	const few = 10
	var people []config.UserID
	for _, group := range roster {
		people = append(people, group.Members...)
	}
	if len(people) <= few {
		for _, id := range people {
			_, _ = d.MayBeTold(priority.With(ctx, priority.Card), id, priority.Call) // the call itself asks for the answer
		}
	}
}

// Listed resolves the groups as far as the configuration alone can.
func Listed(groups map[config.GroupName]config.Group) Roster {
	return New(groups, nil, nil).Roster(context.Background(), ToReport, slices.Collect(maps.Keys(groups))...)
}

// Err says why a group may have more members, or is nil if all are known.
func (r Roster) Err() error {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if err := r[name].Err(); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether the person is known to be in the group.
func (r Roster) Has(name config.GroupName, id config.UserID) bool {
	return r[name].has(id)
}

// GroupsOf returns those of the groups that the person is known to be in.
func (r Roster) GroupsOf(id config.UserID) []config.GroupName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name config.GroupName) bool { return !r.Has(name, id) })
}

// Doubt says why the person may be in more of the groups, or is nil if that is known.
func (r Roster) Doubt(id config.UserID) error {
	for name, group := range r {
		if id != "" && group.Err() != nil && !r.Has(name, id) {
			return group.Err()
		}
	}
	return nil
}

// Candidates lists the known members of a quorum's groups.
func (r Roster) Candidates(quorum config.Quorum) []request.Approver {
	return request.Candidates(quorum, func(name config.GroupName) []config.UserID { return r[name].Members })
}

// Unfilled counts the seats that would stay open even if everybody approved who is
// not left out. A group that is not wholly known gets the benefit of the doubt.
func (r Roster) Unfilled(quorum config.Quorum, leftOut func(config.UserID) bool) int {
	known := slices.DeleteFunc(slices.Clone(quorum), func(s config.Seats) bool { return len(r[s.Group].Unlisted()) > 0 })
	people := slices.DeleteFunc(r.Candidates(known), func(a request.Approver) bool { return leftOut(a.ID) })
	return request.Assign(known, people).Open()
}

// Active leaves out of a roster whoever was last known not to be a full member.
func (d *Directory) Active(roster Roster) Roster {
	active := Roster{}
	for name, group := range roster {
		group.Members = slices.DeleteFunc(slices.Clone(group.Members), func(id config.UserID) bool {
			account, known := d.Known(id)
			return known && account.Status != FullMember
		})
		active[name] = group
	}
	return active
}
