package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/screening"
	"github.com/countersign-bot/countersign/verify"
)

// A Draft is a request as somebody typed it.
type Draft struct {
	Operation config.OperationName
	Params    map[string]string
	Reason    string
	Source    screening.ID  // a dispatched message to cite
	For       config.UserID // the person behind a pipeline, as it claims
}

// An Invalid says what is wrong with what somebody typed, and never repeats it.
type Invalid struct {
	Message string            // one or more whole sentences
	Fields  map[string]string // by a parameter's name, or one of the fields below
}

// The fields of a draft that are not parameters.
const (
	ReasonField  = "reason" // or a note
	CommandField = "command"
)

func (e *Invalid) Error() string { return e.Message }

func invalid(field, message string) error {
	return &Invalid{message, map[string]string{field: message}}
}

// Terms checks a draft against its operation, and applies the operation's rules. Its
// error is an [Invalid] that names every fault at once, or one of [request.Choose].
func (p *Policy) Terms(op *config.Operation, draft Draft, requester directory.Account, who request.Requester, made time.Time) (request.Terms, error) {
	t := request.Terms{
		Operation: op.Name, Definition: p.definitions[op.Name], Title: op.Title,
		Params: map[string]string{}, Texts: verify.Texts{}, Source: draft.Source, Channel: op.Channel,
		Requester: requester.ID, RequesterName: requester.Name, Requesters: op.Requesters,
	}
	values, err := WithAddress(op, draft.Params, requester, who.Pipeline)
	if err != nil {
		return t, err
	}
	var names []string
	faults := map[string]string{}
	for _, param := range op.Params {
		value, err := param.CheckAt(values[param.Name], made, requester.Location())
		names = append(names, param.Name)
		switch {
		case err != nil:
			faults[param.Name] = param.Label + " " + err.Error() + "."
		case secretIn(value) != "":
			faults[param.Name] = param.Label + " " + secretIn(value) + "."
		case param.Kind == config.TextParam:
			t.Texts[param.Name] = verify.Text{Text: value} // the gate adds the salt
		default:
			t.Params[param.Name] = value
		}
	}
	for name := range draft.Params {
		if !slices.Contains(names, name) {
			return request.Terms{}, &Invalid{Message: fmt.Sprintf("%s takes only these parameters: %v.", op.Name, slices.Sorted(slices.Values(names)))}
		}
	}
	var fault string
	if t.Reason, fault = p.reason(op, draft.Reason, who, made); fault != "" {
		faults[ReasonField] = "The reason " + fault + "."
	}
	if len(faults) > 0 {
		return t, &Invalid{strings.Join(slices.Sorted(maps.Values(faults)), " "), faults}
	}

	plan, err := request.Choose(op, t.Params, who, made)
	if op.BreakGlass != nil && !who.Pipeline {
		t.MayBreakGlass, _ = who.In(op.BreakGlass.Requesters) // in doubt, the ordinary rules apply
	}
	switch {
	case errors.Is(err, request.ErrStartPassed):
		err = invalid(op.StartAt, "The chosen start time has passed.")
	case errors.Is(err, request.ErrTooFar) && t.MayBreakGlass:
		err = nil
	}
	t.Rule, t.RequesterIn, t.Quorum, t.Risk = plan.Index, plan.RequesterIn, plan.Quorum, plan.Risk
	t.Excluded, t.StartAt, t.Lasts = plan.Excluded, plan.StartAt, plan.Grant
	t.RequesterGroups = request.TimedRulesFor(op, t.Params).RequesterGroups(who)
	if who.Pipeline {
		t.Origin, t.Requesters = request.Pipeline, ""
	}
	if op.Run.Caller {
		t.RunBy = request.Caller
	}
	return t, err
}

func (p *Policy) reason(op *config.Operation, typed string, who request.Requester, now time.Time) (text, fault string) {
	if who.Pipeline { // it types no password, and five digits in its reason are chance
		text, fault = tidy(typed)
	} else {
		text, fault = p.prose(typed, now)
	}
	if text == "" && ReasonFor(op.Name) == ReasonRequired {
		return "", "is required"
	}
	if err := op.Reason.Check(text); fault == "" && err != nil {
		fault = err.Error()
	}
	return text, fault
}

// Approvable refuses terms whose seats would stay open even if everybody approved,
// unless the requester may break glass.
func Approvable(t *request.Terms, approvers directory.Roster) error {
	if t.MayBreakGlass || approvers.Unfilled(t.Quorum, t.Barred) == 0 {
		return nil
	}
	return &Invalid{Message: "This needs approval from " + describe.Quorum(t.Quorum) + ", and there are too few of them, " +
		"leaving out the requester, whoever holds its token, anybody whom it excludes, guests and deactivated accounts."}
}

// timeToVerify is how long an unverified request outlives its first challenge.
const timeToVerify = 10 * time.Minute

// NewRequest makes an unverified request, unless it is too long for its challenges.
func (p *Policy) NewRequest(id request.ID, t request.Terms, op *config.Operation, now time.Time) (*request.Request, error) {
	r := &request.Request{ID: id, Terms: t, State: request.Unverified, Created: now}
	r.Expires = now.Add(p.ChallengeTTL(r) + timeToVerify)
	if op.Preview != nil {
		r.Preview = &request.Preview{Show: op.Preview.Show}
	}
	return r, p.fits(r, op)
}
