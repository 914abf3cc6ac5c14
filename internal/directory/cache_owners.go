package directory

import (
	"context"
	"maps"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// Slack allows 50 look-ups of one address a minute. This many at once, and as many
// again over a minute, stay within that. The list of everybody answers the rest.
const addressesPerMinute = 25

// Owner implements [Source].
func (c *Cache) Owner(ctx context.Context, address Address, maxAge time.Duration) (config.UserID, error) {
	n := needOf(maxAge)
	c.mu.Lock()
	known, lookup := c.owner(address), c.ownerLookups[address]
	var err error
	if !known.Asked.After(n.since) && !lookup.willMeet(n) {
		if err = c.spend(ctx, c.addressAllowance, n); err == nil {
			lookup = c.lookUpOwner(address)
		}
	}
	c.mu.Unlock()
	if known.Asked.After(n.since) {
		return known.Value, nil
	}
	if err == nil {
		err = lookup.wait(ctx)
	}
	if _, limited := slackerr.RetryAfter(err); limited {
		err = c.findInList(ctx, n, func() time.Time { return c.owner(address).Asked }, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, limited := slackerr.RetryAfter(err); limited && c.addressesHidden {
		err = ErrNoAddressScope
	}
	if err != nil {
		return "", err
	}
	return c.owner(address).Value, nil
}

// owner returns the last answer about an address. One that the last whole list lacked was
// nobody's then. It needs the lock held.
func (c *Cache) owner(address Address) answer[config.UserID] {
	if known, exists := c.owners[address]; exists {
		return known
	}
	return answer[config.UserID]{Asked: c.addressesListed}
}

// lookUpOwner asks about one address. It needs the lock held.
func (c *Cache) lookUpOwner(address Address) *question {
	c.ownerLookups[address] = ask(func(ctx context.Context, asked time.Time) error {
		account, err := c.slack.Owner(ctx, address)
		c.mu.Lock()
		defer c.mu.Unlock()
		if latest := c.ownerLookups[address]; latest != nil && latest.asked.Equal(asked) {
			delete(c.ownerLookups, address)
		}
		if err != nil {
			return err
		}
		if account.ID != "" {
			c.keepAccount(account, asked)
		}
		if !account.canOwn() {
			account.ID = ""
		}
		keepNewer(c.owners, address, answer[config.UserID]{account.ID, asked})
		return nil
	})
	return c.ownerLookups[address]
}

// canOwn reports whether the account's address leads to it. A deactivated account's may
// have passed to somebody else, and another organisation can give its people any address.
func (a Account) canOwn() bool { return a.Status != Deactivated && a.Status != Outsider }

// keepAccount records what Slack said about a person and their address. It needs the lock held.
func (c *Cache) keepAccount(account Account, asked time.Time) {
	last := c.accounts[account.ID]
	if last.Asked.After(asked) {
		return
	}
	c.accounts[account.ID] = answer[Account]{account, asked}
	if c.owners[last.Value.Address].Value == account.ID {
		c.owners[last.Value.Address] = answer[config.UserID]{} // the address must be looked up again
	}
	if account.Address != "" && account.canOwn() {
		keepNewer(c.owners, account.Address, answer[config.UserID]{account.ID, asked})
	}
}

// endList notes that a whole list has come, so that an address which it lacks is nobody's.
// A list without any address says only that the scope is missing.
func (c *Cache) endList(asked time.Time, hadAddresses bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addressesHidden = !hadAddresses
	if hadAddresses {
		c.addressesListed = asked
		maps.DeleteFunc(c.owners, func(_ Address, known answer[config.UserID]) bool { return known.Asked.Before(asked) })
	}
}
