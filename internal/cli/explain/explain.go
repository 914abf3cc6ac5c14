// Package explain tries one request against a configuration, with the gate's own
// rules. It contacts nothing and starts nothing.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// A Question is a request, and the approvals that it gets at once.
type Question struct {
	Operation config.OperationName
	Params    []string          // each NAME=VALUE
	Reason    *string           // nil: not checked
	As        config.UserID     // empty for a pipeline
	Address   directory.Address // the requester's; if empty, a sample stands in
	Approvers []config.UserID
	Members   []string // each USER=GROUP, in place of Slack's user groups
	At        time.Time
	Zone      *time.Location
}

const sampleAddress directory.Address = "requester@example.com"

// An Answer says what the gate would do.
type Answer struct {
	Operation config.OperationName `json:"operation"`
	Runs      bool                 `json:"runs"`
	Refusal   string               `json:"refusal,omitempty"`   // why it could not even be asked for
	Cancelled bool                 `json:"cancelled,omitempty"` // at its start, by the rule of that moment
	Params    map[string]string    `json:"params"`
	*Terms
	Notes []string `json:"notes"`
}

// Terms are those of a request that is not refused.
type Terms struct {
	Rule       *int            `json:"rule,omitempty"` // its index, if the operation has rules
	When       string          `json:"when,omitempty"`
	Risk       config.Risk     `json:"risk"`
	Seats      []request.Seat  `json:"seats"`
	Excluded   []config.UserID `json:"excluded,omitempty"`
	Expires    string          `json:"expires"`
	Starts     time.Time       `json:"starts"`
	Run        Step            `json:"run"`
	Revert     *Step           `json:"revert,omitempty"`
	Grant      string          `json:"revert_after,omitempty"`
	BreakGlass bool            `json:"may_break_glass"`
	Signed     bool            `json:"signed,omitempty"`
	ByLink     bool            `json:"confirm_by_link,omitempty"`

	Executor config.ExecutorName `json:"executor,omitempty"` // which runs the steps
}

// A Step is what would run.
type Step struct {
	Command []string `json:"command,omitempty"`
	Webhook string   `json:"webhook,omitempty"`
	Caller  bool     `json:"caller,omitempty"`
}

// Ask answers a question. Its error is for a question that makes no sense.
func Ask(c *config.Config, q Question) (Answer, error) {
	op, ok := c.Operation(q.Operation)
	if !ok {
		return Answer{}, errors.New("the configuration has no such operation; 'countersign config check' lists them")
	}
	groups, err := withMembers(c.Groups, q.Members)
	if err != nil {
		return Answer{}, err
	}
	typed, err := typedParams(op, q.Params)
	if err != nil {
		return Answer{}, err
	}
	a, roster := Answer{Operation: op.Name, Params: map[string]string{}, Notes: []string{}}, directory.Listed(groups)
	for _, p := range op.Params {
		if p.Search != nil {
			a.note("the search of %s was not run; it only suggests values, and any that fits the pattern can be typed", p.Name)
		}
	}
	p := policy.New(c)
	r, refusal := a.ask(p, op, typed, q, roster)
	if c.Executor != nil {
		refusal = cmp.Or(refusal, a.atExecutor(c.Executor.Operations[op.Name], q))
	}
	if refusal != nil {
		a.Refusal = strings.TrimSuffix(refusal.Error(), ".")
		return a, nil
	}
	if a.Terms, err = terms(p, op, r, q); err != nil {
		return a, err
	}
	a.seat(r, q, roster)
	if _, opens := p.EarliestStart(r, q.At); !opens {
		a.Runs = false
		a.note("it could not start within 30 days, so only breaking glass would start it")
	}
	a.tryLaterRules(p, r, q, roster)
	return a, nil
}

// ask takes the steps by which the gate makes a request, and returns its refusal.
func (a *Answer) ask(p *policy.Policy, op *config.Operation, typed map[string]string, q Question, roster directory.Roster) (*request.Request, error) {
	draft := policy.Draft{Operation: op.Name, Params: typed, Reason: "x"} // a reason is required, and this one adds least to the challenge
	if q.Reason != nil {
		draft.Reason = *q.Reason
	} else if op.Reason.Pattern != "" {
		a.note("the reason must contain a match for %s; try one with --reason", op.Reason.Pattern)
		op = new(*op)
		op.Reason = config.Reason{}
	}
	requester := directory.Account{ID: q.As, Zone: q.Zone.String(), Address: cmp.Or(q.Address, sampleAddress)}
	if q.As == "" {
		requester = directory.Account{ID: request.TokenPrefix + "pipeline"}
	} else if op.TakesAddress() && q.Address == "" {
		a.note("%s stands in for the requester's address in Slack; try another with --email", sampleAddress)
	}
	in := func(name config.GroupName) (bool, error) {
		a.noteSources(roster, name, q.As)
		return roster.Has(name, q.As), nil
	}
	t, err := p.Terms(op, draft, requester, request.Requester{Pipeline: q.As == "", In: in}, q.At)
	maps.Copy(a.Params, t.Params)
	for name, long := range t.Texts {
		a.Params[name] = long.Text
	}
	if err != nil {
		return nil, err
	}
	r, err := p.NewRequest("r-aaaaaaaa", t, op, q.At)
	return r, cmp.Or(policy.Approvable(&t, roster), err)
}

// atExecutor adds what differs when the file is an executor's own, and returns its refusal.
func (a *Answer) atExecutor(op *config.ExecutorOperation, q Question) error {
	a.note("a signature counts here for %s after its challenge expires", quantity.Duration(op.MaxAge))
	if len(op.ServerOnly) > 0 {
		a.note("only the server enforces %s", strings.Join(op.ServerOnly, ", "))
	}
	if q.As != "" {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(op.Pipelines)) {
		a.note("%s can ask, and %s cannot then approve", name, phrase.Join(op.Pipelines[name], ", "))
	}
	if len(op.Pipelines) == 0 {
		return errors.New("the operation lists no pipelines")
	}
	return nil
}

// withMembers returns the groups as if they listed the people of --member.
func withMembers(configured map[config.GroupName]config.Group, members []string) (map[config.GroupName]config.Group, error) {
	groups := maps.Clone(configured)
	for _, member := range members {
		user, of, _ := strings.Cut(member, "=")
		id, sources, joined := config.UserID(user), []config.Entry{config.Entry(of)}, false
		if named := groups[config.GroupName(of)].Sources(); len(named) > 0 {
			sources = named // the person is in one of these, so in any group that has them all
		}
		for name, group := range groups {
			if !slices.ContainsFunc(sources, func(s config.Entry) bool { return !slices.Contains(group.Sources(), s) }) {
				group.Users = append(slices.Clip(group.Users), id)
				groups[name], joined = group, true
			}
		}
		if !id.Valid() || !joined {
			return nil, errors.New("--member takes USER=GROUP: a Slack user id, and a user group's id (S…) from the file or the name of a group that has one or a look-up")
		}
	}
	return groups, nil
}

func typedParams(op *config.Operation, args []string) (map[string]string, error) {
	var names []string
	for _, p := range op.Params {
		names = append(names, p.Name)
	}
	typed := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if _, repeated := typed[name]; !ok || repeated || !slices.Contains(names, name) {
			return nil, fmt.Errorf("give each parameter once, as NAME=VALUE; %s has %s", op.Name, cmp.Or(strings.Join(names, ", "), "none"))
		}
		typed[name] = value
	}
	for _, p := range op.TypedParams() {
		if _, given := typed[p.Name]; !given && p.Default == "" {
			return nil, fmt.Errorf("%s needs %s=VALUE", op.Name, p.Name)
		}
	}
	return typed, nil
}

func terms(p *policy.Policy, op *config.Operation, r *request.Request, q Question) (*Terms, error) {
	timing := p.Timing(r)
	starts, _ := p.EarliestStart(r, q.At)
	t := &Terms{
		Risk: r.Risk, Excluded: r.Excluded, Expires: quantity.Duration(timing.Expires), Starts: starts.In(q.Zone),
		BreakGlass: r.MayBreakGlass, Signed: op.Signed, ByLink: op.ConfirmByLink && q.As != "",
	}
	if len(op.Rules) > 0 {
		t.Rule, t.When = &r.Rule, describe.When(op, op.Rules[r.Rule])
	}
	if op.Executor != nil {
		t.Executor = op.Executor.Name
	}
	job := p.Job(r, op, runner.RunPhase, op.Run)
	job.Request, job.Step = "REQUEST-ID", op.Run // the command itself, and not the webhook to an executor
	var err error
	if t.Run, err = step(job); err == nil && op.Revert != nil {
		job.Step, t.Revert, t.Grant = op.Revert.Step, new(Step), quantity.Duration(timing.Lasts)
		*t.Revert, err = step(job)
	}
	return t, err
}

func step(job runner.Job) (Step, error) {
	if len(job.Step.Command) == 0 {
		return Step{Webhook: job.Step.Webhook, Caller: job.Step.Caller}, nil
	}
	args, err := runner.Arguments(job)
	return Step{Command: append([]string{job.Step.Command[0]}, args...)}, err
}

func (a *Answer) seat(r *request.Request, q Question, roster directory.Roster) {
	for _, id := range q.Approvers {
		groups := slices.DeleteFunc(r.ApproverGroups(), func(name config.GroupName) bool { return !roster.Has(name, id) })
		switch {
		case id == q.As:
			a.note("%s cannot approve their own request", id)
		case r.Barred(id):
			a.note("%s is named in the request, and so cannot approve it", id)
		case r.FillsSeat(request.Approver{ID: id, Groups: groups}):
			r.Approvals = append(r.Approvals, request.Proof{User: id, Groups: groups})
		default:
			a.note("%s would fill no open seat", id)
			for _, name := range r.ApproverGroups() {
				a.noteSources(roster, name, id)
			}
		}
	}
	a.Seats, a.Runs = append([]request.Seat{}, r.Seating()...), r.Approved()
}

// noteSources explains a "no" that Slack or a look-up might have answered otherwise.
func (a *Answer) noteSources(roster directory.Roster, name config.GroupName, id config.UserID) {
	if ids := roster[name].Unlisted(); len(ids) > 0 && !roster.Has(name, id) {
		a.note("%s rests on %s; put somebody in it with --member USER=%[1]s", name, describe.Sources(ids))
	}
}

func (a *Answer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.Notes, note) {
		a.Notes = append(a.Notes, note)
	}
}
