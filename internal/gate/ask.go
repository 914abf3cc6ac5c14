package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// ErrNoSuchOperation refuses a name that the policy does not have.
var ErrNoSuchOperation = refuse(NotFound, "There is no such operation.")

// MayAsk refuses what Ask would refuse whatever the parameters, so that nobody
// fills in a form in vain.
func (g *Gate) MayAsk(ctx context.Context, user UserID, op *config.Operation) error {
	return g.look(ctx, user, g.asking(op), func(tx *readTx, who *member) error {
		_, err := policy.WithAddress(op, nil, who.Account, false)
		return cmp.Or(tx.mayAsk(who, op), refusalFor(err))
	})
}

func (g *Gate) asking(op *config.Operation) attempt {
	try := attempt{verb: "ask", operation: op.Name, groups: []config.GroupName{op.Requesters}}
	for _, rule := range op.Rules {
		try.groups = appendNew(try.groups, rule.RequesterIn)
	}
	if op.BreakGlass != nil {
		try.groups = appendNew(try.groups, op.BreakGlass.Requesters)
	}
	if b, _ := policy.BuiltinNamed(op.Name); b.Who == policy.AnyGroup || b.Who == policy.Anybody {
		try.groups = g.policy.AllGroups()
	}
	return try
}

func (tx *readTx) mayAsk(who *member, op *config.Operation) error {
	var err error
	switch b, _ := policy.BuiltinNamed(op.Name); b.Who {
	case policy.Requesters, policy.Screeners:
		err = cmp.Or(who.require(op.Requesters, "ask for "+string(op.Name)), withDevice(tx, who))
	case policy.AnyGroup:
		err = inAnyGroup(tx, who)
	case policy.Anybody:
		err = withDevice(tx, who)
	}
	switch p := tx.person(who.ID); {
	case p.Suspended:
		return errSuspended
	case op.Run.Caller:
		return refuse(Forbidden, "Only a pipeline can ask for "+string(op.Name)+", with countersign run.")
	default:
		return cmp.Or(err, p.mayAnswer(tx.now), tx.mayRun(p.ID, op))
	}
}

func withDevice(tx *readTx, who *member) error {
	if len(tx.person(who.ID).Devices) == 0 {
		return errNoDevice
	}
	return nil
}

// Ask makes a request, and returns the challenge that its requester must
// answer. Asking for the same again returns the request that is waiting.
func (g *Gate) Ask(ctx context.Context, actor Actor, draft policy.Draft) (prompt Prompt, err error) {
	op, ok := g.policy.Find(draft.Operation)
	if !ok {
		return Prompt{}, ErrNoSuchOperation
	}
	approvers := g.approversOf(ctx, op)
	err = g.act(ctx, actor, g.asking(op), func(tx *writeTx, who *member) error {
		if err := tx.mayAsk(who, op); err != nil {
			return err
		}
		terms, err := tx.policy.Terms(op, draft, who.Account, who.asRequester(), tx.now)
		if err != nil {
			return refusalFor(err)
		}
		if terms.Source != "" && !slices.Contains(tx.inbox().Decide().Dispatch, terms.Source) {
			return refuse(Conflict, "The message that this request cites is no longer dispatched.")
		}
		if b, ok := builtins[op.Name]; ok {
			if err := b.complete(tx, who, &terms); err != nil {
				return err
			}
		}
		if err := policy.Approvable(&terms, approvers); err != nil {
			return refusalFor(err)
		}
		r := tx.unverifiedTwin(terms)
		if r == nil {
			if r, err = tx.create(tx.unusedID(), terms, op, who.author(terms.Requesters)); err != nil {
				return err
			}
		}
		prompt, err = tx.prompt(who, r)
		return err
	})
	return prompt, err
}

// approversOf looks up who could approve an operation, to spare people a request that nobody could.
func (g *Gate) approversOf(ctx context.Context, op *config.Operation) directory.Roster {
	return g.directory.Active(g.directory.Roster(ctx, directory.ToAdvise, policy.ApproverGroups(op)...))
}

func (tx *writeTx) unverifiedTwin(t request.Terms) *request.Request {
	for _, r := range tx.open(t.Requester) {
		if r.State == request.Unverified && r.Expires.Sub(tx.now) > timeToAnswer && r.Same(t) {
			return r
		}
	}
	return nil
}

func (tx *writeTx) unusedID() request.ID {
	for {
		id := request.ID("r-" + strings.ToLower(rand.Text()[:8]))
		if taken, _ := tx.request(id); taken == nil {
			return id
		}
	}
}

func (tx *writeTx) create(id request.ID, t request.Terms, op *config.Operation, by author) (*request.Request, error) {
	for name, text := range t.Texts {
		t.Texts[name] = verify.NewText(text.Text)
	}
	r, err := tx.policy.NewRequest(id, t, op, tx.now)
	if err := cmp.Or(refusalFor(err), tx.withinLimits(r)); err != nil {
		return nil, err
	}
	entry := audit.Entry{Event: audit.Requested, Params: t.Params, Texts: audit.TextsOf(t.Texts), Reason: t.Reason, Command: t.Command, Source: string(t.Source), Seats: r.Seating(), For: t.For, Job: t.Job}
	if len(op.Rules) > 0 {
		entry.Rule = t.Rule + 1
	}
	tx.requests[id] = r
	tx.advance(r, by, entry)
	tx.updateOverlaps(r)
	return r, nil
}
