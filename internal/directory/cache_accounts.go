package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// Slack allows 100 look-ups of one person a minute, and has another quota for the list
// of everybody. Starts may use all of the first. Other callers share an allowance, and once
// half of that is spent the list is fetched, while people who are waiting use the rest.
const (
	allowancePerMinute = 50
	listAtMostEvery    = 30 * time.Second
	// maxPages ends a list that would go on for ever. Slack puts up to 1,000 people on a page.
	maxPages = 1000
)

// Known implements [Source].
func (c *Cache) Known(id config.UserID) (Account, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, ok := c.accounts[id]
	return known.Value, ok
}

// Account implements [Source].
func (c *Cache) Account(ctx context.Context, id config.UserID, maxAge time.Duration) (Account, error) {
	n := needOf(maxAge)
	c.mu.Lock()
	known, lookup := c.accounts[id], c.lookups[id]
	var err error
	if !known.Asked.After(n.renew) && !lookup.willMeet(n) {
		if err = c.spend(ctx, c.allowance, n); err == nil {
			lookup = c.lookUp(id)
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
		err = c.findInList(ctx, n, func() time.Time { return c.accounts[id].Asked }, err)
	}
	if err != nil {
		return Account{}, err
	}
	account, _ := c.Known(id)
	return account, nil
}

// spend takes one look-up from an allowance, or returns a rate limit. It needs the lock held.
func (c *Cache) spend(ctx context.Context, allowance *rate.Limiter, n need) error {
	if n.forStart {
		return nil
	}
	left, half := allowance.Tokens(), float64(allowance.Burst())/2
	if left < half+1 {
		c.list(n)
	}
	level, background := priority.Of(ctx)
	if background {
		left -= half
	}
	if background && level >= priority.Call && c.listing != nil && !c.listing.ended() {
		left = 0 // these come in hundreds, and the list is about to answer them
	}
	if left < 1 {
		return slackerr.Limited(time.Duration((1-left)/float64(allowance.Limit())*float64(time.Second)) + time.Millisecond)
	}
	allowance.Allow()
	return nil
}

// lookUp asks about one person. It needs the lock held.
func (c *Cache) lookUp(id config.UserID) *question {
	c.lookups[id] = ask(func(ctx context.Context, asked time.Time) error {
		account, err := c.slack.Account(ctx, id)
		c.mu.Lock()
		defer c.mu.Unlock()
		if latest := c.lookups[id]; latest != nil && latest.asked.Equal(asked) {
			delete(c.lookups, id)
		}
		if err == nil {
			account.ID = id
			c.keepAccount(account, asked)
		}
		return err
	})
	return c.lookups[id]
}

// list returns the latest list of everybody, and first begins a new one if that could
// tell the caller more. It needs the lock held.
func (c *Cache) list(n need) *question {
	last := c.listing
	if last == nil || last.ended() && time.Since(last.asked) >= listAtMostEvery && (last.err != nil || !last.asked.After(n.renew)) {
		c.listing = ask(c.listAccounts)
	}
	return c.listing
}

// findInList waits for the page that makes an answer recent enough; answered, which is called
// with the lock held, gives that answer's date. If no page does, it returns the error given.
func (c *Cache) findInList(ctx context.Context, n need, answered func() time.Time, otherwise error) error {
	c.mu.Lock()
	listing := c.list(n)
	c.mu.Unlock()
	for {
		c.mu.Lock()
		ended, found, nextPage := listing.ended(), answered().After(n.since), c.nextPage
		c.mu.Unlock()
		switch {
		case found:
			return nil
		case ended:
			return otherwise
		}
		select {
		case <-nextPage:
		case <-listing.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cache) listAccounts(ctx context.Context, began time.Time) error {
	cursor, hadAddresses := "", false
	for range maxPages {
		err := slackerr.WaitOut(ctx, longestWait, func() error {
			asked := time.Now()
			page, next, err := c.slack.Accounts(ctx, cursor)
			if err == nil {
				cursor = next
				hadAddresses = hadAddresses || slices.ContainsFunc(page, func(a Account) bool { return a.Address != "" })
				c.addPage(page, asked)
			}
			return err
		})
		if err != nil {
			return err
		}
		if cursor == "" {
			c.endList(began, hadAddresses)
			return nil
		}
	}
	return errors.New("the list of Slack's people does not end")
}

func (c *Cache) addPage(page []Account, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, account := range page {
		c.keepAccount(account, asked)
	}
	close(c.nextPage)
	c.nextPage = make(chan struct{})
}
