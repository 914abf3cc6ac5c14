package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/verify"
)

// Payload returns what a person's challenge for a request shows on their device.
func (p *Policy) Payload(r *request.Request, user config.UserID, role verify.Role, expires time.Time) verify.Payload {
	payload := verify.Payload{
		Site: p.Site, Request: string(r.ID), Role: role, User: string(user), Requester: string(r.Requester),
		Operation: string(r.Operation), Params: r.Params, Reason: r.Reason, Expires: expires.Unix(),
		Title: r.Title, RequesterName: r.RequesterName, Command: r.Command, Texts: r.TextDigests(),
	}
	if r.Preview != nil && r.Preview.Show == config.ShowCut {
		payload.Preview = r.Preview.Text
	}
	// Only the server could vouch for these. A released executor has always been sent the name.
	if op, ok := p.Operation(r.Operation); ok && op.Signed {
		if payload.Title = ""; op.Executor != nil {
			payload.RequesterName = ""
		}
	}
	return payload
}

// ChallengeTTL returns how long a request's next challenge lasts. Long texts take time to read.
func (p *Policy) ChallengeTTL(r *request.Request) time.Duration {
	if len(r.TextDigests()) > 0 {
		return time.Hour
	}
	return p.Verification.ChallengeTTL
}

// Signed reports whether a request takes only long answers.
func (p *Policy) Signed(r *request.Request) bool {
	op, ok := p.Operation(r.Operation)
	return ok && op.Signed
}

// Postable reports whether a request's next answer may come straight from a device.
func (p *Policy) Postable(r *request.Request) bool {
	op, configured := p.Operation(r.Operation)
	confirmsByLink := configured && op.ConfirmByLink && r.Role() == verify.RoleRequest
	return p.PublicURL != "" && (confirmsByLink || verify.Payload{Role: r.Role(), Operation: string(r.Operation)}.Postable())
}

const longestUserID config.UserID = "U01234567890123456789"

// fits makes sure now that every challenge of a request can be issued later, also
// those for breaking glass and for reviewing that.
func (p *Policy) fits(r *request.Request, op *config.Operation) error {
	if err := p.fitsAs(r, r); err != nil || op.BreakGlass == nil {
		return err
	}
	const shortReason = 200
	breakGlass, _ := BuiltinNamed(BreakGlass)
	review, _ := BuiltinNamed(Review)
	about := request.Request{ID: r.ID, Expires: r.Expires, Terms: request.Terms{
		Operation: BreakGlass, Title: review.Title + breakGlass.Title, Params: map[string]string{},
		Requester: longestUserID, RequesterName: strings.Repeat("x", directory.MaxName), Reason: strings.Repeat("x", shortReason),
	}}
	DescribeOriginal(&about.Terms, r)
	return p.fitsAs(r, &about)
}

// fitsAs measures the longest challenge of shown. If that is too long, it blames r's longest value.
func (p *Policy) fitsAs(r, shown *request.Request) error {
	payload := p.Payload(shown, longestUserID, verify.RoleApprove, r.Expires)
	switch {
	case shown.Preview == nil:
	case shown.Preview.Show == config.ShowCut:
		payload.Preview = strings.Repeat("x", runner.MaxPreview)
	default:
		payload.Texts[verify.PreviewText] = verify.Text{}.Digest()
	}
	excess := payload.Size() - verify.MaxPayload
	if excess <= 0 {
		return nil
	}
	field, longest := ReasonField, r.Reason
	for name, value := range r.Params {
		if len(value) > len(longest) && !IsBuiltin(r.Operation) {
			field, longest = name, value
		}
	}
	if len(r.Command) > len(longest) {
		field = CommandField
	}
	return invalid(field, fmt.Sprintf("The request is %d bytes too long for a challenge. Shorten the %s.", excess, field))
}

// Job returns the server's part in one of a request's steps, for the runner.
func (p *Policy) Job(r *request.Request, op *config.Operation, phase runner.Phase, step config.Step) runner.Job {
	job := runner.Job{
		Phase: phase, Step: op.OnServer(step), Dir: p.Dir, Site: p.Site, Request: string(r.ID),
		Operation: op, Params: r.Params, Texts: r.Texts, Reason: r.Reason, Requester: string(r.Requester),
	}
	if phase == runner.PreviewPhase { // it must be the same before and after the approvals
		r = new(*r)
		r.Approvals = nil
	}
	for _, approval := range r.Approvals {
		job.Approvers = append(job.Approvers, approval.User)
	}
	for _, proof := range r.Proofs() {
		if proof.Signed.Signature != "" {
			job.Signatures = append(job.Signatures, proof.Signed)
		}
	}
	return job
}
