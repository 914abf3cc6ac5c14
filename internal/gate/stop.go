package gate

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// MayDeny refuses whom Deny would refuse, before they write a note.
func (g *Gate) MayDeny(ctx context.Context, caller Caller, id RequestID) error {
	return g.actOn(ctx, caller, id, "deny", func(_ *change, who *actor, r *Request) error { return r.mayDeny(who) })
}

// Deny lets an approver stop a request, also during its veto window.
func (g *Gate) Deny(ctx context.Context, caller Caller, id RequestID, typedNote string) error {
	return g.actOn(ctx, caller, id, "deny", func(c *change, who *actor, r *Request) error {
		if err := r.mayDeny(who); err != nil {
			return err
		}
		note, err := c.note(typedNote)
		if err != nil {
			return err
		}
		c.end(r, Denied, who.author(r.Approvers), Ending{By: who.ID, Note: note})
		return nil
	})
}

func (r *Request) mayDeny(who *actor) error {
	switch {
	case r.AskedBy(who.ID):
		return refuse(Forbidden, "This is your own request. Use Cancel to withdraw it.")
	case r.State == Unverified:
		return errNoSuchRequest
	}
	return who.require(r.Approvers, "deny this")
}

// Cancel lets the requester, or an admin, withdraw a request.
func (g *Gate) Cancel(ctx context.Context, caller Caller, id RequestID) error {
	return g.actOn(ctx, caller, id, "cancel", func(c *change, who *actor, r *Request) error {
		by := who.author("")
		if !r.AskedBy(who.ID) {
			if !who.in(config.Admins) {
				return refuse(Forbidden, "Only the requester or an admin can cancel a request. An approver can deny it.")
			}
			by.group = config.Admins
		}
		c.end(r, Cancelled, by, Ending{By: who.ID})
		return nil
	})
}

var endingEvents = map[State]audit.Event{
	Succeeded: audit.Succeeded, Failed: audit.Failed, Unknown: audit.Unknown,
	Denied: audit.Denied, Cancelled: audit.Cancelled, Expired: audit.Expired,
}

// end puts a request in its last state and tells those who asked.
func (c *change) end(r *Request, state State, by author, ending Ending) {
	ending.At = c.now
	r.State, r.Ending, r.Challenges, r.Hold = state, &ending, nil, nil
	c.advance(r, by, audit.Entry{Event: endingEvents[state], Note: ending.Note, Detail: ending.Detail})
	if state == Unknown {
		c.notify(Notice{Kind: OutcomeNotice, Request: r.ID})
	}
	if r.verified() && ending.By != r.Requester {
		c.tellRequester(r, OutcomeNotice)
	}
}

func (c *change) tellRequester(r *Request, kind NoticeKind) {
	for _, to := range r.Holders {
		c.notify(Notice{Kind: kind, Request: r.ID, To: to})
	}
	if !r.byToken() {
		c.notify(Notice{Kind: kind, Request: r.ID, To: r.Requester})
	}
}

// void cancels a request on the server's own authority.
func (c *change) void(r *Request, why string) { c.end(r, Cancelled, server, Ending{Detail: why}) }

// withdraw undoes what the matching proofs did for an open request: it cancels
// the request or drops approvals. It reports whether it changed anything.
func (c *change) withdraw(r *Request, why string, matches func(Proof) bool) bool {
	if r.Proof != nil && matches(*r.Proof) {
		c.void(r, why)
		return true
	}
	if !slices.ContainsFunc(r.Approvals, matches) {
		return false
	}
	for _, p := range r.Approvals {
		if matches(p) {
			c.advance(r, server, audit.Entry{Event: audit.ApprovalDropped, Person: p.User, Device: p.Device, Detail: why})
		}
	}
	r.Approvals = slices.DeleteFunc(r.Approvals, matches)
	if r.State == Scheduled {
		c.collectApprovals(r)
	}
	return true
}
