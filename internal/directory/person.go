package directory

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/config"
)

// A Person is an account, with its place in the groups that were asked about.
type Person struct {
	Account
	Roster Roster // nobody else is among its members
}

// Person looks up somebody's account and their place in the groups, all at once. The
// error is the account's; a group's is left to [Person.Doubt]. For [ToStop] there is
// none: somebody of whom nothing is known is then taken for a full member.
func (d *Directory) Person(ctx context.Context, id config.UserID, why Purpose, names ...config.GroupName) (Person, error) {
	ctx, cancel := why.bound(ctx)
	defer cancel()
	groups := make([]Group, len(names))
	var lookups sync.WaitGroup
	for i, name := range names {
		if resolve := func() { groups[i] = d.resolve(ctx, name, why, id) }; len(d.groups[name].UserGroups) == 0 {
			resolve() // it asks Slack nothing, so it needs no goroutine
		} else {
			lookups.Go(resolve)
		}
	}
	account, err := d.Account(ctx, id, why)
	if err != nil && why.lastKnown {
		account.Status, err = cmp.Or(account.Status, FullMember), nil
	} else if err != nil {
		d.log.Warn("cannot look up a person", "user", id, "error", err)
	}
	lookups.Wait()
	who := Person{account, Roster{}}
	for i, name := range names {
		who.Roster[name] = groups[i]
		for _, failure := range groups[i].Failures {
			if slices.Contains(d.groups[name].UserGroups, config.UserGroupID(failure.Source)) { // a look-up's is logged as it runs
				d.log.Warn("cannot list a user group", "group", failure.Source, "error", failure.Err)
			}
		}
	}
	return who, err
}

// In reports whether the person is known to be in the group.
func (p Person) In(group config.GroupName) bool { return p.Roster.Has(group, p.ID) }

// Among returns those of the groups that the person is known to be in.
func (p Person) Among(groups []config.GroupName) []config.GroupName {
	return slices.DeleteFunc(slices.Clone(groups), func(g config.GroupName) bool { return !p.In(g) })
}

// Doubt says why it is not known whether the person is in the group, or is nil if it is known.
func (p Person) Doubt(group config.GroupName) error {
	if p.In(group) {
		return nil
	}
	return p.Roster[group].Err()
}

// Groups returns all that the person is known to be in, of those that were asked about.
func (p Person) Groups() []config.GroupName { return p.Roster.GroupsOf(p.ID) }
