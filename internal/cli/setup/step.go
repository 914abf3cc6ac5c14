package setup

import (
	"errors"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/secret"
)

// Steps yields those that an operation has, in the order in which they run.
func Steps(op *config.Operation) iter.Seq2[runner.Phase, config.Step] {
	return func(yield func(runner.Phase, config.Step) bool) {
		if (op.Preview == nil || yield(runner.PreviewPhase, *op.Preview)) && yield(runner.RunPhase, op.Run) && op.Revert != nil {
			yield(runner.RevertPhase, op.Revert.Step)
		}
	}
}

func (r *Report) checkStep(op *config.Operation, phase runner.Phase, step config.Step, dir string) {
	setting := "operations." + string(op.Name) + "." + string(phase)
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
	for _, p := range op.Params {
		if program := interpreterOf(step.Command, p.Name); program != "" && admitsSyntax(p) {
			r.warn("%s: %s could take part of {%s} for code, since its rule admits quotes, spaces or shell punctuation; narrow the rule, or call a script of your own", setting, program, p.Name)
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
	for _, op := range c.Operations {
		for _, step := range Steps(&op) {
			names = append(append(names, step.Secret), runner.Reads(step)...)
		}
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

// leadsToCredentials knows the variables through which the server's PostgreSQL
// driver, systemd and a proxy's URL hold credentials. Loading refuses those
// that are secrets themselves. Windows ignores letter case.
func leadsToCredentials(variable string) bool {
	switch strings.ToUpper(variable) {
	case "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGSSLKEY", "PGSSLPASSWORD", "CREDENTIALS_DIRECTORY":
		return true
	case "HTTP_PROXY", "HTTPS_PROXY":
		return strings.Contains(os.Getenv(variable), "@")
	}
	return false
}
