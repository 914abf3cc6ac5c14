package directory

import (
	"cmp"
	"context"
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

// Patient adapts a source for a host command that asks one question after another.
// It asks at a low priority, waits out rate limits, and stops
// asking once Slack seems to be down, since each question would wait for its timeout.
func Patient(source Source) Source { return &patient{Source: cmp.Or[Source](source, noSource{})} }

type patient struct {
	Source
	accounts, groups, owners streak // apart, since a missing scope fails only one kind
}

// A streak counts the failures in a row.
type streak struct {
	failures int
	cause    error
}

func (s *streak) ask(ctx context.Context, call func(context.Context) error) error {
	if s.failures >= maxFailures {
		return s.cause
	}
	ctx = priority.With(ctx, priority.Call)
	if s.cause = slackerr.WaitOut(ctx, longestWait, func() error { return call(ctx) }); s.cause != nil {
		s.failures++
	} else {
		s.failures = 0
	}
	return s.cause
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
