package directory

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

const (
	longestWait = 2 * time.Minute // for a rate limit
	// After this many failures in a row Slack is taken to be down.
	maxFailures = 3
)

// Patient adapts a source for work that has many questions and can wait, such as a report.
// It asks at a low priority, waits out rate limits, and stops
// asking once Slack seems to be down, since each question would wait for its timeout.
func Patient(source Source) Source { return &patient{Source: cmp.Or[Source](source, noSource{})} }

type patient struct {
	Source
	accounts, groups, owners streak // apart, since a missing scope fails only one kind
}

// A streak counts the failures in a row. Look-ups that run side by side share one.
type streak struct {
	mu       sync.Mutex
	failures int
	cause    error
}

func (s *streak) ask(ctx context.Context, call func(context.Context) error) error {
	s.mu.Lock()
	down, cause := s.failures >= maxFailures, s.cause
	s.mu.Unlock()
	if down {
		return cause
	}
	ctx = priority.With(ctx, priority.Call)
	err := slackerr.WaitOut(ctx, longestWait, func() error { return call(ctx) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause = err; err != nil {
		s.failures++
	} else {
		s.failures = 0
	}
	return err
}

func (p *patient) Account(ctx context.Context, id config.UserID, maxAge time.Duration) (account Account, err error) {
	err = p.accounts.ask(ctx, func(ctx context.Context) (err error) {
		account, err = p.Source.Account(ctx, id, maxAge)
		return err
	})
	return account, err
}

func (p *patient) Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) (members []config.UserID, err error) {
	err = p.groups.ask(ctx, func(ctx context.Context) (err error) {
		members, err = p.Source.Members(ctx, id, maxAge)
		return err
	})
	return members, err
}

func (p *patient) Owner(ctx context.Context, address Address, maxAge time.Duration) (owner config.UserID, err error) {
	err = p.owners.ask(ctx, func(ctx context.Context) (err error) {
		owner, err = p.Source.Owner(ctx, address, maxAge)
		return err
	})
	return owner, err
}
