package policy

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// A definition is what a request's digest covers of its operation. Its JSON is a
// stored form: reorder and rename nothing, and give each new field omitzero, so
// that an operation that does not use it keeps its digest.
type definition struct {
	Name                     config.OperationName
	Title                    string // set only by firstDigest
	Risk                     config.Risk
	Requesters, Approvers    config.GroupName
	Approvals                int
	Expires, Cooldown, Delay time.Duration
	Params                   []paramDefinition
	Preview                  *stepDefinition
	Run                      *stepDefinition
	Revert                   *revertDefinition

	Quorum          config.Quorum      `json:",omitzero"`
	Rules           []config.Rule      `json:",omitzero"`
	Exclude         []string           `json:",omitzero"`
	Channel         config.ChannelID   `json:",omitzero"`
	Reason, StartAt string             `json:",omitzero"`
	Window          *config.Schedule   `json:",omitzero"`
	BreakGlass      *config.BreakGlass `json:",omitzero"`
	Signed          bool               `json:",omitzero"`
	Executor        executorDefinition `json:",omitzero"`
}

type executorDefinition struct {
	Name        config.ExecutorName
	URL, Secret string
}

type paramDefinition struct {
	Name, Label string // Label is set only by firstDigest
	Kind        config.ParamKind
	Pattern     string
	Choices     []string
	Min, Max    int64
	List        int
	Decimals    int    `json:",omitzero"`
	Default     string `json:",omitzero"`
}

type stepDefinition struct {
	Command, Env    []string
	Webhook, Secret string
	Caller          bool
	Timeout         time.Duration
	Idempotent      bool
	SetEnv          []config.Variable `json:",omitzero"`
	Stdin           string            `json:",omitzero"`
	Show            config.Show       `json:",omitzero"`
	SecretOutput    bool              `json:",omitzero"`
}

type revertDefinition struct {
	After time.Duration
	*stepDefinition
	AfterParam string `json:",omitzero"`
	Supersede  bool   `json:",omitzero"`
}

func defineStep(s *config.Step) *stepDefinition {
	if s == nil {
		return nil
	}
	return &stepDefinition{s.Command, s.Env, s.Webhook, s.Secret, s.Caller, s.Timeout, s.Idempotent, s.SetEnv, s.Stdin, s.Show, s.SecretOutput}
}

// define leaves out the wording, the searches and how requesters confirm, which change nothing of what runs or who must agree.
func define(op *config.Operation) definition {
	d := definition{
		Name: op.Name, Risk: op.Risk, Requesters: op.Requesters, Approvers: op.Approvers, Approvals: op.Approvals,
		Expires: op.Expires, Cooldown: op.Cooldown, Delay: op.Delay, Preview: defineStep(op.Preview), Run: defineStep(&op.Run),
		Quorum: op.Quorum, Rules: slices.Clone(op.Rules), Exclude: op.Exclude, Channel: op.Channel, Reason: op.Reason.Pattern, StartAt: op.StartAt, BreakGlass: op.BreakGlass,
		Signed: op.Signed,
	}
	if x := op.Executor; x != nil {
		d.Executor = executorDefinition{x.Name, x.URL, x.Secret}
	}
	d.Window = unnamed(op.Window)
	for i, rule := range d.Rules {
		d.Rules[i].During = unnamed(rule.During)
	}
	for _, p := range op.Params {
		d.Params = append(d.Params, paramDefinition{
			Name: p.Name, Kind: p.Kind, Pattern: p.Pattern, Choices: p.Choices, Min: p.Min, Max: p.Max, List: p.List, Decimals: p.Decimals, Default: p.Default,
		})
	}
	if op.Revert != nil {
		d.Revert = &revertDefinition{After: op.Revert.After, stepDefinition: defineStep(&op.Revert.Step), AfterParam: op.Revert.AfterParam, Supersede: op.Revert.Supersede}
	}
	return d
}

// unnamed returns a schedule without its name, so that renaming one cancels no request.
func unnamed(s *config.Schedule) *config.Schedule {
	if s != nil {
		s = new(*s)
		s.Name = ""
	}
	return s
}

// firstDigest is the digest as the first release made it: with the wording, and no version.
func firstDigest(op *config.Operation, title string) request.Digest {
	d := define(op)
	d.Title = title
	for i, p := range op.Params {
		d.Params[i].Label = p.Label
	}
	return request.DigestOf(d)
}

// definitions returns the digest of each operation. "2:" is the version of its form; see firstDigest.
func definitions(cfg *config.Config) map[config.OperationName]request.Digest {
	all := map[config.OperationName]request.Digest{}
	for _, op := range cfg.Operations {
		all[op.Name] = "2:" + request.DigestOf(define(&op))
	}
	for _, b := range Builtins {
		all[b.Name] = "builtin"
		if b.Who == Screeners {
			all[b.Name] = request.DigestOf(cfg.Screening)
		}
	}
	return all
}

// Definition returns the digest that a new request for the operation stores.
func (p *Policy) Definition(name config.OperationName) request.Digest { return p.definitions[name] }

// Redefined reports whether a request's operation, or the trust in its job, has changed or gone.
func (p *Policy) Redefined(r *request.Request) bool {
	if p.distrusted(r) {
		return true
	}
	if now, ok := p.definitions[r.Operation]; ok && now == r.Definition {
		return false
	}
	op, ok := p.Operation(r.Operation)
	return !ok || firstDigest(op, r.Title) != r.Definition
}

// Admission is a digest of the settings that let a job ask, or "" if they do not.
func Admission(trust config.Trust, job request.Job, op config.OperationName) request.Digest {
	person, allowed := trust.Actors[job.ActorID], trust.Operations
	if person == "" {
		allowed = trust.AllowUnmapped
	}
	if !slices.Contains(allowed, op) {
		return ""
	}
	return request.DigestOf([]string{trust.Name, trust.Issuer, trust.Audience, string(request.DigestOf(trust.Claims)), string(person)})
}

// distrusted reports whether the settings that let a job make an open request have changed.
func (p *Policy) distrusted(r *request.Request) bool {
	return r.Job != nil && r.State.Open() &&
		!slices.ContainsFunc(p.OIDC, func(t config.Trust) bool { return Admission(t, *r.Job, r.Operation) == r.Trust })
}
