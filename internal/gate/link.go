package gate

import (
	"context"
	"crypto/hmac"
	"strings"

	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// LinkPath is where approval links lead, below public_url.
const LinkPath = "/r/"

var errDeadLink = refuse(Conflict, "This link is of no more use.")

// ApprovalLink returns the address that opens an approver's challenge, or "" if
// the request has none. It lets its holder read the request, and proves nothing.
func (g *Gate) ApprovalLink(r *request.Request, user UserID) string {
	if !g.policy.Postable(r) {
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
}

// OpenLink takes the last part of an approval link. It writes only if the person has
// no challenge that a link has shown. Its refusals are not logged, since anybody may cause them.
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
	if r.State != request.Pending || !g.policy.Postable(r) {
		return visit, nil
	}

	who, err := g.identify(ctx, user, directory.ToInteract, r.GroupsFor(user)...)
	if err == nil {
		err = g.read(ctx, func(tx *readTx) error { return tx.linkedChallenge(who, id, &visit) })
	}
	if err == nil && visit.Challenge == "" {
		err = g.writeRequest(ctx, id, func(tx *writeTx, r *request.Request) error {
			ch, err := tx.challenge(user, r, 0)
			if err != nil {
				return err
			}
			ch.Linked = true
			tx.saveChallenge(r, user, ch)
			return tx.linkedChallenge(who, id, &visit)
		})
	}
	if kind := KindOf(err); kind != "" && kind != Unconfirmed && kind != Busy {
		return Visit{View: visit.View}, nil
	}
	return visit, err
}

// linkedChallenge refuses a dead link, and fills in any challenge that it has shown before.
func (tx *readTx) linkedChallenge(who *member, id request.ID, visit *Visit) error {
	r, err := tx.request(id)
	if err != nil {
		return err
	}
	visit.View = tx.view(r, who.ID, who.Roster)
	ch := r.Challenges[who.ID]
	stands := tx.stands(who.ID, ch)
	if tx.person(who.ID).Suspended || tx.stillOpen(r) != nil || (stands && ch.Misses >= maxMisses) {
		return errDeadLink
	}
	if err := tx.mayProve(who, r); err != nil {
		return err
	}
	if stands && ch.Linked {
		visit.Challenge, visit.Keys = ch.Text, tx.keysFor(who.ID, r)
	}
	return nil
}
