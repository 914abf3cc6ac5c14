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
	// Members returns them in order of id.
	Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]config.UserID, error)
	// Owner returns whose address it is, or "" if no active account has it. Without the
	// scope to find out it returns [ErrNoAddressScope].
	Owner(ctx context.Context, address Address, maxAge time.Duration) (config.UserID, error)
	// Known returns the last answer about a person, of any age. It neither waits nor asks.
	Known(id config.UserID) (Account, bool)
}

// A Directory resolves the groups of one configuration.
type Directory struct {
	groups map[config.GroupName]config.Group
	source Source
	log    *slog.Logger
	shared sharedAnswers
}

// New returns a directory. Without a source it knows only the ids that the groups
// list, and every other question fails with [ErrNoSource]. The log may be nil too.
func New(groups map[config.GroupName]config.Group, source Source, log *slog.Logger) *Directory {
	return &Directory{
		groups: groups, source: cmp.Or[Source](source, noSource{}), log: cmp.Or(log, slog.New(slog.DiscardHandler)),
		shared: sharedAnswers{last: map[config.Entry]answer[request.Answer]{}},
	}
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

func (noSource) Owner(context.Context, Address, time.Duration) (config.UserID, error) {
	return "", ErrNoSource
}

func (noSource) Known(config.UserID) (Account, bool) { return Account{}, false }

// A Purpose says how fresh an answer must be, and how long it may take.
type Purpose struct {
	maxAge  time.Duration
	timeout time.Duration // 0 leaves it to the context
	// lastKnown falls back on an answer of any age when a fresh one cannot be had.
	lastKnown bool
	// toCall says that the members of a roster are about to be called.
	toCall bool
}

// How old an answer may be.
const (
	// startAge lets starts share an answer. It is the pause before a held start is tried again, so each try gets a new one.
	startAge    = request.RecheckAfter
	interactAge = time.Minute
	callAge     = 15 * time.Minute
)

// The purposes. Doubt means no to a start, but must not prevent a stop.
var (
	ToStart    = Purpose{maxAge: startAge, timeout: 2 * time.Second}
	ToInteract = Purpose{maxAge: interactAge, timeout: 2 * time.Second}
	ToStop     = Purpose{maxAge: interactAge, timeout: 500 * time.Millisecond, lastKnown: true}
	// ToAdvise is for a check that only spares people trouble, and is not worth a wait.
	ToAdvise = Purpose{maxAge: interactAge, timeout: 400 * time.Millisecond}
	ToNotify = Purpose{maxAge: interactAge, toCall: true}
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
	return account.of(id), err
}

// Known returns what Slack last said about a person, however long ago, and false if it
// has said nothing. It neither waits nor asks, so it is for showing and never for deciding.
// A server refreshes the workspace's people every ten minutes.
func (d *Directory) Known(id config.UserID) (Account, bool) {
	account, known := d.source.Known(id)
	return account.of(id), known
}

func (a Account) of(id config.UserID) Account {
	a.ID, a.Name = id, plain.Clip(a.Name, MaxName)
	return a
}
