// Package signed checks that a webhook from Countersign carries the signatures
// of enough people, so that its receiver need not trust the server.
// docs/signed.md says what that stops.
package signed

import (
	"cmp"
	"context"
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

// clockSkew lets a server whose clock is a moment ahead start a request on time.
const clockSkew = 2 * time.Second

// A Request is what its people signed.
type Request struct {
	ID        string
	Operation config.OperationName
	Params    map[string]string // a list's items are joined by commas
	Reason    string
	Requester string // a Slack user id, or "token:NAME"
	Approvers []config.UserID
	Grant     time.Duration // from the start to the revert; 0 if the operation has none
}

// Check returns the request in a webhook's body if its signatures let it start
// at now under cfg. Otherwise its error gives the reason. It reads the signers
// file each time, and runs the operation's preview if one was signed.
//
// Check remembers nothing, and a hostile server can send a body again. Record
// the ID durably before acting, never act on an ID twice, and take values from
// the result alone.
func Check(ctx context.Context, cfg *config.Executor, body []byte, now time.Time) (Request, error) {
	claim, err := runner.ParseBody(body)
	if err != nil {
		return Request{}, err
	}
	if claim.Phase != runner.RunPhase {
		return Request{}, errors.New("signatures allow only the phase run")
	}
	payloads, err := readPayloads(cfg, claim.Signatures, now)
	if err != nil {
		return Request{}, err
	}
	first := payloads[0]
	op := cfg.Operations[config.OperationName(first.Operation)]
	if op == nil {
		return Request{}, fmt.Errorf("there is no operation %+q here", first.Operation)
	}
	plan, err := choose(cfg, op, first, now)
	if err != nil {
		return Request{}, err
	}
	approvers, err := checkQuorum(cfg, op, plan, payloads)
	if err != nil {
		return Request{}, err
	}
	job := runner.Job{
		Dir: cfg.Dir, Site: cfg.Site, Request: first.Request, Operation: &op.Operation,
		Params: first.Params, Reason: first.Reason, Requester: first.Requester, Approvers: approvers,
	}
	if err := cmp.Or(claim.Describes(job), checkTimes(op, plan, payloads, now)); err != nil {
		return Request{}, err
	}
	// Last, so that nothing less than a quorum starts a command.
	if err := checkPreview(ctx, job, payloads); err != nil {
		return Request{}, err
	}
	return Request{job.Request, op.Name, job.Params, job.Reason, job.Requester, approvers, plan.Grant}, nil
}

// readPayloads returns at least one payload. All are signed, and speak of one request.
func readPayloads(cfg *config.Executor, signatures []signers.Signed, now time.Time) (payloads []verify.Payload, err error) {
	keys, err := signers.Load(cfg.Signers)
	if err != nil {
		return nil, err
	}
	if len(signatures) == 0 {
		return nil, errors.New("there are no signatures; the server's operation needs signed: true")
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
		case !request.ID(p.Request).Valid():
			return nil, errors.New("the request's id is malformed")
		case p.Request != first.Request || p.Operation != first.Operation || !maps.Equal(p.Params, first.Params) ||
			p.Reason != first.Reason || p.Requester != first.Requester:
			return nil, fmt.Errorf("%s and %s signed different requests", first.User, p.User)
		case p.Title != "" || p.Command != "":
			return nil, fmt.Errorf("%s was shown a title or a command, for which only the server vouches", p.User)
		}
	}
	return payloads, nil
}

// choose applies the operation's own policy, as the gate does.
func choose(cfg *config.Executor, op *config.ExecutorOperation, p verify.Payload, now time.Time) (request.Plan, error) {
	if len(p.Params) != len(op.Params) { // Choose finds each that is declared
		return request.Plan{}, errors.New("the parameters are not those that the operation declares")
	}
	if err := op.Reason.Check(p.Reason); err != nil {
		return request.Plan{}, fmt.Errorf("the reason %w", err)
	}
	_, pipeline := op.Pipelines[p.Requester]
	who := request.Requester{Pipeline: pipeline, In: func(group config.GroupName) (bool, error) {
		return slices.Contains(cfg.Groups[group].Users, config.UserID(p.Requester)), nil
	}}
	// Nobody signed when the request was made, so max_age alone judges a start
	// that has passed, and the rule is the one that holds at this moment.
	return request.ChooseLate(&op.Operation, p.Params, who, now)
}

// checkQuorum returns the approvers if they fill every seat, and the requester has signed too.
func checkQuorum(cfg *config.Executor, op *config.ExecutorOperation, plan request.Plan, payloads []verify.Payload) (approvers []config.UserID, err error) {
	requester := payloads[0].Requester
	holders, asked := op.Pipelines[requester] // a pipeline signs nothing
	terms := request.Terms{Requester: config.UserID(requester), Holders: holders, Excluded: plan.Excluded}
	for _, p := range payloads {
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
	members := request.Candidates(plan.Quorum, func(group config.GroupName) []config.UserID { return cfg.Groups[group].Users })
	members = slices.DeleteFunc(members, func(a request.Approver) bool { return !slices.Contains(approvers, a.ID) })
	if open := request.Assign(plan.Quorum, members).Open(); open > 0 {
		return nil, fmt.Errorf("too few approvers have signed: %d of %d", plan.Quorum.Total()-open, plan.Quorum.Total())
	}
	return approvers, nil
}

func checkTimes(op *config.ExecutorOperation, plan request.Plan, payloads []verify.Payload, now time.Time) error {
	for _, p := range payloads {
		switch {
		case !p.Signable(now):
			return fmt.Errorf("%s signed a challenge that lasts too long", p.User)
		case now.Sub(request.Later(time.Unix(p.Expires, 0), plan.StartAt)) > op.MaxAge:
			return fmt.Errorf("the signature of %s is older than max_age", p.User)
		}
	}
	if start, ok := request.EarliestStart(op.Window, now, 0, plan.StartAt); !ok || start.Sub(now) > clockSkew {
		return errors.New("the operation's window or start_at does not allow a start now")
	}
	return nil
}

// checkPreview refuses any preview that was shown, unless the operation's own prints the same.
func checkPreview(ctx context.Context, job runner.Job, payloads []verify.Payload) error {
	var own string
	for _, p := range payloads {
		if p.Preview != "" && own == "" && job.Operation.Preview != nil {
			job.Phase, job.Step = runner.PreviewPhase, *job.Operation.Preview
			result := runner.Run(ctx, job)
			if result.Status != runner.Succeeded {
				return fmt.Errorf("the preview failed: %s", result.Summary)
			}
			own, _ = runner.CutPreview(runner.PreviewText(result.Output))
		}
		if p.Preview != "" && p.Preview != own {
			return fmt.Errorf("%s was shown a preview that is not this operation's own", p.User)
		}
	}
	return nil
}
