package directory

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
)

// Members implements [Source]. One call lists every user group, so a process makes
// at most one in each [startAge] for its starts, and one in 45 seconds for all else.
func (c *Cache) Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]config.UserID, error) {
	n := needOf(maxAge)
	c.mu.Lock()
	known := c.group(id)
	if !known.Asked.After(n.renew) && !c.groupsListing.willMeet(n) {
		c.groupsListing = ask(c.listGroups)
	}
	listing := c.groupsListing
	c.mu.Unlock()
	if known.Asked.After(n.since) {
		return known.Value, nil
	}
	if err := listing.wait(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, exists := c.groups[id]; !exists {
		c.log.Warn("a configured user group does not exist or is disabled, and so holds nobody", "group", id)
	}
	return c.group(id).Value, nil
}

// group returns the last answer about a user group. One that the last list lacked had
// no members then. It needs the lock held.
func (c *Cache) group(id config.UserGroupID) answer[[]config.UserID] {
	if known, exists := c.groups[id]; exists {
		return known
	}
	return answer[[]config.UserID]{Asked: c.groupsListed}
}

func (c *Cache) listGroups(ctx context.Context, asked time.Time) error {
	groups, err := c.slack.UserGroups(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groupsListed.After(asked) {
		return nil // a later question was answered first
	}
	clear(c.groups)
	c.groupsListed = asked
	for id, members := range groups {
		c.groups[id] = answer[[]config.UserID]{slices.Sorted(slices.Values(members)), asked}
	}
	return nil
}
