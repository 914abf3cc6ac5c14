package gate

import (
	"github.com/countersign-bot/countersign/internal/audit"
)

const (
	outcomeParam = "outcome"
	revertedWord = "reverted"
)

var outcomes = []string{string(Succeeded), string(Failed), revertedWord}

// target loads the request that a built-in operation is about.
func (c *change) target(t Terms) (*Request, error) {
	return c.request(RequestID(t.Params[RequestParam]))
}

// describeTarget shows on the person's device what the id stands for.
func describeTarget(t *Terms, target *Request) {
	t.Params[RequestParam], t.Params["operation"] = string(target.ID), string(target.Operation)
}

func prepareSettle(c *change, _ *actor, t *Terms) error {
	r, err := c.target(*t)
	if err == nil {
		describeTarget(t, r)
	}
	return err
}

// settleEffect records what an admin found out. It runs nothing, and leaves a
// pending revert in place: one admin's word must not make a grant permanent.
func (c *change) settleEffect(t Terms) (effect, error) {
	r, err := c.target(t)
	if err != nil {
		return nil, err
	}
	outcome := t.Params[outcomeParam]
	switch {
	case outcome == revertedWord && (r.Grant == nil || r.Grant.State != GrantStuck):
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no failed revert to settle.")
	case outcome != revertedWord && r.State != Unknown:
		return nil, refuse(Conflict, "Only an unknown outcome can be settled, and the state of "+string(r.ID)+" is "+string(r.State)+".")
	}
	return func(by author, e audit.Entry) {
		e.Event, e.Detail = audit.Settled, outcome+", by request "+e.Request
		if outcome == revertedWord {
			e.Event = audit.RevertSettled
			r.Grant.State, r.Grant.Settler, r.Grant.Ended = GrantSettled, t.Requester, c.now
		} else {
			r.State, r.Ending = State(outcome), &Ending{At: r.Ending.At, By: t.Requester, Note: t.Reason}
			c.tellRequester(r, OutcomeNotice)
		}
		c.advance(r, by, e)
	}, nil
}

func prepareRevert(c *change, who *actor, t *Terms) error {
	r, err := c.target(*t)
	if err != nil {
		return err
	}
	describeTarget(t, r)
	if r.AskedBy(who.ID) {
		return nil
	}
	t.Requesters = r.Approvers
	return who.require(r.Approvers, "revert somebody else's grant")
}

func (c *change) revertEffect(t Terms) (effect, error) {
	r, err := c.target(t)
	if err != nil {
		return nil, err
	}
	if r.Grant == nil || r.Grant.State != GrantActive {
		return nil, refuse(Conflict, "Request "+string(r.ID)+" has no active grant.")
	}
	return func(by author, e audit.Entry) {
		r.Grant.Due = c.now
		e.Event, e.Detail = audit.RevertAdvanced, "by request "+e.Request
		c.advance(r, by, e)
	}, nil
}
