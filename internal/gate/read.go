package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

// A readTx reads the store. Its first error overrules whatever the caller
// concludes, so rules need no check after every read. It returns the same
// pointer for the same record, so that two rules cannot overwrite each other.
type readTx struct {
	policy  *policy.Policy
	keys    *keys
	db      Reader
	now     time.Time        // when the transaction began, by which every rule goes
	clock   func() time.Time // only to compare with the database's
	adopted *request.Digest  // see mayDecide
	err     error

	superseded   *bool // what mayDecide found, if it was asked
	installation *Installation
	people       map[UserID]*Person
	requests     map[request.ID]*request.Request
}

func (g *Gate) newReadTx(db Reader) *readTx {
	return &readTx{
		policy: g.policy, keys: g.keys, db: db, now: g.Now(), clock: g.opt.Now, adopted: g.adopted.Load(),
		people: map[UserID]*Person{}, requests: map[request.ID]*request.Request{},
	}
}

// databaseTimeout bounds each transaction. After a failover a connection can
// stay open and silent, and would hold up all work and messages.
const databaseTimeout = 10 * time.Second

func (g *Gate) read(ctx context.Context, fn func(*readTx) error) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	return g.opt.Store.View(ctx, func(db Reader) error {
		tx := g.newReadTx(db)
		defer g.noteSuperseded(tx)
		err := fn(tx)
		return cmp.Or(tx.err, err)
	})
}

// fetch is read for one value.
func fetch[T any](ctx context.Context, g *Gate, fn func(*readTx) (T, error)) (value T, err error) {
	err = g.read(ctx, func(tx *readTx) error {
		value, err = fn(tx)
		return err
	})
	return value, err
}

func (g *Gate) load(ctx context.Context, id request.ID) (*request.Request, error) {
	return fetch(ctx, g, func(tx *readTx) (*request.Request, error) { return tx.request(id) })
}

func (tx *readTx) fail(err error) { tx.err = cmp.Or(tx.err, err) }

func (tx *readTx) site() *Installation {
	if tx.installation == nil {
		site, err := tx.db.Installation()
		tx.fail(err)
		tx.installation = &site
	}
	return tx.installation
}

// person returns a blank record for somebody who has none yet.
func (tx *readTx) person(id UserID) *Person {
	if tx.people[id] == nil {
		p, err := tx.db.Person(id)
		tx.fail(err)
		tx.people[id] = cmp.Or(p, &Person{ID: id})
	}
	return tx.people[id]
}

// readPeople saves a rule that will look at hundreds of people from making a query for each.
func (tx *readTx) readPeople(ids []UserID) {
	unread := slices.DeleteFunc(slices.Clone(ids), func(id UserID) bool { return tx.people[id] != nil })
	found, err := tx.db.PeopleAmong(unread)
	tx.fail(err)
	for _, id := range unread {
		tx.people[id] = &Person{ID: id}
	}
	for _, p := range found {
		tx.people[p.ID] = p
	}
}

func (tx *readTx) request(id request.ID) (*request.Request, error) {
	id = cleanID(id)
	if tx.requests[id] == nil && id.Valid() {
		r, err := tx.db.Request(id)
		tx.fail(err)
		tx.requests[id] = r
	}
	if tx.requests[id] == nil {
		return nil, errNoSuchRequest
	}
	return tx.requests[id], nil
}

func cleanID(typed request.ID) request.ID {
	return request.ID(strings.ToLower(keyboard.Clean(string(typed))))
}

// readAhead fetches in one query what would otherwise take up to four.
func (tx *readTx) readAhead(user UserID, id request.ID) {
	s, err := tx.db.Snapshot(user, cleanID(id))
	tx.fail(err)
	tx.keep(user, s)
}

// requestFor is request, for a rule that will also look at a person.
func (tx *readTx) requestFor(user UserID, id request.ID) (*request.Request, error) {
	tx.readAhead(user, id)
	return tx.request(id)
}

// keep remembers a snapshot's records. One that was read before stays, since a rule may have changed it.
func (tx *readTx) keep(user UserID, s Snapshot) []*request.Request {
	tx.installation = cmp.Or(tx.installation, &s.Installation)
	tx.people[user] = cmp.Or(tx.people[user], s.Person, &Person{ID: user})
	if p := s.Requester; p != nil {
		tx.people[p.ID] = cmp.Or(tx.people[p.ID], p)
	}
	return tx.keepRequests(s.Requests)
}

func (tx *readTx) keepRequests(read []*request.Request) []*request.Request {
	for i, r := range read {
		read[i] = cmp.Or(tx.requests[r.ID], r)
		tx.requests[r.ID] = read[i]
	}
	return read
}

const everyone UserID = ""

// live returns the requests that are not over yet.
func (tx *readTx) live() []*request.Request {
	live, err := tx.db.LiveRequests(everyone)
	tx.fail(err)
	return tx.keepRequests(live)
}

// open returns the requests that can still be stopped, of one requester or of everyone.
func (tx *readTx) open(requester UserID) []*request.Request {
	open, err := tx.db.OpenRequests(requester)
	tx.fail(err)
	return slices.DeleteFunc(tx.keepRequests(open), func(r *request.Request) bool { return !r.State.Open() })
}
