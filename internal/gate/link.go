package gate

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// LinkPath is where approval links lead, below public_url.
const LinkPath = "/r/"

var (
	errFloodedLink = refuse(Conflict, "Too many wrong answers were sent for your challenge. Choose Approve in Slack, and type the code there.")
	errNoLinks     = refuse(Conflict, "This request takes a code. Choose Approve in Slack, and type it there.")
)

// ApprovalLink returns the address that opens an approver's challenge, or "" if
// the request has none. It lets its holder read the request, and proves nothing.
func (g *Gate) ApprovalLink(r *request.Request, user UserID) string {
	if r.Role() != verify.RoleApprove || !g.policy.Postable(r) { // a requester's challenge is only ever in their dialog
		return ""
	}
	return g.policy.PublicURL + LinkPath + g.linkToken(r.ID, user)
}

func (g *Gate) linkToken(id request.ID, user UserID) string {
	return string(id) + "." + string(user) + "." + g.keys.tag("review link", g.policy.Site, string(id), string(user))
}

// A Visit is what a link gives its holder.
type Visit struct {
	View
	Challenge string               // empty if the link is dead
	Keys      []verify.Fingerprint // of the devices that can answer it
	Refusal   string               // why a link to a pending request is dead
}

// OpenLink takes the last part of an approval link. It writes only if the person has
// no challenge that is worth showing. Its refusals are not logged, since anybody may cause them.
func (g *Gate) OpenLink(ctx context.Context, token string) (Visit, error) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Visit{}, errNoSuchRequest
	}
	id, user := request.ID(parts[0]), UserID(parts[1])
	if !hmac.Equal([]byte(token), []byte(g.linkToken(id, user))) {
		return Visit{}, errNoSuchRequest
	}
	seen, err := g.channelView(ctx, id)
	if err != nil {
		return Visit{}, err
	}
	r, visit := seen.Request, Visit{View: seen}
	if r.State != request.Pending {
		return visit, nil
	}

	who, err := g.identify(ctx, user, directory.ToInteract, r.GroupsFor(user)...)
	if err == nil {
		err = g.read(ctx, func(tx *readTx) error { return tx.linkedChallenge(who, id, &visit) })
	}
	if err == nil && visit.Challenge == "" {
		err = g.writeRequest(ctx, id, func(tx *writeTx, r *request.Request) error {
			if err := tx.linkedChallenge(who, id, &visit); err != nil || visit.Challenge != "" {
				return err
			}
			_, err := tx.challenge(user, r)
			visit.Challenge = tx.textOf(r, user)
			return err
		})
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Kind != Unconfirmed && refusal.Kind != Busy {
		return Visit{View: visit.View, Refusal: refusal.Message}, nil
	}
	return visit, err
}

// linkedChallenge refuses a dead link, and fills in the person's challenge if it is worth showing.
func (tx *readTx) linkedChallenge(who *member, id request.ID, visit *Visit) error {
	r, err := tx.request(id)
	if err != nil {
		return err
	}
	*visit = Visit{View: tx.view(r, who.ID, who.Roster), Keys: tx.keysFor(who.ID, r)}
	if tx.person(who.ID).Suspended {
		return errSuspended
	}
	if err := cmp.Or(tx.stillOpen(r), tx.mayProve(who, r)); err != nil {
		return err
	}
	switch ch := r.Challenges[who.ID]; {
	case !tx.policy.Postable(r):
		return errNoLinks
	case tx.stands(who.ID, ch) && ch.Misses >= maxMisses:
		return errFloodedLink
	case tx.worthShowing(who.ID, r):
		visit.Challenge = tx.textOf(r, who.ID)
	}
	return nil
}
