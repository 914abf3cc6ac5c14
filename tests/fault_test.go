//go:build unix

package tests

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

var (
	faultSeed     = flag.Uint64("fault.seed", 1, "the seed of TestFaults")
	faultRequests = flag.Int("fault.requests", len(drillPlots), "how many requests TestFaults makes at each site (the default or more)")
	faultKills    = flag.Int("fault.kills", 3, "how many servers it kills at random (3 or more), beside those that it kills during a command")
	faultLimits   = flag.Bool("fault.limits", false, "hold it to Slack's real rate limits")
)

const (
	drillFaultRate  = 0.02
	drillRequesters = 16
	drillAtOnce     = 12 // requests under way
	killsPerRound   = 40 // a round has one of each other fault
)

// A drill is a site where people go about their requests while everything fails. Each request is a
// [story] that follows a [plot], each [fault] strikes among them, and a [dossier] judges each story at the end.
type drill struct {
	*site
	postgres   *pgtest.Server // nil on SQLite
	random     *rand.Rand     // for the test's own goroutine
	requesters []*person
	approvers  []*person
	board      cardBoard

	revision int // of the configuration
	edition  int // counts the redefinitions of the operation named fickle

	mu       sync.Mutex // for adding a story, for changing the processes, and for the stories' reading them
	stories  []*story
	replicas []*replica
	executor executorProcess
	aimed    int // kills of a server that was running a command

	struck map[string]int // by fault
}

func TestFaults(t *testing.T) {
	t.Parallel()
	var kills atomic.Int64
	sites := map[string]func(*testing.T){}
	for _, mode := range []config.SlackMode{config.SocketMode, config.HTTPMode} {
		sites["postgres_"+string(mode)] = func(t *testing.T) {
			// A crash would lose the latest commits, if the bot did not insist on durable ones.
			kills.Add(newDrill(t, mode, pgtest.Start(t, "synchronous_commit = off", "wal_writer_delay = 10s")).run(3))
		}
		sites["sqlite_"+string(mode)] = func(t *testing.T) { kills.Add(newDrill(t, mode, nil).run(1)) }
	}
	runSideBySide(t, sites)
	t.Logf("%d servers were killed in all", kills.Load())
}

func newDrill(t *testing.T, mode config.SlackMode, postgres *pgtest.Server) *drill {
	opt := siteOptions{mode: mode, files: drillScripts, sim: slacksim.Options{Seed: *faultSeed, TLS: true, Host: "slack.test"}}
	opt.env = []string{"PROD_EXECUTOR_SECRET=" + executorSecret}
	if *faultLimits {
		opt.sim.RateScale = 1
	}
	if postgres != nil {
		opt.database = postgres.Database(t)
	}
	d := &drill{site: newSite(t, opt), postgres: postgres, random: rand.New(rand.NewPCG(*faultSeed, 1)), struck: map[string]int{}}
	// A killed server acknowledges nothing, and takes its Retry-After with it.
	d.excused = []slacksim.Rule{slacksim.LateAck, slacksim.EarlyRetry, slacksim.BadAck} // for the last, see checkAcks
	d.approvers = []*person{d.super1, d.super2, d.bystander}
	d.sim.SetGroup(supervisorsGroup, d.super1.id, d.super2.id, d.bystander.id)

	for n := range *faultRequests {
		s := d.newStory(n)
		if n < drillRequesters || s.plot.locksOut {
			s.requester = d.addPerson(slacksim.User{ID: slacksim.UserID(fmt.Sprintf("U0PERSON%d", n))})
			d.requesters = append(d.requesters, s.requester)
		}
		for s.requester == nil {
			if earlier := d.stories[d.random.IntN(drillRequesters)]; !earlier.plot.locksOut {
				s.requester = earlier.requester
			}
		}
		d.stories = append(d.stories, s)
	}
	d.random.Shuffle(len(d.stories), func(i, j int) { d.stories[i], d.stories[j] = d.stories[j], d.stories[i] })
	d.enrol(d.requesters...)
	d.requesters = append(d.requesters, d.requester)
	return d
}

// run returns how many servers were killed.
func (d *drill) run(replicas int) (kills int64) {
	began := time.Now()
	d.deploy(replicas)
	d.sim.SetFaultRate(drillFaultRate)
	d.makeTrouble()
	d.sim.SetFaultRate(0)
	d.cutOffInPeace()
	if d.t.Failed() {
		return d.kills()
	}
	d.judge()
	if d.postgres != nil && !d.t.Failed() {
		d.loseCommits()
	}
	d.checkAcks()
	d.checkTrouble()
	d.t.Logf("seed %d, %v", *faultSeed, time.Since(began).Round(time.Second))
	return d.kills()
}

// makeTrouble plays every story, and strikes as the faults fall due.
func (d *drill) makeTrouble() {
	ctx, cancel := context.WithCancel(d.t.Context())
	stories, due := d.allStories(), make(chan fault)
	kills, others := slices.Repeat([]fault{{"random kills", (*drill).kill}}, *faultKills), d.otherFaults(max(1, *faultKills/killsPerRound))
	done := inBackground(func() { d.playAll(ctx, stories, due, kills, others) })
	defer func() { cancel(); <-done }()
	d.tend(done, due)
}

// tend replaces the processes that die, and strikes with what is due, until done.
func (d *drill) tend(done <-chan struct{}, due <-chan fault) {
	for ended := false; !ended; d.replaceKilled() {
		select {
		case f := <-due:
			time.Sleep(time.Duration(d.random.IntN(300)) * time.Millisecond)
			f.strike(d)
			d.struck[f.name]++
		case <-time.After(50 * time.Millisecond):
		case <-done:
			ended = true
		}
	}
}

// playAll spreads each list of faults evenly among the stories' starts.
func (d *drill) playAll(ctx context.Context, stories []*story, due chan<- fault, lists ...[]fault) {
	var playing sync.WaitGroup
	defer playing.Wait()
	slots := make(chan struct{}, drillAtOnce)
	for i, s := range stories {
		if slots <- struct{}{}; ctx.Err() != nil || d.t.Failed() {
			return
		}
		playing.Go(func() {
			defer func() { <-slots }()
			s.play(ctx)
		})
		for _, faults := range lists {
			for _, f := range faults[i*len(faults)/len(stories) : (i+1)*len(faults)/len(stories)] {
				select {
				case due <- f:
				case <-ctx.Done():
				}
			}
		}
	}
}

// playExtra adds a story that a fault needs at a certain moment.
func (d *drill) playExtra(p plot) (done <-chan struct{}) {
	s := d.newStory(len(d.allStories()))
	s.plot, s.requester = p, d.requester
	d.add(s)
	done = inBackground(func() { s.play(d.t.Context()) })
	d.t.Cleanup(func() { <-done })
	return done
}

func (d *drill) add(s *story) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stories = append(d.stories, s)
}

func (d *drill) allStories() []*story {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.stories)
}

// cutOffInPeace kills a server during a command after the other faults are over, if a random
// kill came first each time that a story tried to.
func (d *drill) cutOffInPeace() {
	for try := 0; d.aimed == 0 && try < 3 && !d.t.Failed(); try++ {
		d.tend(d.playExtra(cutOffPlot), nil)
	}
}

func inBackground(act func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		act()
	}()
	return done
}
