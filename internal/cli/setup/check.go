package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// A Report is what 'config check' says of a valid configuration.
type Report struct {
	Site       string   `json:"site"`
	Operations []Quorum `json:"operations"`
	Warnings   []string `json:"warnings"`
	// Environment says what commands lack, if any has no HOME. Most need none, so it is no warning.
	Environment string `json:"environment,omitempty"`

	// For an executor's file: the settings that only the server enforces, and the operations that are another's.
	ServerOnly []string               `json:"server_only,omitempty"`
	Skipped    []config.OperationName `json:"skipped,omitempty"`
}

// Check looks at a configuration, and at the programs and variables that it
// needs on this machine. It starts nothing.
func Check(c *config.Config) Report {
	report := Report{Site: c.Site, Operations: []Quorum{}, Warnings: []string{}}
	if c.Executor != nil {
		report.checkExecutor(c)
	} else {
		report.checkPeople(c)
		report.checkSigned(c)
	}
	p := policy.New(c)
	for _, op := range c.Operations {
		report.Operations = append(report.Operations, Fewest(c, &op))
		report.checkRules(c, &op)
		report.checkOperation(p, &op)
	}
	report.checkPipelines(c)
	for _, step := range AllSteps(c) {
		report.checkStep(step, c.Dir)
	}
	return report
}

// String is the report for a terminal, without its warnings.
func (r Report) String() string {
	if len(r.Operations) == 0 {
		return fmt.Sprintf("The configuration of %s is valid. It has no operations.\n", r.Site)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "The configuration of %s is valid. The fewest people who can run each operation:\n", r.Site)
	for _, q := range r.Operations {
		fmt.Fprintf(&b, "  %s\n", q)
	}
	if len(r.ServerOnly) > 0 {
		fmt.Fprintf(&b, "Only the server enforces these, so a hostile one can ignore them: %s.\n", phrase.Join(r.ServerOnly, ", "))
	}
	if len(r.Skipped) > 0 {
		fmt.Fprintf(&b, "These do not name this executor, which skips them: %s.\n", phrase.Join(r.Skipped, ", "))
	}
	if r.Environment != "" {
		fmt.Fprintln(&b, r.Environment)
	}
	return b.String()
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) checkRules(c *config.Config, op *config.Operation) {
	for i, rule := range op.AllRules() {
		setting := "operations." + string(op.Name)
		if len(op.Rules) > 0 {
			setting += fmt.Sprintf(".rules[%d]", i)
		}
		switch {
		case configdiff.Shadowed(op, i):
			r.warn("%s: never applies, since the rules above it take all its requests; move it up, or remove it", setting)
		case disjoint(c, op.Requesters, rule.RequesterIn):
			r.warn("%s: never applies, since nobody in %s is also in %s, which may ask", setting, rule.RequesterIn, op.Requesters)
		case directory.Listed(c.Groups).Unfilled(rule.Quorum, func(config.UserID) bool { return false }) > 0:
			r.warn("%s: can never be approved, since somebody in two of its groups fills only one seat; add approvers", setting)
		case op.ConfirmByLink && len(rule.Quorum) == 0 && rule.Risk != config.Low:
			r.warn("%s: needs no approval and is confirmed with a link, so a thief in a requester's Slack account needs only one careless tap from them; "+
				"give the operation confirm: code, or require an approval", setting)
		}
	}
}

func (r *Report) checkOperation(p *policy.Policy, op *config.Operation) {
	if op.Preview != nil && op.Preview.Stdin != "" && runsInput(op.Preview.Command) {
		r.warn("operations.%s.preview: %s could run {%s} as code before anybody has approved it; call a script that passes it on only as data", op.Name, op.Preview.Command[0], op.Preview.Stdin)
	}
	if gap := configdiff.Gap(op); gap != "" {
		r.warn("operations.%s.rules: no rule holds if %s, so such a request is refused; add a rule for it, or rule it out in params or window", op.Name, gap)
	}
	if b := op.BreakGlass; b != nil && disjoint(p.Config, op.Requesters, b.Requesters) {
		r.warn("operations.%s.break_glass: nobody can use it, since nobody in %s is also in %s, which may ask", op.Name, b.Requesters, op.Requesters)
	}
	for _, l := range p.LookUps(policy.ApproverGroups(op)...) {
		for _, name := range l.Placeholders {
			if param, ok := op.Param(name); ok && param.Kind != config.AddressParam && op.Run.Webhook == "" && !placeholder.Uses(op.Run.Command, name) {
				r.warn("operations.%s: the requester chooses {%s}, and with it the approvers from %s, but run does not get it; they could pick their own approver", op.Name, name, l.Entry)
			}
		}
	}
	for _, param := range op.Params {
		if param.Kind == config.UserParam && op.Revert != nil && !slices.Contains(op.Exclude, param.Name) {
			r.warn("operations.%s: whoever is named as %s could approve their own grant; add exclude: [%[2]s]", op.Name, param.Name)
		}
	}
	for _, name := range unusedParams(op) {
		r.warn("operations.%s.run: the command does not use {%s}, so approvers see a value that changes nothing", op.Name, name)
	}
}

// disjoint reports whether the file alone shows that two groups share nobody.
func disjoint(c *config.Config, a, b config.GroupName) bool {
	first, second := c.Groups[a], c.Groups[b]
	return b != "" && len(first.Sources())+len(second.Sources()) == 0 &&
		!slices.ContainsFunc(first.Users, func(id config.UserID) bool { return slices.Contains(second.Users, id) })
}

func (r *Report) checkPeople(c *config.Config) {
	var madeUp []string
	if strings.Contains(string(c.Slack.Channel), placeholderMark) {
		madeUp = append(madeUp, "slack.channel")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		if slices.ContainsFunc(c.Groups[name].Users, func(id config.UserID) bool { return strings.Contains(string(id), placeholderMark) }) {
			madeUp = append(madeUp, "groups."+string(name))
		}
	}
	if len(madeUp) > 0 {
		r.warn("%s: replace the ids marked %s with your own", strings.Join(madeUp, ", "), placeholderMark)
	}
	if len(c.Groups[config.Admins].Users) < 2 {
		r.warn("groups.admins: with fewer than two admins, some locks and lost devices can be fixed only on the host")
	}
}

// unusedParams returns the parameters that the command does not get, other than those
// that set the start or the length of a grant.
func unusedParams(op *config.Operation) (unused []string) {
	for _, p := range op.Params {
		timing := p.Name == op.StartAt || (op.Revert != nil && p.Name == op.Revert.AfterParam)
		if len(op.Run.Command) > 0 && !timing && p.Name != op.Run.Stdin && !placeholder.Uses(op.Run.Command, p.Name) {
			unused = append(unused, p.Name)
		}
	}
	return unused
}
