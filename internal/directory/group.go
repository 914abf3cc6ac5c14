package directory

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// A Group is one of the configuration's groups, as far as it could be resolved.
type Group struct {
	Members  []config.UserID // in order of id, whatever their status
	Failures []Failure       // there may be more members in these
	// Answers are what its user groups and look-ups have said.
	Answers map[config.Entry]request.Answer
	// Later has the members who are not called at once.
	Later map[config.UserID]config.Call

	perRequest []config.LookUp // they wait for [Roster.For]
	calls      map[config.Entry]config.Call
	why        Purpose
	sought     config.UserID // if set, nobody else is among the Members
}

// A Failure is a user group or look-up whose people are not known.
type Failure struct {
	Source config.Entry
	Err    error `json:"-"`
}

// Err says why the group may have more members, or is nil if all are known.
func (g Group) Err() error {
	if len(g.Failures) == 0 {
		return nil
	}
	return g.Failures[0].Err
}

// Unlisted returns the sources whose people are not known, including those that depend on a request.
func (g Group) Unlisted() (sources []config.Entry) {
	for _, failure := range g.Failures {
		sources = append(sources, failure.Source)
	}
	for _, l := range g.perRequest {
		sources = append(sources, l.Entry)
	}
	return sources
}

// resolve is the one function that turns a group's entries into people. It runs no command,
// and asks no further once it has found the person who is sought, if anybody is.
func (d *Directory) resolve(ctx context.Context, name config.GroupName, why Purpose, sought config.UserID) Group {
	entries := d.groups[name]
	g := Group{calls: entries.Later, why: why, sought: sought}
	for _, id := range entries.Users {
		g.admit(config.Entry(id), id)
	}
	for _, id := range entries.UserGroups {
		if g.has(sought) {
			break
		}
		members, err := d.source.Members(ctx, id, why.maxAge)
		if err != nil && why.lastKnown {
			members, _ = d.source.Members(ctx, id, anyAge)
		}
		g.add(config.Entry(id), request.Answer{People: members}, err)
	}
	for _, l := range entries.LookUps {
		if l.PerRequest() {
			g.perRequest = append(g.perRequest, l)
		} else {
			answer, err := d.sharedAnswer(l, why)
			g.add(l.Entry, answer, err)
		}
	}
	return g
}

// add takes a source's answer. With an error that is the last known one, which only a stop may go by.
func (g *Group) add(source config.Entry, answer request.Answer, err error) {
	if err != nil {
		g.Failures = append(g.Failures, Failure{source, err})
	} else {
		g.Answers = with(g.Answers, source, answer)
	}
	if err == nil || g.why.lastKnown {
		g.admit(source, answer.People...)
	}
}

// admit makes members of an entry's people. Somebody whom several entries list gets the earliest of their calls.
func (g *Group) admit(entry config.Entry, people ...config.UserID) {
	for _, id := range people {
		if g.sought != "" && id != g.sought {
			continue
		}
		call := g.calls[entry]
		if at, has := slices.BinarySearch(g.Members, id); !has {
			g.Members = slices.Insert(g.Members, at, id)
		} else if g.Later[id].After <= call.After {
			continue
		}
		if delete(g.Later, id); call.After > 0 {
			g.Later = with(g.Later, id, call)
		}
	}
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

func (g Group) has(id config.UserID) bool {
	_, found := slices.BinarySearch(g.Members, id)
	return found
}
