package directory

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/config"
)

// Slack is what a [Cache] needs of Slack's API. Each method makes one call, and must
// time out by itself, since its context never ends.
type Slack interface {
	// Account looks up one person, who may belong to another workspace or organisation.
	Account(ctx context.Context, id config.UserID) (Account, error)
	// Accounts returns a page of the workspace's own people. The first page's cursor
	// is empty, and so is the one that the last page gives for the next.
	Accounts(ctx context.Context, cursor string) (page []Account, next string, err error)
	// Owner looks up the account that has an address. It is the zero account if there is none.
	Owner(ctx context.Context, address Address) (Account, error)
	// UserGroups returns the members of every user group.
	UserGroups(ctx context.Context) (map[config.UserGroupID][]config.UserID, error)
}

// A Cache is the [Source] that asks Slack. Callers share its answers, and the
// questions that are on their way. It outlasts a reload of the configuration.
type Cache struct {
	slack Slack
	log   *slog.Logger
	// allowance limits the look-ups of one person that are not for a start.
	allowance *rate.Limiter
	// addressAllowance does the same for the look-ups of one address.
	addressAllowance *rate.Limiter

	mu       sync.Mutex
	accounts map[config.UserID]answer[Account]
	lookups  map[config.UserID]*question // those on their way
	listing  *question                   // the latest list of everybody
	nextPage chan struct{}               // closed and replaced when a page of that list has come

	owners          map[Address]answer[config.UserID]
	ownerLookups    map[Address]*question // those on their way
	addressesListed time.Time             // an address that is not in the map was nobody's then
	addressesHidden bool                  // the last whole list showed no address

	groups        map[config.UserGroupID]answer[[]config.UserID]
	groupsListed  time.Time // a user group that is not in the map did not exist then
	groupsListing *question // the latest
}

// NewCache makes no call yet. The rate scale is 1, unless Slack is a simulator
// whose rate limits are that many times the real ones.
func NewCache(slack Slack, rateScale float64, log *slog.Logger) *Cache {
	allow := func(perMinute float64) *rate.Limiter {
		return rate.NewLimiter(rate.Limit(perMinute*rateScale/60), int(perMinute*rateScale))
	}
	return &Cache{
		slack: slack, log: log,
		allowance: allow(allowancePerMinute), addressAllowance: allow(addressesPerMinute),
		owners: map[Address]answer[config.UserID]{}, ownerLookups: map[Address]*question{},
		accounts: map[config.UserID]answer[Account]{}, lookups: map[config.UserID]*question{}, nextPage: make(chan struct{}),
		groups: map[config.UserGroupID]answer[[]config.UserID]{},
	}
}

// An answer is dated by when its question was asked, since it may have been out of
// date by the time that it came. The zero answer is older than any other.
type answer[V any] struct {
	Value V         `json:"value"`
	Asked time.Time `json:"asked"`
}

// keepNewer records an answer, unless a later question has been answered already.
func keepNewer[K comparable, V any](known map[K]answer[V], key K, a answer[V]) {
	if !known[key].Asked.After(a.Asked) {
		known[key] = a
	}
}

// A need says how recent a caller's answer must be.
type need struct {
	since time.Time // an answer must be from after this
	// Unless it is also from after renew, Slack is asked again ahead of time,
	// so that somebody who stays active never has to wait.
	renew    time.Time
	forStart bool
}

func needOf(maxAge time.Duration) need {
	since := time.Now().Add(-maxAge)
	if maxAge <= startAge {
		return need{since: since, renew: since, forStart: true} // asking ahead would only use up the quota
	}
	return need{since: since, renew: since.Add(maxAge / 4)}
}

// A question is some work with Slack. It outlives a caller who gives up, so
// that a slow answer still helps the next one.
type question struct {
	asked time.Time
	done  chan struct{}
	err   error // set before done is closed
}

func ask(work func(ctx context.Context, asked time.Time) error) *question {
	q := &question{asked: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(q.done)
		q.err = work(context.Background(), q.asked)
	}()
	return q
}

func (q *question) ended() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

// willMeet reports whether q, which may be nil, is on its way and recent enough to wait for.
func (q *question) willMeet(n need) bool { return q != nil && !q.ended() && q.asked.After(n.since) }

func (q *question) wait(ctx context.Context) error {
	select {
	case <-q.done:
		return q.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
