// Package directory is the one way to learn who somebody is and who is in a group,
// for the gate, the bot, doctor and the access review. Its calls may be slow, so
// none is made inside a transaction.
package directory

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A Source knows accounts and user groups. It may answer from memory if it asked
// no longer than maxAge ago, and then does so even if ctx has ended.
type Source interface {
	Account(ctx context.Context, id config.UserID, maxAge time.Duration) (Account, error)
	Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]config.UserID, error)
}

// A Directory resolves the groups of one configuration.
type Directory struct {
	groups map[config.GroupName]config.Group
	source Source
	log    *slog.Logger
}

// New returns a directory. Without a source it knows only the ids that the groups
// list, and every other question fails with [ErrNoSource]. The log may be nil too.
func New(groups map[config.GroupName]config.Group, source Source, log *slog.Logger) *Directory {
	return &Directory{groups, cmp.Or[Source](source, noSource{}), cmp.Or(log, slog.New(slog.DiscardHandler))}
}

// ErrNoSource is the answer of a directory that cannot ask Slack.
var ErrNoSource = errors.New("SLACK_BOT_TOKEN is not set")

type noSource struct{}

func (noSource) Account(context.Context, config.UserID, time.Duration) (Account, error) {
	return Account{}, ErrNoSource
}

func (noSource) Members(context.Context, config.UserGroupID, time.Duration) ([]config.UserID, error) {
	return nil, ErrNoSource
}

// A Purpose says how fresh an answer must be, and how long it may take.
type Purpose struct {
	maxAge  time.Duration
	timeout time.Duration // 0 leaves it to the context
	// lastKnown falls back on an answer of any age when a fresh one cannot be had.
	lastKnown bool
}

// The purposes. Doubt means no to a start, but must not prevent a stop.
var (
	ToStart = Purpose{timeout: 2 * time.Second}
	// ToStartAgain shares the answers that have come since a start's last try. If
	// each held request asked anew, together they would keep Slack's quotas empty.
	ToStartAgain = Purpose{maxAge: request.RecheckAfter, timeout: 2 * time.Second}
	ToInteract   = Purpose{maxAge: time.Minute, timeout: 2 * time.Second}
	ToStop       = Purpose{maxAge: time.Minute, timeout: 500 * time.Millisecond, lastKnown: true}
	// ToAdvise is for a check that only spares people trouble, and is not worth a wait.
	ToAdvise = Purpose{maxAge: time.Minute, timeout: 400 * time.Millisecond}
	ToNotify = Purpose{maxAge: time.Minute}
	// ToReport accepts answers for longer than a report takes, so that nothing is asked twice.
	ToReport = Purpose{maxAge: time.Hour}
)

const anyAge = 10 * 365 * 24 * time.Hour

func (p Purpose) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if p.timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, p.timeout)
}

// MaxName is the most bytes of a person's name that are kept.
const MaxName = 64

// Account looks a person up. With an error, the account holds nothing but the id,
// or for [ToStop] whatever was last known.
func (d *Directory) Account(ctx context.Context, id config.UserID, why Purpose) (Account, error) {
	ctx, cancel := why.bound(ctx)
	defer cancel()
	account, err := d.source.Account(ctx, id, why.maxAge)
	if err != nil && why.lastKnown {
		account, _ = d.source.Account(ctx, id, anyAge)
	}
	account.ID, account.Name = id, plain.Clip(account.Name, MaxName)
	return account, err
}
