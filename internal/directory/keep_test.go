package directory

import (
	"context"
	"encoding/json"
	"maps"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

// A row is a [Store] in memory.
type row struct{ doc atomic.Pointer[[]byte] }

func (r *row) LoadDirectory(context.Context) (s *Snapshot, err error) {
	if doc := r.doc.Load(); doc != nil {
		err = json.Unmarshal(*doc, &s)
	}
	return s, err
}

func (r *row) SaveDirectory(_ context.Context, s *Snapshot) error {
	doc := request.Marshal(s)
	r.doc.Store(&doc)
	return nil
}

// serve starts a server's directory, and gives it a second.
func (c *company) serve(ctx context.Context, groups map[config.GroupName]config.Group, store Store) *Directory {
	cache := c.newCache()
	go cache.Keep(ctx, groups, store)
	time.Sleep(time.Second)
	return New(groups, cache, nil)
}

var oneRefresh = map[method]int{everybody: 5, allGroups: 1}

func TestReplicasShareOneRefresh(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		var store row
		first := c.serve(t.Context(), c.groups, &store)
		time.Sleep(10 * time.Second)
		replicas := []*Directory{first, c.serve(t.Context(), c.groups, &store)}
		for _, status := range []Status{FullMember, Deactivated} {
			for _, d := range replicas {
				told, err := d.MayBeTold(t.Context(), person(7), priority.Call)
				if account, _ := d.Known(person(7)); account.Status != status || told != (status == FullMember) || err != nil {
					t.Errorf("known as %q, and told: %v, %v; want %q", account.Status, told, err, status)
				}
			}
			c.wantCalls(t, oneRefresh)
			c.change(func() { c.statuses[person(7)] = Deactivated })
			time.Sleep(refreshEvery + 2*loadEvery)
		}
	})
}

func TestOnlyTheConfiguredGroupsAreStored(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		var store row
		few := map[config.GroupName]config.Group{team(0): c.groups[team(0)], config.Admins: {Users: []config.UserID{person(4999)}}}
		c.serve(t.Context(), few, &store)
		if s, err := store.LoadDirectory(t.Context()); err != nil || len(s.Accounts) != 11 || len(s.UserGroups) != 1 {
			t.Fatalf("stored %v, %v; want 11 people and one user group", s, err)
		}
		more := maps.Clone(few)
		more[team(1)] = c.groups[team(1)]
		if _, known := c.serve(t.Context(), more, &store).Known(person(10)); !known {
			t.Error("the people of a new group had to wait for the next refresh")
		}
	})
}

func TestStoredAnswersServeOnlyStops(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		var store row
		c.serve(t.Context(), c.groups, &store)
		c.change(func() { c.failures = map[method]error{onePerson: errDown, everybody: errDown, allGroups: errDown} })
		d := c.serve(t.Context(), c.groups, &store) // what it reads is two seconds old
		for _, why := range []Purpose{ToStart, ToInteract} {
			if who, err := d.Person(t.Context(), person(0), why, team(0)); err == nil || who.Doubt(team(0)) == nil {
				t.Errorf("%v accepted a stored answer: %v, %v", why, who, err)
			}
		}
		time.Sleep(time.Hour) // in which refreshes fail
		confirmAtOnce(t, c.serve(t.Context(), c.groups, &store), ToStop, 0, 1)
	})
}

func TestASnapshotFromTheFutureIsReplaced(t *testing.T) {
	inCompany(t, func(t *testing.T, c *company, _ *Directory) {
		var store row
		if err := store.SaveDirectory(t.Context(), &Snapshot{Taken: time.Now().Add(time.Hour), Config: request.DigestOf(c.groups)}); err != nil {
			t.Fatal(err)
		}
		c.serve(t.Context(), c.groups, &store)
		c.wantCalls(t, oneRefresh)
	})
}
