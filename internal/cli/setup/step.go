package setup

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/secret"
)

// A Step is a step of the configuration, with its place there.
type Step struct {
	config.Step
	Setting string         // such as operations.export.run
	Params  []config.Param // whose values its command can get
}

// AllSteps returns the groups' look-ups, and then the steps of each operation.
func AllSteps(c *config.Config) (steps []Step) {
	p := policy.New(c)
	for _, l := range p.LookUps(p.AllGroups()...) {
		step := Step{Step: l.Step, Setting: string(l.Entry)}
		for _, op := range c.Operations {
			if slices.ContainsFunc(policy.ApproverGroups(&op), func(name config.GroupName) bool { return slices.Contains(c.Groups[name].Sources(), l.Entry) }) {
				step.Params = append(step.Params, op.Params...)
			}
		}
		steps = append(steps, step)
	}
	for _, op := range c.Operations {
		steps = append(steps, stepsOf(c, &op)...)
	}
	return steps
}

// stepsOf returns an operation's searches and steps, in the order in which they run.
func stepsOf(c *config.Config, op *config.Operation) (steps []Step) {
	add := func(name string, step *config.Step, params ...config.Param) {
		if step != nil {
			steps = append(steps, Step{*step, "operations." + string(op.Name) + "." + name, params})
		}
	}
	for _, p := range op.Params {
		if c.Executor == nil { // only the server searches
			add("params."+p.Name+".search", p.Search, config.SearchQuery())
		}
	}
	if op.Executor != nil { // the programs and their variables are on the executor's machine
		add("executor", new(op.OnServer(op.Run)))
		return steps
	}
	add("preview", op.Preview, op.Params...)
	add("run", &op.Run, op.Params...)
	if op.Revert != nil {
		add("revert", &op.Revert.Step, op.Params...)
	}
	return steps
}

func (r *Report) checkStep(s Step, dir string) {
	setting, step := s.Setting, s.Step
	if err := runner.Check(step, dir); err != nil {
		r.warn("%s: %v", setting, err)
	}
	for _, name := range runner.Reads(step) {
		if _, set := os.LookupEnv(name); !set {
			r.warn("%s: %s is not set here; the command would run without it", setting, name)
		}
		if err := quoted(name); err != nil {
			r.warn("%s: %v", setting, err)
		}
		if leadsToCredentials(name) {
			r.warn("%s: %s can lead to Countersign's own credentials; give the command its own, under another name", setting, name)
		}
	}
	for _, p := range s.Params {
		if program := interpreterOf(step.Command, p.Name); program != "" && admitsSyntax(p) {
			fix := "narrow the rule, or call a script of your own"
			if strings.HasSuffix(setting, ".search") { // a query's rule is fixed
				fix = "call a script of your own"
			}
			r.warn("%s: %s could take part of {%s} for code, since its rule admits quotes, spaces or shell punctuation; %s", setting, program, p.Name, fix)
		}
	}
	hasHome := slices.Contains(step.Env, "HOME") || slices.ContainsFunc(step.SetEnv, func(v config.Variable) bool { return v.Name == "HOME" })
	if len(step.Command) > 0 && !hasHome {
		r.Environment = "A command gets no HOME, LANG, TZ or proxy unless its env gives them; git, ssh and most cloud tools need HOME."
	}
}

// QuotedSecrets names the variables with quotes around them, among those that
// a server reads only when it comes to need them.
func QuotedSecrets(c *config.Config) (found []error) {
	names := []string{"PGPASSWORD"}
	for _, step := range AllSteps(c) {
		names = append(append(names, step.Secret), runner.Reads(step.Step)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := quoted(name); name != "" && err != nil {
			found = append(found, err)
		}
	}
	return found
}

func quoted(variable string) error {
	if _, err := secret.FromEnv(variable); errors.Is(err, secret.ErrQuoted) {
		return err
	}
	return nil
}

// leadsToCredentials reports whether a variable gives away credentials of the server's
// PostgreSQL driver, of systemd or of a proxy. Loading refuses the variables that are
// secrets themselves. Windows ignores letter case.
func leadsToCredentials(variable string) bool {
	switch strings.ToUpper(variable) {
	case "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGSSLKEY", "PGSSLPASSWORD", "CREDENTIALS_DIRECTORY":
		return true
	case "HTTP_PROXY", "HTTPS_PROXY":
		return strings.Contains(os.Getenv(variable), "@")
	}
	return false
}
