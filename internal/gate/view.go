package gate

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// A View is a request as one person, or a whole channel, is to see it.
type View struct {
	*request.Request
	Status request.Status
	Target *View  // the request that a built-in operation is about, if any
	Output Output // only for the requester, and only where it is shown
}

// circumstances adds what is stored to what the policy says.
func (tx *readTx) circumstances(r *request.Request) request.Circumstances {
	c := tx.policy.Circumstances(r, tx.now)
	c.CommitsLost = !r.Due().IsZero() && tx.heldByLoss(r.Operation)
	if r.State.Open() {
		c.Frozen, c.CooldownEnds = tx.frozen(r.Operation), tx.cooldownEnds(r.Requester, r.Operation)
	}
	return c
}

// view takes a roster that has the groups that matter for the user. With no user, it is a channel's view.
func (tx *readTx) view(r *request.Request, user UserID, groups directory.Roster) View {
	v := View{Request: r, Status: r.StatusFor(tx.viewer(r, user, groups), tx.circumstances(r))}
	if target, err := tx.request(policy.Target(r)); err == nil {
		v.Target = new(tx.view(target, user, groups))
	}
	return v
}

func (tx *readTx) viewer(r *request.Request, user UserID, groups directory.Roster) request.Viewer {
	if user == "" {
		return request.Viewer{}
	}
	v := request.Viewer{ID: user, Groups: groups.For(r.Answers).GroupsOf(user), Barrier: tx.person(user).Barrier(tx.now)}
	if v.Barrier == request.NoDevice && len(tx.devices(user, r)) > 0 { // they answer with the key that they are enrolling
		v.Barrier = request.NoBarrier
	}
	return v
}

// concerns reports whether a person may see a request.
func (tx *readTx) concerns(r *request.Request, who *member) bool {
	who = who.with(r.Answers)
	watching := who.In(config.Admins) || len(who.Among(r.ApproverGroups())) > 0 || (r.Glass != nil && who.In(tx.policy.Reviewers(r)))
	return r.AskedBy(who.ID) || (r.Verified() && watching && !tx.suspended(who.ID))
}

// may refuses an action for the cause that keeps it off the person's buttons. Otherwise
// it returns the group that entitles them, which is empty if they asked for the request.
func (tx *readTx) may(action request.Action, r *request.Request, who *member) (config.GroupName, error) {
	c, who := tx.circumstances(r), who.with(r.Answers)
	groups := r.Entitling(action, c)
	switch cause := r.Refuses(action, request.Viewer{ID: who.ID, Groups: who.Groups()}, c); {
	case cause == request.NotEntitled:
		return "", cmp.Or[error](who.requireAny(groups, toDo[action]), explain(r, cause))
	case cause != "":
		return "", explain(r, cause)
	case r.AskedBy(who.ID) && slices.Contains([]request.Action{request.Cancel, request.RevertEarly}, action):
		return "", nil
	}
	return cmp.Or(who.Among(groups)...), nil
}

// toDo ends the sentence "Only members of a group can …".
var toDo = map[request.Action]string{
	request.Deny: "deny this", request.BreakGlass: "break glass for this",
	request.Accept: "review this", request.Flag: "review this", request.RevertEarly: "revert somebody else's grant",
	request.RetryRevert: "retry a failed revert", request.Settle: "settle this",
}
