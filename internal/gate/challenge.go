package gate

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/countersign-bot/countersign/verify"
)

// timeToAnswer is the least that a challenge must have left to be shown again.
const timeToAnswer = time.Minute

// A challenge belongs to one person's part in one request.
type challenge struct {
	ID      string    `json:"id"`
	Nonce   []byte    `json:"nonce"` // never leaves the database
	Text    string    `json:"text"`
	Expires time.Time `json:"expires"`
	Epoch   int       `json:"epoch,omitempty"` // the person's, when it was issued
}

// A Ticket says which challenge a code answers. It is no secret.
type Ticket struct {
	Request   RequestID
	Challenge string
}

// A Prompt is a challenge, with what is needed to present it.
type Prompt struct {
	Ticket    Ticket
	Challenge string // "cs1.…"
	Role      verify.Role
	Expires   time.Time
	Request   *Request
	Zone      string // the person's own
}

// Challenge returns what a person must answer to verify or approve a request.
// An admin who vouches for somebody else's device must give its fingerprint.
func (g *Gate) Challenge(ctx context.Context, caller Caller, id RequestID, fingerprint string) (prompt Prompt, err error) {
	err = g.actOn(ctx, caller, id, "challenge", func(c *change, who *actor, r *Request) error {
		if err := c.mayProve(who, r); err != nil {
			return err
		}
		if err := checkVouch(who.ID, r, fingerprint); err != nil {
			return err
		}
		prompt, err = c.prompt(who, r)
		return err
	})
	return prompt, err
}

// role returns what a code means in the request's present state.
func (r *Request) role() verify.Role {
	switch {
	case r.State != Unverified:
		return verify.RoleApprove
	case r.Operation == Enroll:
		return verify.RoleEnroll
	}
	return verify.RoleRequest
}

// mayProve refuses a person whose code would not count for an open request.
func (v *view) mayProve(who *actor, r *Request) error {
	if err := r.wants(who); err != nil {
		return err
	}
	p := v.person(who.ID)
	if len(p.Devices) == 0 && r.role() != verify.RoleEnroll {
		if r.AskedBy(who.ID) && r.Operation == Enroll {
			return refuse(Forbidden, "You have no enrolled device to vouch with. Give an admin the fingerprint, outside Slack.")
		}
		return errNoDevice
	}
	return p.mayAnswer(v.now)
}

// wants refuses anybody but those whose code an open request is waiting for.
func (r *Request) wants(who *actor) error {
	if r.State == Unverified {
		if who.ID != r.Requester {
			return errNoSuchRequest
		}
		if r.Requesters == "" {
			return nil
		}
		return who.require(r.Requesters, "ask for "+string(r.Operation))
	}
	if !r.AskedBy(who.ID) {
		if err := who.require(r.Approvers, "approve this"); err != nil {
			return err
		}
	} else if r.Operation != Enroll { // there, an older device may vouch for the new one
		return refuse(Forbidden, "You cannot approve your own request.")
	}
	switch {
	case r.approvedBy(who.ID):
		return refuse(Conflict, "You have approved this request already.")
	case r.State != Pending:
		return refuse(Conflict, "This request has all the approvals that it needs.")
	case r.AwaitsPreview():
		return refuse(Conflict, "The preview of what will be affected is not there yet. Try again in a moment.")
	}
	return nil
}

// prompt returns the person's challenge, issuing a new one if need be.
func (c *change) prompt(who *actor, r *Request) (Prompt, error) {
	epoch := c.person(who.ID).Epoch
	ch, ok := r.Challenges[who.ID]
	// People switch apps to answer, so a challenge stays while it is of use.
	if !ok || ch.Epoch != epoch || ch.Expires.Sub(c.now) < timeToAnswer {
		var nonce verify.Nonce
		rand.Read(nonce[:])
		expires := earlier(c.now.Add(c.cfg.Verification.ChallengeTTL), r.Expires).Truncate(time.Second)
		issued, err := verify.DeriveOneTimeKey(c.opt.MasterKey.Reveal(), nonce).Issue(c.payload(r, who.ID, r.role(), expires))
		if err != nil {
			return Prompt{}, err
		}
		ch = challenge{rand.Text()[:12], nonce[:], issued.String(), expires, epoch}
		if r.Challenges == nil {
			r.Challenges = map[UserID]challenge{}
		}
		r.Challenges[who.ID] = ch
		c.saveRequest(r)
	}
	return Prompt{Ticket{r.ID, ch.ID}, ch.Text, r.role(), ch.Expires, r, who.Zone}, nil
}

func (g *Gate) payload(r *Request, user UserID, role verify.Role, expires time.Time) verify.Payload {
	p := verify.Payload{
		Site: g.cfg.Site, Request: string(r.ID), Role: role, User: string(user), Requester: string(r.Requester),
		Operation: string(r.Operation), Params: r.Params, Reason: r.Reason, Expires: expires.Unix(),
		Title: r.Title, RequesterName: r.RequesterName, Command: r.Command,
	}
	if r.Preview != nil {
		p.Preview = r.Preview.Text
	}
	return p
}
