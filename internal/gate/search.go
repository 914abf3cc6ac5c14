package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/runner"
)

// Each key that somebody presses may start a search, so a few of theirs can overlap.
const (
	maxSearches       = 24
	maxSearchesPerson = 6
)

var searchLimit = rateLimit{120, time.Minute}

var (
	errSearchFailed = refuse(Conflict, "The search failed. Tell whoever runs Countersign if it goes on.")
	errSearchSlow   = refuse(Conflict, "The search took too long. Try again, or type the value itself.")
)

// Search runs a parameter's search for one of the operation's requesters, who needs no device.
// It returns when the search's timeout passes or ctx ends, even if the command is slow to die.
func (g *Gate) Search(ctx context.Context, user UserID, name config.OperationName, paramName, typed string) (policy.Matches, error) {
	op, ok := g.policy.Operation(name)
	if !ok {
		return policy.Matches{}, ErrNoSuchOperation
	}
	param, _ := op.Param(paramName)
	if param.Search == nil {
		return policy.Matches{}, refuse(NotFound, "This field no longer has a search.")
	}
	try := attempt{verb: "search", operation: op.Name, groups: []config.GroupName{op.Requesters}}
	if err := g.look(ctx, user, try, func(tx *readTx, who *member) error { return tx.maySearch(who, op) }); err != nil {
		return policy.Matches{}, err
	}
	query, err := g.policy.Query(typed, g.Now())
	if err != nil {
		return policy.Matches{}, refusalFor(err)
	}
	if err := g.searches.begin(user, g.Now()); err != nil {
		return policy.Matches{}, err
	}
	warn := func(cause string) {
		g.searches.warning.Do(func() {
			g.opt.Log.Warn("a search does not work", "operation", op.Name, "param", param.Name, "cause", cause)
		})
	}
	job := runner.Job{Step: *param.Search, Dir: g.policy.Dir, Requester: string(user), Params: map[string]string{config.SearchQuery().Name: query}}
	ctx, cancel := context.WithTimeout(ctx, job.Step.Timeout)
	defer cancel()
	var lines []string
	ended := make(chan error, 1)
	go func() {
		var err error
		lines, err = runner.LookUp(ctx, job)
		g.searches.end(user)
		ended <- err
	}()
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	cut := errors.Is(err, runner.ErrTooMuchOutput)
	switch {
	case cut:
		lines = lines[:max(len(lines)-1, 0)] // the last one may be half a line
	case err != nil && ctx.Err() != nil:
		warn("it did not end in time")
		return policy.Matches{}, errSearchSlow
	case err != nil:
		warn(err.Error())
		return policy.Matches{}, errSearchFailed
	}
	found := policy.MatchesIn(lines, param)
	found.More = found.More || cut
	if found.Unusable > 0 {
		warn("it prints lines that do not start with a value of the parameter, before any tab")
	}
	return found, nil
}

func (tx *readTx) maySearch(who *member, op *config.Operation) error {
	switch err := cmp.Or(tx.mayDecide(), who.require(op.Requesters, "ask for "+string(op.Name))); {
	case err != nil:
		return err
	case tx.person(who.ID).Suspended:
		return errSuspended
	case tx.frozen(op.Name):
		return errFrozen
	}
	return nil
}

// searches limits one gate's searches. The counts are in memory, so that typing writes nothing to the database.
type searches struct {
	warning rate.Sometimes // a broken search fails for every key that is pressed

	mu      sync.Mutex
	running int
	people  map[UserID]searcher
}

type searcher struct {
	running int
	bucket  time.Time // when it is next full
}

func newSearches() *searches {
	return &searches{warning: rate.Sometimes{Interval: time.Minute}, people: map[UserID]searcher{}}
}

// begin takes a place for one command, which keeps it until end.
func (s *searches) begin(user UserID, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.people, func(_ UserID, p searcher) bool { return p.running == 0 && p.bucket.Before(now) })
	p := s.people[user]
	if s.running == maxSearches || p.running == maxSearchesPerson {
		return refuse(Busy, "Too many searches are running. Try again in a moment.")
	}
	if _, ok := searchLimit.take(&p.bucket, now); !ok {
		return refuse(TooSoon, "You are searching too quickly. Try again in a moment.")
	}
	s.running++
	p.running++
	s.people[user] = p
	return nil
}

func (s *searches) end(user UserID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.people[user]
	s.running--
	p.running--
	s.people[user] = p
}
