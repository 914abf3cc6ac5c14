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
	// People should not sign a title or a name, for which only the server can vouch. The name
	// stays for an operation without a named executor, since released executors are sent it.
	if op, ok := p.Operation(r.Operation); ok && op.Signed {
		payload.Title = ""
		if op.Executor != nil {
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
	// This stands for both, so it has both titles and the longest requester.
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
