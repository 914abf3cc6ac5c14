package gate

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// A view reads the store. Its first error sticks and overrules whatever the
// caller concludes, so rules can be written without a check after every read.
// It returns the same pointer for the same person or request, so that two
// rules in one transaction cannot overwrite each other.
type view struct {
	*Gate
	db       Reader
	now      time.Time
	err      error
	people   map[UserID]*Person
	requests map[RequestID]*Request
}

func (g *Gate) newView(db Reader) *view {
	return &view{Gate: g, db: db, now: g.Now(), people: map[UserID]*Person{}, requests: map[RequestID]*Request{}}
}

// databasePatience bounds each read and change. After a failover a connection
// can stay open and silent for good, and would hold up all work and messages.
const databasePatience = 10 * time.Second

func (g *Gate) view(ctx context.Context, fn func(*view) error) error {
	ctx, cancel := context.WithTimeout(ctx, databasePatience)
	defer cancel()
	return g.opt.Store.View(ctx, func(db Reader) error {
		v := g.newView(db)
		err := fn(v)
		return cmp.Or(v.err, err)
	})
}

func (v *view) fail(err error) { v.err = cmp.Or(v.err, err) }

func (v *view) installation() Installation {
	site, err := v.db.Installation()
	v.fail(err)
	return site
}

// person returns a blank record for somebody who has none yet.
func (v *view) person(id UserID) *Person {
	if v.people[id] == nil {
		p, err := v.db.Person(id)
		v.fail(err)
		v.people[id] = cmp.Or(p, &Person{ID: id})
	}
	return v.people[id]
}

func (v *view) request(id RequestID) (*Request, error) {
	id = RequestID(strings.ToLower(string(id)))
	if v.requests[id] == nil && requestID.MatchString(string(id)) {
		r, err := v.db.Request(id)
		v.fail(err)
		v.requests[id] = r
	}
	if v.requests[id] == nil {
		return nil, errNoSuchRequest
	}
	return v.requests[id], nil
}

// live returns the requests that are not over yet, of one requester or of all.
func (v *view) live(requester UserID) []*Request {
	live, err := v.db.LiveRequests(requester)
	v.fail(err)
	for i, r := range live {
		live[i] = cmp.Or(v.requests[r.ID], r)
		v.requests[r.ID] = live[i]
	}
	return live
}

const everyone UserID = ""

// load reads one request outside a transaction.
func (g *Gate) load(ctx context.Context, id RequestID) (r *Request, err error) {
	err = g.view(ctx, func(v *view) error {
		r, err = v.request(id)
		return err
	})
	return r, err
}
