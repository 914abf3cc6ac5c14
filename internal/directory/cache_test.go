package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

type method string

const (
	onePerson  method = "users.info"
	everybody  method = "users.list"
	oneAddress method = "users.lookupByEmail"
	allGroups  method = "usergroups.list"

	headcount, pageSize = 5000, 1000
)

var errDown = errors.New("down")

// A company is a [Slack] in memory, with 5,000 people and 30 teams of ten. It
// answers with what held when it was asked.
type company struct {
	mu       sync.Mutex
	statuses map[config.UserID]Status
	teams    map[config.UserGroupID][]config.UserID
	groups   map[config.GroupName]config.Group // one for each team
	delay    time.Duration
	noScope  bool // for addresses
	failures map[method]error
	calls    map[method]int
}

func person(n int) config.UserID { return config.UserID(fmt.Sprintf("U%04d", n)) }

func team(n int) config.GroupName { return config.GroupName(fmt.Sprint("team", n)) }

// inCompany runs a test in simulated time, and lets the questions that it leaves end.
func inCompany(t *testing.T, test func(*testing.T, *company, *Directory)) {
	synctest.Test(t, func(t *testing.T) {
		c := &company{
			statuses: map[config.UserID]Status{}, teams: map[config.UserGroupID][]config.UserID{}, groups: map[config.GroupName]config.Group{},
			delay: 100 * time.Millisecond, failures: map[method]error{}, calls: map[method]int{},
		}
		for n := range 300 {
			id := config.UserGroupID(fmt.Sprint("S", n/10))
			c.teams[id] = append(c.teams[id], person(n))
			c.groups[team(n/10)] = config.Group{UserGroups: []config.UserGroupID{id}}
		}
		test(t, c, New(c.groups, c.newCache(), nil))
		time.Sleep(time.Hour)
	})
}

func (c *company) newCache() *Cache { return NewCache(c, 1, slog.New(slog.DiscardHandler)) }

func (c *company) change(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *company) call(m method, read func()) error {
	c.mu.Lock()
	c.calls[m]++
	read()
	delay, err := c.delay, c.failures[m]
	c.mu.Unlock()
	time.Sleep(delay)
	return err
}

func (c *company) account(id config.UserID) Account {
	account := Account{ID: id, Name: "Sample " + string(id), Status: cmp.Or(c.statuses[id], FullMember)}
	if !c.noScope {
		account.Address = addressOf(id)
	}
	return account
}

func (c *company) Account(_ context.Context, id config.UserID) (account Account, err error) {
	err = c.call(onePerson, func() { account = c.account(id) })
	return account, err
}

func (c *company) Accounts(_ context.Context, cursor string) (page []Account, next string, err error) {
	first, _ := strconv.Atoi(cursor)
	err = c.call(everybody, func() {
		for n := range pageSize {
			page = append(page, c.account(person(first+n)))
		}
	})
	if first+pageSize < headcount {
		next = strconv.Itoa(first + pageSize)
	}
	return page, next, err
}

func (c *company) UserGroups(context.Context) (teams map[config.UserGroupID][]config.UserID, err error) {
	err = c.call(allGroups, func() { teams = maps.Clone(c.teams) })
	return teams, err
}

// wantCalls checks the calls since it was last called.
func (c *company) wantCalls(t *testing.T, want map[method]int) {
	t.Helper()
	synctest.Wait()
	c.change(func() {
		if !maps.Equal(c.calls, want) {
			t.Errorf("Slack got the calls %v, want %v", c.calls, want)
		}
		clear(c.calls)
	})
}

// confirms reports whether person n is found to be a full member, and in their team if they have one.
func confirms(ctx context.Context, d *Directory, n int, why Purpose) bool {
	who, err := d.Person(ctx, person(n), why, slices.Collect(maps.Keys(d.groups))...)
	return err == nil && who.Status == FullMember && who.In(team(n/10)) == (n < 300)
}

func confirmAtOnce(t *testing.T, d *Directory, why Purpose, first, count int) {
	t.Helper()
	var all sync.WaitGroup
	for n := first; n < first+count; n++ {
		all.Go(func() {
			if !confirms(t.Context(), d, n, why) {
				t.Errorf("%s was not confirmed", person(n))
			}
		})
	}
	all.Wait()
}

func TestStartsShareAnswersForFiveSeconds(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		asked := time.Now()
		confirmAtOnce(t, d, ToStart, 0, 60)
		c.change(func() { c.teams["S0"], c.statuses[person(10)] = nil, Deactivated })
		time.Sleep(time.Until(asked.Add(5*time.Second - 1)))
		confirmAtOnce(t, d, ToStart, 0, 60)
		c.wantCalls(t, map[method]int{onePerson: 60, allGroups: 1})
		time.Sleep(time.Nanosecond)
		if confirms(t.Context(), d, 0, ToStart) || confirms(t.Context(), d, 10, ToStart) {
			t.Error("a start rested on an answer to a question that was five seconds old")
		}
	})
}

func TestACrowdLeavesHalfTheLookupsToStarts(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		confirmAtOnce(t, d, ToInteract, 4000, 1000)
		c.wantCalls(t, map[method]int{onePerson: 50, everybody: 5, allGroups: 1})
		confirmAtOnce(t, d, ToStart, 0, 1)
		time.Sleep(startAge)
		confirmAtOnce(t, d, ToStart, 0, 40)
		c.wantCalls(t, map[method]int{onePerson: 40, allGroups: 1})
	})
}

func TestAStartThatSlackLimitsTurnsToTheList(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		c.failures[onePerson] = slackerr.Limited(time.Minute)
		confirmAtOnce(t, d, ToStart, 0, 20)
		time.Sleep(startAge)
		if confirms(t.Context(), d, 0, ToStart) {
			t.Error("a start rested on an old list")
		}
	})
}

func TestWhoeverTheListLacksIsLookedUpAlone(t *testing.T) {
	const colleague = headcount + 1 // of another workspace
	inCompany(t, func(t *testing.T, _ *company, d *Directory) {
		confirmAtOnce(t, d, ToInteract, 0, 100)
		_, err := d.Account(t.Context(), person(colleague), ToInteract)
		wait, limited := slackerr.RetryAfter(err)
		if _, known := d.Known(person(colleague)); known || !limited {
			t.Fatalf("without an allowance, known is %v and the error %v", known, err)
		}
		time.Sleep(wait)
		confirmAtOnce(t, d, ToInteract, colleague, 1)
	})
}

func TestHundredsOfCallsShareOneList(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		ctx := priority.With(t.Context(), priority.Call)
		for _, want := range []error{ErrPending, nil} {
			for n := range 301 {
				if told, err := d.MayBeTold(ctx, person(n*16), priority.Call); !errors.Is(err, want) || told != (want == nil) {
					t.Fatalf("%s: %v, %v; want %v", person(n*16), told, err, want)
				}
			}
			time.Sleep(time.Second)
		}
		c.wantCalls(t, map[method]int{onePerson: 25, everybody: 5})
	})
}

func TestALoneApproverDoesNotWaitForTheList(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		lone, ctx := person(headcount-1), priority.With(t.Context(), priority.Call)
		c.delay, c.groups["lone"] = 900*time.Millisecond, config.Group{Users: []config.UserID{lone}}
		d := c.serve(t.Context(), c.groups, &row{}) // four of the list's five pages are still to come
		for n := range 300 {
			if _, err := d.MayBeTold(ctx, person(4000+n), priority.Call); !errors.Is(err, ErrPending) {
				t.Fatalf("got %v, want to wait for the list", err)
			}
		}
		d.Roster(t.Context(), ToNotify, "lone")
		time.Sleep(time.Second)
		if told, err := d.MayBeTold(ctx, lone, priority.Call); !told {
			t.Errorf("not told after one look-up's time: %v", err)
		}
	})
}

func TestAReportGoesOnWithoutTheList(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		c.failures[everybody] = errDown
		d := New(c.groups, Patient(c.newCache()), nil)
		for n := range 100 {
			if _, err := d.Account(t.Context(), person(n), ToReport); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestSomebodyActiveNeverWaits(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		confirmAtOnce(t, d, ToInteract, 0, 1)
		for range 20 {
			time.Sleep(10 * time.Second)
			before := time.Now()
			if confirmAtOnce(t, d, ToInteract, 0, 1); time.Since(before) > 0 {
				t.Fatal("they waited")
			}
		}
		c.wantCalls(t, map[method]int{onePerson: 5, allGroups: 5})
	})
}

func TestASlowAnswerServesTheNextCallerButReplacesNoNewerOne(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		c.delay = 3 * time.Second
		if confirms(t.Context(), d, 0, ToInteract) || !confirms(t.Context(), d, 0, ToInteract) {
			t.Error("the first caller did not give up, or the second did not get their answer")
		}
		c.wantCalls(t, map[method]int{onePerson: 1, allGroups: 1})

		time.Sleep(time.Minute)
		c.change(func() { c.delay = 9 * time.Second })
		confirms(t.Context(), d, 0, ToInteract)
		c.change(func() { c.delay, c.teams["S0"], c.statuses[person(0)] = 0, nil, Guest })
		time.Sleep(3 * time.Second)
		for _, why := range []Purpose{ToStart, ToInteract} {
			if who, err := d.Person(t.Context(), person(0), why, team(0)); err != nil || who.Status != Guest || who.In(team(0)) {
				t.Errorf("got %v, %v; want the later answers", who, err)
			}
			time.Sleep(10 * time.Second)
		}
	})
}

func TestOnlyAStopMakesDoWithAnOldAnswer(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		confirmAtOnce(t, d, ToInteract, 0, 1)
		time.Sleep(time.Minute)
		c.change(func() { c.failures[onePerson], c.failures[allGroups] = errDown, errDown })
		if who, err := d.Person(t.Context(), person(0), ToInteract, team(0)); !errors.Is(err, errDown) || !errors.Is(who.Doubt(team(0)), errDown) {
			t.Errorf("got %v, %v; want the failures", who, err)
		}
		confirmAtOnce(t, d, ToStop, 0, 1)
	})
}

func TestAUserGroupThatIsGoneHoldsNobody(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, d *Directory) {
		confirmAtOnce(t, d, ToStart, 0, 1)
		c.change(func() { delete(c.teams, "S0") })
		time.Sleep(startAge)
		for range 2 {
			if group := d.Roster(t.Context(), ToStart, team(0))[team(0)]; len(group.Members) > 0 || group.Err() != nil {
				t.Errorf("got %v", group)
			}
		}
		c.wantCalls(t, map[method]int{onePerson: 1, allGroups: 2})
	})
}
