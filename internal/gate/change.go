package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// A change is one transaction. A failed write sticks as a failed read does, and
// rolls everything back: there is no change without its audit entry.
type change struct {
	*view
	tx     *sealingTx
	site   Installation
	events []audit.Entry

	// These are written once, at the end.
	dirtyPeople   []*Person
	dirtyRequests []*Request
	notices       []Notice
}

// A sealingTx keeps its last checkpoint, for the signer to hear of once it is committed.
type sealingTx struct {
	Tx
	sealed audit.Checkpoint
}

func (tx *sealingTx) AddCheckpoint(checkpoint audit.Checkpoint) error {
	tx.sealed = checkpoint
	return tx.Tx.AddCheckpoint(checkpoint)
}

// update runs fn as a transaction, unless a rekey or a move has taken the
// database away from this process.
func (g *Gate) update(ctx context.Context, fn func(*change) error) error {
	ctx, cancel := context.WithTimeout(ctx, databasePatience)
	defer cancel()
	return g.transact(ctx, func(c *change) error {
		if err := c.checkSite(); err != nil {
			return err
		}
		return fn(c)
	})
}

// updateRequest is update for one request.
func (g *Gate) updateRequest(ctx context.Context, id RequestID, fn func(*change, *Request) error) error {
	return g.update(ctx, func(c *change) error {
		r, err := c.request(id)
		if err != nil {
			return err
		}
		return fn(c, r)
	})
}

func (g *Gate) transact(ctx context.Context, fn func(*change) error) error {
	var c *change
	err := g.opt.Store.Update(ctx, func(tx Tx) error {
		c = &change{view: g.newView(tx), tx: &sealingTx{Tx: tx}}
		c.site = c.installation()
		if err := fn(c); c.err != nil || err != nil {
			return cmp.Or(c.err, err)
		}
		c.flush()
		return c.err
	})
	if err == nil {
		c.committed()
	}
	return err
}

func (c *change) checkSite() error { return c.Gate.checkSite(c.site) }

func (c *change) flush() {
	for _, p := range c.dirtyPeople {
		c.fail(c.tx.SavePerson(p))
	}
	for _, r := range c.dirtyRequests {
		c.fail(c.tx.SaveRequest(r))
	}
	for _, n := range c.notices {
		c.fail(c.tx.AddNotice(n.newID(), n, c.now))
	}
}

func (c *change) committed() {
	c.signer.Committed(c.tx.sealed)
	for _, event := range c.events {
		c.opt.Observe(event)
	}
	if len(c.notices) > 0 {
		c.mail.raise()
	}
	if slices.ContainsFunc(c.dirtyRequests, func(r *Request) bool { return r.dueAt(c.now) }) {
		c.work.raise()
	}
}

func (c *change) saveSite() { c.fail(c.tx.SaveInstallation(c.site)) }

func (c *change) savePerson(p *Person) { c.dirtyPeople = appendNew(c.dirtyPeople, p) }

func (c *change) saveRequest(r *Request) { c.dirtyRequests = appendNew(c.dirtyRequests, r) }

// notify queues a message.
func (c *change) notify(n Notice) { c.notices = appendNew(c.notices, n) }

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// An author is who an audit entry says acted.
type author struct {
	id    audit.Actor
	name  string
	group config.GroupName
}

var server = author{id: audit.Server}

// record appends to the audit log.
func (c *change) record(by author, e audit.Entry) *audit.Entry {
	e.Time, e.Actor, e.Name, e.Group = c.now, by.id, by.name, by.group
	c.fail(c.signer.Append(c.tx, e))
	c.events = append(c.events, e)
	return &e
}

// announce records an event, and tells the channel and the person it befell.
func (c *change) announce(by author, e audit.Entry) {
	entry := c.record(by, e)
	c.notify(Notice{Kind: EventNotice, Entry: entry})
	if e.Person != "" {
		c.notify(Notice{Kind: EventNotice, Entry: entry, To: e.Person})
	}
}

// advance records a step in a request's life, and saves the request and its card.
func (c *change) advance(r *Request, by author, e audit.Entry) {
	e.Request, e.Operation = string(r.ID), r.Operation
	c.record(by, e)
	c.redraw(r)
}

// redraw saves a request and brings its card up to date.
func (c *change) redraw(r *Request) {
	c.saveRequest(r)
	if r.hasCard() {
		c.notify(Notice{Kind: CardNotice, Request: r.ID})
	}
}
