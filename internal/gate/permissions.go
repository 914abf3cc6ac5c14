package gate

import (
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// Permissions say what a person could do about a request without being refused.
type Permissions struct{ Answer, Deny, Cancel, Revert, Settle, BreakGlass, Review bool }

func (tx *readTx) permissions(r *request.Request, who *member) Permissions {
	p, admin, open := tx.person(who.ID), who.In(config.Admins), tx.stillOpen(r) == nil
	if p.Suspended {
		return Permissions{}
	}
	hasCode := len(p.Devices) > 0 && p.mayAnswer(tx.now) == nil
	mayDeny, _ := tx.mayDeny(r, who)
	_, revertErr := tx.mayRevert(r, who)
	_, glassErr := tx.mayBreakGlass(r, who)
	return Permissions{
		Answer:     open && tx.mayProve(who, r) == nil,
		Deny:       open && mayDeny,
		Cancel:     open && (admin || r.AskedBy(who.ID)),
		Revert:     hasCode && revertErr == nil,
		Settle:     hasCode && admin && !r.Benefits(who.ID),
		BreakGlass: hasCode && glassErr == nil && !tx.frozen(policy.BreakGlass),
		Review:     hasCode && tx.mayReview(r, who) == nil,
	}
}

// concerns reports whether a person may see a request.
func (tx *readTx) concerns(r *request.Request, who *member) bool {
	watching := who.In(config.Admins) || len(who.Among(r.ApproverGroups())) > 0 || (r.Glass != nil && who.In(tx.policy.Reviewers(r)))
	return r.AskedBy(who.ID) || (r.Verified() && watching && !tx.suspended(who.ID))
}
