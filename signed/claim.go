package signed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

// A claim is a webhook, and what has been learned in checking it.
type claim struct {
	cfg      *config.Executor
	body     runner.Body
	payloads []verify.Payload // all are signed, and speak of this request
	seated   []config.UserID  // nobody, for a preview
	op       *config.ExecutorOperation
	plan     request.Plan
}

// open checks all that follows from the signatures alone. A preview needs no approvals.
func open(cfg *config.Executor, data []byte, phase runner.Phase, now time.Time) (c claim, err error) {
	c.cfg = cfg
	if c.body, err = runner.ParseBody(data); err != nil {
		return c, err
	}
	if c.body.Phase != phase {
		return c, fmt.Errorf("signatures allow only the phase %s", phase)
	}
	if c.payloads, err = readPayloads(cfg, c.body.Signatures, now); err != nil {
		return c, err
	}
	// Only the body can describe a pipeline's request, until somebody approves it.
	asked := verify.Payload{Request: c.body.Request, Operation: string(c.body.Operation), Params: c.body.Values(), Reason: c.body.Reason, Requester: c.body.Requester}
	if len(c.payloads) > 0 {
		asked = c.payloads[0]
	} else if phase == runner.RunPhase {
		return c, errors.New("there are no signatures; the server's operation needs an executor, or signed: true")
	}
	if !request.ID(asked.Request).Valid() {
		return c, errors.New("the request's id is malformed")
	}
	if c.op = cfg.Operations[config.OperationName(asked.Operation)]; c.op == nil {
		return c, fmt.Errorf("there is no operation %+q here", asked.Operation)
	}
	c.plan, err = choose(cfg, c.op, asked, now)
	if phase == runner.PreviewPhase && errors.Is(err, request.ErrNoRule) { // one may hold by the end of the server's delay
		c.plan, err = choose(cfg, atAnyTime(*c.op), asked, now)
	}
	if err != nil {
		return c, err
	}
	approvers, err := c.checkRoles(asked.Requester)
	if err == nil && phase == runner.RunPhase {
		c.seated, err = c.checkQuorum(approvers)
	}
	if err != nil {
		return c, err
	}
	signed := runner.Job{
		Site: cfg.Site, Request: asked.Request, Operation: &c.op.Operation,
		Params: asked.Params, Reason: asked.Reason, Requester: asked.Requester, Approvers: approvers,
	}
	return c, cmp.Or(c.body.Describes(signed), c.checkAges(now), c.checkShown())
}

func (c claim) request() Request {
	r := Request{
		ID: c.body.Request, Operation: c.op.Name, Params: c.body.Values(), Reason: c.body.Reason, Requester: c.body.Requester,
		Approvers: c.seated, Grant: c.plan.Grant, Texts: c.paramTexts(),
	}
	if len(c.payloads) > 0 {
		r.Expired = time.Unix(slices.MinFunc(c.payloads, func(a, b verify.Payload) int { return cmp.Compare(a.Expires, b.Expires) }).Expires, 0)
	}
	return r
}

// readPayloads returns payloads that are all signed, and speak of one request.
func readPayloads(cfg *config.Executor, signatures []signers.Signed, now time.Time) (payloads []verify.Payload, err error) {
	keys, err := signers.Load(cfg.Signers)
	if err != nil {
		return nil, err
	}
	for i, signature := range signatures {
		p, err := keys.Check(signature, now)
		if err != nil {
			return nil, fmt.Errorf("signature %d: %w", i+1, err)
		}
		payloads = append(payloads, p)
		switch first := payloads[0]; {
		case p.Site != cfg.Site:
			return nil, fmt.Errorf("%s signed for another site", p.User)
		case p.Request != first.Request || p.Operation != first.Operation || !maps.Equal(p.Params, first.Params) ||
			p.Reason != first.Reason || p.Requester != first.Requester:
			return nil, fmt.Errorf("%s and %s signed different requests", first.User, p.User)
		}
	}
	return payloads, nil
}

// choose applies the operation's own policy, as the gate does.
func choose(cfg *config.Executor, op *config.ExecutorOperation, p verify.Payload, now time.Time) (request.Plan, error) {
	declared := slices.DeleteFunc(slices.Clone(op.Params), func(p config.Param) bool { return p.Kind == config.TextParam })
	if len(p.Params) != len(declared) { // ChooseLate checks that each declared one is there
		return request.Plan{}, errors.New("the parameters are not those that the operation declares")
	}
	if err := op.Reason.Check(p.Reason); err != nil {
		return request.Plan{}, fmt.Errorf("the reason %w", err)
	}
	_, pipeline := op.Pipelines[p.Requester]
	who := request.Requester{Pipeline: pipeline, In: func(group config.GroupName) (bool, error) {
		return slices.Contains(cfg.Groups[group].Users, config.UserID(p.Requester)), nil
	}}
	// No signature covers the time at which the request was made. So a start_at that has
	// passed is judged by max_age alone, and the rule is the one that holds at this moment.
	return request.ChooseLate(&op.Operation, p.Params, who, now)
}

// atAnyTime returns the operation without its rules' schedules.
func atAnyTime(op config.ExecutorOperation) *config.ExecutorOperation {
	op.Rules = slices.Clone(op.Rules)
	for i := range op.Rules {
		op.Rules[i].During = nil
	}
	return &op
}

// checkRoles returns those who signed as approvers, if they may and the requester has signed too.
func (c claim) checkRoles(requester string) (approvers []config.UserID, err error) {
	holders, asked := c.op.Pipelines[requester] // a pipeline signs nothing
	terms := request.Terms{Requester: config.UserID(requester), Holders: holders, Excluded: c.plan.Excluded}
	for _, p := range c.payloads {
		switch user := config.UserID(p.User); {
		case p.Role == verify.RoleRequest && p.User == requester:
			asked = true
		case p.Role != verify.RoleApprove:
			return nil, fmt.Errorf("%s signed in the wrong role", user)
		case terms.Barred(user):
			return nil, fmt.Errorf("%s asked for this or is excluded, and cannot approve it", user)
		case !slices.Contains(approvers, user):
			approvers = append(approvers, user)
		}
	}
	if !asked {
		return nil, errors.New("the requester has not signed")
	}
	return approvers, nil
}

// checkQuorum returns the approvers who fill a seat, if they fill every one.
func (c claim) checkQuorum(approvers []config.UserID) ([]config.UserID, error) {
	quorum := c.plan.Quorum
	members := request.Candidates(quorum, func(group config.GroupName) []config.UserID { return c.cfg.Groups[group].Users })
	members = slices.DeleteFunc(members, func(a request.Approver) bool { return !slices.Contains(approvers, a.ID) })
	seats := request.Assign(quorum, members)
	if open := seats.Open(); open > 0 {
		return nil, fmt.Errorf("too few approvers have signed: %d of %d", quorum.Total()-open, quorum.Total())
	}
	return slices.DeleteFunc(slices.Clone(approvers), func(id config.UserID) bool {
		return !slices.ContainsFunc(seats, func(s request.Seat) bool { return s.By == id })
	}), nil
}

func (c claim) checkAges(now time.Time) error {
	for _, p := range c.payloads {
		// A signature's age counts from the end of its challenge, or from a later start_at
		// that it covers. That start counts only as far ahead as the gate lets anybody choose one.
		expired := time.Unix(p.Expires, 0)
		since := request.Later(expired, c.plan.StartAt)
		switch {
		case !p.Signable(now):
			return fmt.Errorf("%s signed a challenge that lasts too long", p.User)
		case now.Sub(request.Earlier(since, expired.Add(request.MaxWait))) > c.op.MaxAge:
			return fmt.Errorf("the signature of %s is older than max_age", p.User)
		}
	}
	return nil
}
