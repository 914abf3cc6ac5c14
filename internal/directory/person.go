package directory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/config"
)

// A Person is an account, with its place in the groups that were asked about.
type Person struct {
	Account
	places map[config.GroupName]place
}

type place struct {
	inside bool
	err    error // why nobody knows
}

// Person looks up somebody's account and their place in the groups, all at once. The
// error is the account's; a group's is left to [Person.Doubt]. For [ToStop] there is
// none: somebody of whom nothing is known is then taken for a full member.
func (d *Directory) Person(ctx context.Context, id config.UserID, why Purpose, groups ...config.GroupName) (Person, error) {
	ctx, cancel := why.bound(ctx)
	defer cancel()
	places := make([]place, len(groups))
	var lookups sync.WaitGroup
	for i, name := range groups {
		if len(d.groups[name].UserGroups) == 0 { // no look-up, so no goroutine
			places[i].inside = slices.Contains(d.groups[name].Users, id)
		} else {
			lookups.Go(func() { places[i] = d.placeIn(ctx, name, id, why) })
		}
	}
	account, err := d.Account(ctx, id, why)
	if err != nil && why.lastKnown {
		account.Status, err = cmp.Or(account.Status, FullMember), nil
	} else if err != nil {
		d.log.Warn("cannot look up a person", "user", id, "error", err)
	}
	lookups.Wait()
	who := Person{account, map[config.GroupName]place{}}
	for i, name := range groups {
		who.places[name] = places[i]
	}
	return who, err
}

func (d *Directory) placeIn(ctx context.Context, name config.GroupName, id config.UserID, why Purpose) place {
	group := d.resolve(ctx, name, why, id)
	for _, failure := range group.Failures {
		d.log.Warn("cannot list a user group", "group", failure.UserGroup, "error", failure.Err)
	}
	if slices.Contains(group.Members, id) {
		return place{inside: true}
	}
	return place{err: group.Err()}
}

// In reports whether the person is known to be in the group.
func (p Person) In(group config.GroupName) bool { return p.places[group].inside }

// Among returns those of the groups that the person is known to be in.
func (p Person) Among(groups []config.GroupName) []config.GroupName {
	return slices.DeleteFunc(slices.Clone(groups), func(g config.GroupName) bool { return !p.In(g) })
}

// Doubt says why it is not known whether the person is in the group, or is nil if it is known.
func (p Person) Doubt(group config.GroupName) error { return p.places[group].err }

// Groups returns all that the person is known to be in, of those that were asked about.
func (p Person) Groups() []config.GroupName { return p.Among(slices.Sorted(maps.Keys(p.places))) }
