package gate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// A Directory says who people are. It may answer from memory if it asked no
// longer than maxAge ago.
type Directory interface {
	Account(ctx context.Context, id UserID, maxAge time.Duration) (Account, error)
	Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]UserID, error)
}

// An Account is a person's entry in the directory.
type Account struct {
	ID       UserID
	Name     string
	Zone     string // the person's own time zone, which no rule uses
	Standing Standing
}

// A Standing says what kind of account it is. Only a FullMember can do anything.
type Standing string

// The standings, worded to follow "is".
const (
	FullMember  Standing = "a full member"
	Guest       Standing = "a guest"
	Bot         Standing = "a bot"
	Deactivated Standing = "deactivated"
	Outsider    Standing = "from another organisation"
)

func (a Account) author(group config.GroupName) author {
	return author{audit.Actor(a.ID), a.Name, group}
}

const (
	interactionMaxAge = 60 * time.Second
	afresh            = time.Duration(0)
	lookupTimeout     = 2 * time.Second
)

// An actor is a person with what the directory said about them.
type actor struct {
	Account
	groups map[config.GroupName]membership
}

type membership int

const (
	outside membership = iota
	inside
	unconfirmed
)

// identify looks up a person and their place in the given groups. It always
// returns an actor, so that a refusal can name them.
func (g *Gate) identify(ctx context.Context, id UserID, maxAge time.Duration, groups ...config.GroupName) (*actor, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	who := &actor{Account{ID: id}, map[config.GroupName]membership{}}

	var lookups sync.WaitGroup
	var mu sync.Mutex
	for _, name := range append(groups, config.Admins) {
		mu.Lock()
		if group := g.cfg.Groups[name]; slices.Contains(group.Users, id) {
			who.groups[name] = inside
		} else if _, asked := who.groups[name]; !asked && len(group.UserGroups) > 0 {
			who.groups[name] = unconfirmed
			lookups.Go(func() {
				m := g.memberOf(ctx, id, group.UserGroups, maxAge)
				mu.Lock()
				defer mu.Unlock()
				who.groups[name] = m
			})
		}
		mu.Unlock()
	}
	account, err := g.opt.Directory.Account(ctx, id, maxAge)
	lookups.Wait()
	if err != nil {
		g.opt.Log.Warn("cannot look up a person", "user", id, "error", err)
		return who, refuse(Unconfirmed, "Slack did not confirm the account in time, so the answer is no for now.")
	}
	const maxName = 64
	who.Name, who.Zone, who.Standing = clip(account.Name, maxName), account.Zone, account.Standing
	if who.Standing != FullMember {
		return who, refuse(Forbidden, "The account is "+string(who.Standing)+", and only full members of this organisation can use Countersign.")
	}
	return who, nil
}

func (g *Gate) memberOf(ctx context.Context, id UserID, userGroups []config.UserGroupID, maxAge time.Duration) membership {
	result := outside
	for _, userGroup := range userGroups {
		members, err := g.opt.Directory.Members(ctx, userGroup, maxAge)
		if err != nil {
			g.opt.Log.Warn("cannot list a user group", "group", userGroup, "error", err)
			result = unconfirmed
		} else if slices.Contains(members, id) {
			return inside
		}
	}
	return result
}

func (a *actor) in(group config.GroupName) bool { return a.groups[group] == inside }

// require refuses unless the actor is known to be in the group.
func (a *actor) require(group config.GroupName, toDo string) error {
	switch {
	case a.in(group):
		return nil
	case a.groups[group] == unconfirmed:
		return refuse(Unconfirmed, "Slack did not confirm the members of "+string(group)+" in time, so the answer is no for now.")
	case group == "":
		return refuse(Forbidden, "No group is configured to "+toDo+".")
	}
	return refuse(Forbidden, "Only members of "+string(group)+" can "+toDo+".")
}

// Members lists a group's people in order of id, whatever their standing.
func Members(ctx context.Context, dir Directory, group config.Group) ([]UserID, error) {
	all := slices.Clone(group.Users)
	for _, id := range group.UserGroups {
		members, err := dir.Members(ctx, id, interactionMaxAge)
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
