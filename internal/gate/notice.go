package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
)

// A Notice is a message that the gate owes. It is queued in the transaction
// that causes it, and delivered at least once. Its JSON is its stored form.
type Notice struct {
	Kind       NoticeKind   `json:"kind"`
	To         UserID       `json:"to,omitempty"` // empty for the channel
	Request    RequestID    `json:"request,omitempty"`
	Reminder   bool         `json:"reminder,omitempty"`
	Entry      *audit.Entry `json:"entry,omitempty"`
	Checkpoint string       `json:"checkpoint,omitempty"`
}

// A NoticeKind says what a notice is about.
type NoticeKind string

// The kinds.
const (
	CardNotice       NoticeKind = "card"      // a request's card must show its present state
	ApproversNotice  NoticeKind = "approvers" // stands for a ReviewNotice to each; see Gate.FanOut
	ReviewNotice     NoticeKind = "review"
	OutcomeNotice    NoticeKind = "outcome"
	RevertNotice     NoticeKind = "revert"
	EventNotice      NoticeKind = "event"
	CheckpointNotice NoticeKind = "checkpoint"
)

// A NoticeID names a queued notice.
type NoticeID string

var noticeCount atomic.Uint32

// newID gives a card one id for good, so that its updates merge and only one
// replica draws it at a time. Other ids keep one transaction's notices in order.
func (n Notice) newID() NoticeID {
	if n.Kind == CardNotice {
		return NoticeID("card-" + n.Request)
	}
	return NoticeID(fmt.Sprintf("n-%08x-%.10s", noticeCount.Add(1), rand.Text()))
}

// A Delivery is a queued notice.
type Delivery struct {
	ID       NoticeID
	Version  int64
	Failures int
	Notice

	leaseEnds time.Time
}

// NextDeliveries waits for due notices, and keeps them from other replicas for
// the length of lease. Each must be passed to Delivered, Postpone or FanOut.
func (g *Gate) NextDeliveries(ctx context.Context, limit int, lease time.Duration) (batch []Delivery, err error) {
	for len(batch) == 0 {
		g.mail.wait(ctx)
		err = g.view(ctx, func(v *view) error {
			batch, err = v.db.DueNotices(v.now, 1)
			return err
		})
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	err = g.update(ctx, func(c *change) error {
		batch, err = c.db.DueNotices(c.now, limit)
		for i, d := range batch {
			batch[i].leaseEnds = c.now.Add(lease)
			c.fail(c.tx.DeferNotice(d, batch[i].leaseEnds))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	g.mail.raise() // there may be more
	return batch, nil
}

// Subject returns the request that a notice is about, and its output if the
// notice goes to the one person who may see that.
func (g *Gate) Subject(ctx context.Context, n Notice) (r *Request, output Output, err error) {
	err = g.view(ctx, func(v *view) error {
		if r, err = v.request(n.Request); err == nil && n.Kind == OutcomeNotice && n.To == r.Requester && !v.person(n.To).Suspended {
			output, err = v.db.Output(r.ID)
		}
		return err
	})
	return r, output, err
}

// Delivered takes a notice off the queue, unless it is a card whose request
// has changed in the meantime.
func (g *Gate) Delivered(ctx context.Context, d Delivery) error {
	return g.update(ctx, func(c *change) error {
		if d.Kind == CardNotice && c.now.After(d.leaseEnds) {
			c.notify(d.Notice) // this drawing may have covered another replica's newer one
		} else {
			c.dequeue(d)
		}
		return nil
	})
}

func (c *change) dequeue(d Delivery) (removed bool) {
	removed, err := c.tx.RemoveNotice(d)
	c.fail(err)
	if !removed {
		d.Failures = 0
		c.fail(c.tx.DeferNotice(d, c.now))
	}
	return removed
}

// Postpone gives notices back, to be tried again after wait.
func (g *Gate) Postpone(ctx context.Context, wait time.Duration, batch ...Delivery) error {
	return g.update(ctx, func(c *change) error {
		for _, d := range batch {
			c.fail(c.tx.DeferNotice(d, c.now.Add(wait)))
		}
		return nil
	})
}

// PlaceCard stores where a request's card is, or nil if it is gone. The card
// stays queued, and is due at once.
func (g *Gate) PlaceCard(ctx context.Context, d Delivery, where *MessageRef) error {
	return g.updateRequest(ctx, d.Request, func(c *change, r *Request) error {
		r.Card, d.Failures = where, 0
		c.redraw(r)
		return c.tx.DeferNotice(d, c.now)
	})
}

// FanOut replaces an ApproversNotice with a ReviewNotice for each person who
// could approve the request now.
func (g *Gate) FanOut(ctx context.Context, d Delivery) error {
	seen, err := g.load(ctx, d.Request)
	if err != nil {
		return err
	}
	members, err := Members(ctx, g.opt.Directory, g.cfg.Groups[seen.Approvers])
	if err != nil {
		return err
	}
	// Guests and outsiders are told nothing. Somebody whom Slack is slow to
	// describe is told, since the configuration names them.
	lookups, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	members = slices.DeleteFunc(members, func(id UserID) bool {
		account, err := g.opt.Directory.Account(lookups, id, interactionMaxAge)
		return seen.AskedBy(id) || (err == nil && account.Standing != FullMember)
	})
	return g.updateRequest(ctx, d.Request, func(c *change, r *Request) error {
		waiting := r.State == Pending && c.stillOpen(r) == nil
		if !c.dequeue(d) || !waiting {
			return nil
		}
		for _, id := range members {
			if !r.approvedBy(id) && !c.person(id).Suspended {
				c.notify(Notice{Kind: ReviewNotice, To: id, Request: r.ID, Reminder: d.Reminder})
			}
		}
		return nil
	})
}

// Backlog measures the notices that wait.
func (g *Gate) Backlog(ctx context.Context) (backlog Backlog, err error) {
	err = g.view(ctx, func(v *view) error {
		backlog, err = v.db.Backlog(v.now)
		return err
	})
	return backlog, err
}
