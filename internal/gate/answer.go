package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/verify"
)

// Answer checks a typed code, and returns the request as the code left it.
func (g *Gate) Answer(ctx context.Context, caller Caller, ticket Ticket, typed string) (*Request, error) {
	code, err := verify.ParseCode(typed)
	if errors.Is(err, verify.ErrLooksLikePassword) {
		return nil, ErrPasswordTyped
	} else if err != nil {
		return nil, refuse(Invalid, "A code is eight digits. That was not counted as a try.")
	}

	var answered *Request
	var wrong error // not the rule's own error, since the charge must commit
	err = g.actOn(ctx, caller, ticket.Request, "answer", func(c *change, who *actor, r *Request) error {
		// Every refusal comes before the check, so that none tells a guesser
		// anything for free.
		if err := c.mayProve(who, r); err != nil {
			return err
		}
		ch, ok := r.Challenges[who.ID]
		if !ok || ch.ID != ticket.Challenge || ch.Epoch != c.person(who.ID).Epoch || !c.now.Before(ch.Expires) {
			return refuse(StaleChallenge, "That challenge has expired or been replaced. That was not counted as a try.")
		}
		if device, grace, right := c.check(who.ID, r, ch, code); right {
			c.accept(who, r, device, grace)
			answered = r
		} else {
			wrong = c.charge(who, r)
		}
		return nil
	})
	if err = cmp.Or(err, wrong); err != nil {
		return nil, err
	}
	return answered, nil
}

// ErrPasswordTyped is the one answer to any five digits, so it confirms no guess.
var ErrPasswordTyped = refuse(Invalid, "Never type the daily password into Slack. It goes into your responder, which gives you an eight-digit code.")

func (c *change) check(user UserID, r *Request, ch challenge, code verify.Code) (device verify.Fingerprint, grace, right bool) {
	var keys []verify.PublicKey
	if r.role() == verify.RoleEnroll {
		candidate, err := verify.ParsePublicKey(r.Candidate)
		c.fail(err)
		keys = append(keys, candidate)
	} else {
		for _, d := range c.person(user).Devices {
			keys = append(keys, verify.PublicKey(d.Key))
		}
	}
	issued, err := verify.ParseChallenge(ch.Text)
	c.fail(err)
	passwords := verify.Accepted(c.now, c.cfg.Verification.MidnightGrace)
	match, right := verify.DeriveOneTimeKey(c.opt.MasterKey.Reveal(), verify.Nonce(ch.Nonce)).Check(issued, code, keys, passwords)
	if !right {
		return "", false, false
	}
	return keys[match.Device].Fingerprint(), match.Password > 0, true
}

func (g *Gate) lockout() verify.Lockout {
	settings := g.cfg.Verification
	return verify.Lockout{MaxAttempts: settings.MaxAttempts, Window: settings.Window, Duration: settings.Lockout}
}

// charge takes a token for a wrong code, and returns what to tell the person.
func (c *change) charge(who *actor, r *Request) error {
	p := c.person(who.ID)
	var left int
	p.Attempts, left = c.lockout().Charge(p.Attempts, c.now)
	c.savePerson(p)
	c.record(who.author(""), audit.Entry{Event: audit.WrongCode, Request: string(r.ID), Operation: r.Operation, Role: r.role()})
	switch {
	case left == 1:
		return refuse(WrongCode, "Wrong code. 1 try left.")
	case left > 1:
		return refuse(WrongCode, fmt.Sprintf("Wrong code. %d tries left.", left))
	}
	p.Epoch++
	lock := audit.Entry{Event: audit.Locked, Person: p.ID}
	if !p.Attempts.NeedsAdmin() {
		lock.Until = p.Attempts.LockedUntil
	}
	c.announce(server, lock)
	return p.mayAnswer(c.now)
}

// accept spends the challenge and moves the request on.
func (c *change) accept(who *actor, r *Request, device verify.Fingerprint, grace bool) {
	delete(r.Challenges, who.ID)
	role := r.role()
	// Anybody can make a candidate key, so its codes must not clear the count.
	if p := c.person(who.ID); role == verify.RoleEnroll {
		enrolmentQuota.take(&p.Enrolments, c.now) // prepareEnroll saw to it that there is room
		c.savePerson(p)
	} else if p.Attempts.Wrong > 0 {
		p.Attempts.Wrong = 0
		c.savePerson(p)
	}
	proof := Proof{who.ID, who.Name, r.groupFor(who.ID), device, c.now}
	entry := audit.Entry{Event: audit.Approved, Role: role, Device: device, Grace: grace}
	if role == verify.RoleApprove {
		r.Approvals = append(r.Approvals, proof)
		c.advance(r, who.author(proof.Group), entry)
		c.scheduleIfApproved(r)
		return
	}
	r.Proof, entry.Event = &proof, audit.Verified
	c.advance(r, who.author(proof.Group), entry)
	c.collectApprovals(r)
}

// collectApprovals opens the request's window for approvals.
func (c *change) collectApprovals(r *Request) {
	op, err := c.Operation(r.Operation)
	if err != nil {
		c.void(r, whyRedefined)
		return
	}
	const longestWarning = 15 * time.Minute
	expires := c.now.Add(op.Expires)
	if r.State == Scheduled {
		expires = earlier(expires, r.Expires) // losing an approval must not give the others a longer life
	}
	r.State, r.Expires, r.RunAt, r.Hold = Pending, expires, time.Time{}, nil
	if remind := expires.Add(-min(op.Expires/4, longestWarning)); remind.After(c.now) {
		r.RemindAt = remind
	}
	c.callApprovers(r)
}

func (c *change) callApprovers(r *Request) {
	if !r.AwaitsPreview() && !c.scheduleIfApproved(r) {
		c.notify(Notice{Kind: ApproversNotice, Request: r.ID})
	}
}

func (c *change) scheduleIfApproved(r *Request) bool {
	op, err := c.Operation(r.Operation)
	if err != nil || len(r.Approvals) < r.Needed {
		return false
	}
	r.State, r.RunAt, r.RemindAt, r.Challenges = Scheduled, c.now.Add(op.Delay), time.Time{}, nil
	r.Expires = r.RunAt.Add(op.Expires) // an approval must not wait out a long outage or freeze
	c.advance(r, server, audit.Entry{Event: audit.Scheduled, Until: r.RunAt})
	return true
}
