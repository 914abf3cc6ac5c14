package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func (c *call) create(ctx context.Context) (api.Request, error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return api.Request{}, err
	}
	draft, err := c.readDraft()
	if err != nil {
		return api.Request{}, err
	}
	r, created, err := c.pipeline.Ask(ctx, policy.Draft{Operation: draft.Operation, Params: draft.Params, Reason: draft.Reason, For: draft.For}, draft.Command, key)
	if err != nil {
		return api.Request{}, err
	}
	if created {
		c.status = http.StatusCreated
	} else if r.Secret.Kept() { // a client that sees an outcome asks no further, so it must get the secret output now
		return c.read(ctx, r.ID)
	}
	return c.present(r), nil
}

func (c *call) get(ctx context.Context) (api.Request, error) { return c.read(ctx, c.id()) }

func (c *call) cancel(ctx context.Context) (api.Request, error) {
	if err := c.pipeline.Cancel(ctx, c.id()); err != nil {
		return api.Request{}, err
	}
	return c.get(ctx)
}

// claim reads what its answer needs beforehand: a claim cannot be repeated, so
// nothing may fail once it is committed.
func (c *call) claim(ctx context.Context) (api.Claim, error) {
	r, err := c.pipeline.Request(ctx, c.id())
	if err != nil {
		return api.Claim{}, err
	}
	claim, limit := api.Claim{ID: r.ID}, callTimeout
	if op, ok := c.gate.Policy().Find(r.Operation); ok { // if it has gone, the gate refuses
		claim.TimeoutSeconds = op.Run.Timeout.Seconds()
		if op.Preview != nil {
			limit += op.Preview.Timeout
		}
	}
	ctx, cancel := context.WithTimeout(c.Context(), limit)
	defer cancel()
	return claim, c.pipeline.Claim(ctx, r.ID)
}

func (c *call) report(ctx context.Context) (api.Request, error) {
	result, err := c.readResult()
	if err != nil {
		return api.Request{}, err
	}
	if err := c.pipeline.Report(ctx, c.id(), result.Exit); err != nil {
		return api.Request{}, err
	}
	return c.get(ctx)
}

func (c *call) read(ctx context.Context, id request.ID) (api.Request, error) {
	read := c.pipeline.Collect
	if c.Method == http.MethodHead { // it would use up a secret output, and deliver nothing
		read = c.pipeline.Request
	}
	r, err := read(ctx, id)
	if err != nil {
		return api.Request{}, err
	}
	return c.present(r), nil
}

func (c *call) present(r gate.View) api.Request {
	shown := api.Request{
		ID: r.ID, State: r.State, Operation: r.Operation, Title: r.Title, Params: r.Params, Reason: r.Reason, Command: r.Command, For: r.For,
		Needed: r.Quorum.Total(), Seats: r.Seating(), Approvals: []api.Approval{}, Created: r.Created, RunAt: r.RunAt, Started: r.Started,
		// Only a hint, which spares the audit log claims that would be refused.
		Claimable: r.RunBy == request.Caller && r.State == request.Scheduled && r.Status.Phase != request.OnHold && r.Unseen == 0 && !c.gate.Now().Before(r.RunAt),
	}
	if shown.Params == nil {
		shown.Params = map[string]string{}
	}
	for _, proof := range r.Approvals {
		shown.Approvals = append(shown.Approvals, api.Approval{User: proof.User, Name: proof.Name, At: proof.At})
	}
	if r.Preview != nil {
		shown.Preview, shown.PreviewOmitted = r.Preview.Text, r.Preview.Omitted
		if r.Preview.Show == config.ShowPrivate && !r.AwaitsPreview() {
			shown.Preview = "(private: only the approvers' devices show it)"
		}
	}
	shown.Hold = holdOf(r)
	if r.Grant.Outstanding() && r.Status.Access != request.AccessEnded {
		shown.Grant = &api.Grant{Due: r.Grant.Due, Overdue: !r.Grant.Is(request.GrantActive)}
	}
	if e := r.Result; e == nil {
		shown.Expires = r.Expires
	} else {
		shown.Outcome = &api.Outcome{
			At: e.At, By: e.By, Note: e.Note, Detail: e.Detail, Exit: e.Exit, Refused: e.Refused,
			Output: strings.ToValidUTF8(string(r.Output.Text), "\uFFFD"), Truncated: r.Output.Truncated,
		}
		if r.Secret != nil {
			shown.Outcome.Secret = &api.Secret{Shown: r.Secret.Shown, Until: r.Secret.Until, InDoubt: r.Secret.InDoubt}
		}
	}
	return shown
}

// holdOf says why a request does not go on, or is empty.
func holdOf(v gate.View) string {
	if v.Status.Cause == "" || v.Status.Phase == request.Lapsing {
		return ""
	}
	return gate.Explain(v.Request, v.Status.Cause)
}
