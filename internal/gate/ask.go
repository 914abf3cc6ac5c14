package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/screening"
)

// timeToVerify is how long an unverified request outlives its first challenge.
const timeToVerify = 10 * time.Minute

// A Draft is a request as somebody typed it.
type Draft struct {
	Operation config.OperationName
	Params    map[string]string
	Reason    string
	Source    screening.ID // a dispatched message to cite
}

// MayAsk refuses what Ask would refuse whatever the parameters, so that nobody
// fills in a form in vain.
func (g *Gate) MayAsk(ctx context.Context, user UserID, op *config.Operation) error {
	return g.look(ctx, user, g.asking(op), func(v *view, who *actor) error {
		return v.mayAsk(who, op, v.installation())
	})
}

func (g *Gate) asking(op *config.Operation) attempt {
	try := attempt{verb: "ask", operation: op.Name, groups: []config.GroupName{op.Requesters}}
	if op.Name == Enroll || op.Name == Revert {
		try.groups = g.allGroups()
	}
	return try
}

func (v *view) mayAsk(who *actor, op *config.Operation, site Installation) error {
	// Enrolling and reverting belong to no one group; their own rules decide.
	if op.Name != Enroll && op.Name != Revert {
		if err := who.require(op.Requesters, "ask for "+string(op.Name)); err != nil {
			return err
		}
	}
	p := v.person(who.ID)
	switch {
	case p.Suspended:
		return errSuspended
	case op.Run.Caller:
		return refuse(Forbidden, "Only a pipeline can ask for "+string(op.Name)+", with countersign run.")
	case p.Attempts.Locked(v.now):
		return p.mayAnswer(v.now)
	case len(p.Devices) == 0 && op.Name != Enroll:
		return errNoDevice
	}
	return v.mayRun(p, op, site)
}

// Ask makes a request, and returns the challenge that its requester must
// answer. Asking for the same again returns the request that is waiting.
func (g *Gate) Ask(ctx context.Context, caller Caller, draft Draft) (prompt Prompt, err error) {
	op, err := g.Operation(draft.Operation)
	if err != nil {
		return Prompt{}, err
	}
	err = g.act(ctx, caller, g.asking(op), func(c *change, who *actor) error {
		if err := c.mayAsk(who, op, c.site); err != nil {
			return err
		}
		terms, err := c.terms(op, draft, who.Account)
		if err != nil {
			return err
		}
		if b, ok := builtins[op.Name]; ok {
			if err := b.complete(c, who, &terms); err != nil {
				return err
			}
		}
		r := c.unverifiedTwin(terms)
		if r == nil {
			if r, err = c.create(c.unusedID(), terms, op, who.author(terms.Requesters)); err != nil {
				return err
			}
		}
		prompt, err = c.prompt(who, r)
		return err
	})
	return prompt, err
}

// terms checks a draft against its operation, and names every fault at once.
func (c *change) terms(op *config.Operation, draft Draft, requester Account) (Terms, error) {
	t := Terms{
		Operation: op.Name, Definition: c.definitions[op.Name], Title: op.Title, Risk: op.Risk,
		Params: map[string]string{}, Source: draft.Source,
		Requester: requester.ID, RequesterName: requester.Name,
		Requesters: op.Requesters, Approvers: op.Approvers, Needed: op.Approvals,
	}
	faults := map[string]string{}
	for _, param := range op.Params {
		value, err := param.Check(draft.Params[param.Name])
		if t.Params[param.Name] = value; err != nil {
			faults[param.Name] = param.Name + " " + err.Error() + "."
		} else if tokenSecret.MatchString(value) {
			faults[param.Name] = param.Name + " holds a pipeline token; leave it out."
		} else if privateKey.MatchString(value) {
			faults[param.Name] = param.Name + " " + holdsPrivateKey + "."
		}
	}
	for name := range draft.Params {
		if _, known := t.Params[name]; !known {
			return Terms{}, refuse(Invalid, fmt.Sprintf("%s takes only these parameters: %v.", op.Name, slices.Sorted(maps.Keys(t.Params))))
		}
	}
	var fault string
	if t.Reason, fault = c.prose(draft.Reason); t.Reason == "" && NeedsReason(op.Name) {
		fault = "is required"
	}
	if fault != "" {
		faults[ReasonField] = "The reason " + fault + "."
	}
	if len(faults) > 0 {
		return Terms{}, &Refusal{Kind: Invalid, Message: strings.Join(slices.Sorted(maps.Values(faults)), " "), Fields: faults}
	}
	if t.Source != "" && !slices.Contains(c.desk().decide().Dispatch, t.Source) {
		return Terms{}, refuse(Conflict, "The message that this request cites is no longer dispatched.")
	}
	return t, nil
}

func (c *change) unverifiedTwin(t Terms) *Request {
	for _, r := range c.live(t.Requester) {
		if r.State == Unverified && r.Expires.Sub(c.now) > timeToAnswer && digestOf(r.Terms) == digestOf(t) {
			return r
		}
	}
	return nil
}

func (c *change) unusedID() RequestID {
	for {
		id := newRequestID()
		if taken, _ := c.request(id); taken == nil {
			return id
		}
	}
}

func (c *change) create(id RequestID, t Terms, op *config.Operation, by author) (*Request, error) {
	r := &Request{ID: id, Terms: t, State: Unverified, Created: c.now, Expires: c.now.Add(c.cfg.Verification.ChallengeTTL + timeToVerify)}
	if op.Preview != nil {
		r.Preview = &Preview{}
	}
	if err := c.fits(r); err != nil {
		return nil, err
	}
	if err := c.withinLimits(r); err != nil {
		return nil, err
	}
	c.advance(r, by, audit.Entry{Event: audit.Requested, Params: t.Params, Reason: t.Reason, Command: t.Command, Source: string(t.Source)})
	return r, nil
}
