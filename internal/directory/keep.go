package directory

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/retry"
)

// A Snapshot is what Slack said about the groups of one configuration and their
// members. It says nothing about the rest of the workspace.
type Snapshot struct {
	Taken      time.Time                                      `json:"taken"`
	Config     request.Digest                                 `json:"config"` // of the groups
	Accounts   map[config.UserID]answer[Account]              `json:"accounts"`
	UserGroups map[config.UserGroupID]answer[[]config.UserID] `json:"user_groups"`
}

// A Store keeps one snapshot for all the servers of an installation.
type Store interface {
	// LoadDirectory returns nil unless a snapshot is stored that the master key vouches for.
	LoadDirectory(context.Context) (*Snapshot, error)
	SaveDirectory(context.Context, *Snapshot) error
}

const (
	// refreshEvery is well within [callAge], so that no call waits for a look-up.
	refreshEvery = 10 * time.Minute
	loadEvery    = time.Minute
)

// Keep refreshes what is known about the groups and their members until ctx ends. Whichever
// server first finds the stored snapshot old asks Slack, and the others read its answers.
func (c *Cache) Keep(ctx context.Context, groups map[config.GroupName]config.Group, store Store) {
	for ; ctx.Err() == nil; retry.Sleep(ctx, loadEvery) {
		if err := c.refresh(ctx, groups, store); err != nil && ctx.Err() == nil {
			c.log.Warn("cannot refresh what is known about people; will try again", "error", err)
		}
	}
}

func (c *Cache) refresh(ctx context.Context, groups map[config.GroupName]config.Group, store Store) error {
	stored, err := store.LoadDirectory(ctx)
	if err != nil {
		return err
	}
	if stored != nil && !stored.Taken.After(time.Now()) { // a later one was dated by a wrong clock
		c.restore(stored)
		if stored.Config == request.DigestOf(groups) && time.Since(stored.Taken) < refreshEvery {
			return nil
		}
	}
	c.mu.Lock()
	listing := c.list(needOf(interactAge))
	c.mu.Unlock()
	var groupsErr error
	for _, group := range groups {
		for _, id := range group.UserGroups {
			if groupsErr == nil {
				_, groupsErr = c.Members(ctx, id, interactAge)
			}
		}
	}
	listErr := listing.wait(ctx)
	snapshot := c.snapshot(groups)
	if err = errors.Join(groupsErr, listErr); err != nil {
		snapshot.Config = "" // the answers are worth storing, but without the digest no server takes them for a finished refresh
	}
	return errors.Join(err, store.SaveDirectory(ctx, snapshot))
}

func (c *Cache) snapshot(groups map[config.GroupName]config.Group) *Snapshot {
	s := &Snapshot{time.Now(), request.DigestOf(groups), map[config.UserID]answer[Account]{}, map[config.UserGroupID]answer[[]config.UserID]{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	addAccounts := func(ids []config.UserID) {
		for _, id := range ids {
			if known, ok := c.accounts[id]; ok {
				s.Accounts[id] = known
			}
		}
	}
	for _, group := range groups {
		addAccounts(group.Users)
		for _, id := range group.UserGroups {
			if known := c.group(id); !known.Asked.IsZero() {
				s.UserGroups[id] = known
				addAccounts(known.Value)
			}
		}
	}
	return s
}

// restore takes over the stored answers that are newer than this process's own. Each
// counts as well over [interactAge] old, whatever its date and whatever the clock does later.
// So none ever lets anybody ask, approve or start: they serve calls, stops and [Cache.Known].
func (c *Cache) restore(s *Snapshot) {
	now := time.Now()
	aged := func(asked time.Time) time.Time { return now.Add(-max(now.Sub(asked), 2*interactAge)) }
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, stored := range s.Accounts {
		keepNewer(c.accounts, id, answer[Account]{stored.Value, aged(stored.Asked)})
	}
	for id, stored := range s.UserGroups {
		if asked := aged(stored.Asked); asked.After(c.group(id).Asked) {
			c.groups[id] = answer[[]config.UserID]{stored.Value, asked}
		}
	}
}
