package runner

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// Arguments returns what follows the program in a job's command, with the values filled in.
func Arguments(job Job) ([]string, error) {
	var args []string
	for _, written := range job.Step.Command[1:] {
		arg, err := placeholder.Parse(written)
		if err != nil {
			return nil, fmt.Errorf("an argument %w", err)
		}
		for _, values := range valueSets(arg, job) {
			text, err := arg.Fill(values)
			if err != nil {
				return nil, err
			}
			args = append(args, text)
		}
	}
	return args, nil
}

// valueSets returns the values to fill arg with: once, or once per item of a list.
func valueSets(arg placeholder.Argument, job Job) []map[string]string {
	if arg.Whole() {
		name := arg.Names()[0]
		if items, isList := job.list(name); isList {
			sets := make([]map[string]string, len(items))
			for i, item := range items {
				sets[i] = map[string]string{name: item}
			}
			return sets
		}
	}
	values := map[string]string{}
	maps.Copy(values, job.Params)
	values[placeholder.Requester], values[placeholder.RequestID] = job.Requester, job.Request
	return []map[string]string{values}
}

func environment(job Job) []string {
	approvers := phrase.Join(job.Approvers, ",")
	if job.Phase == PreviewPhase {
		approvers = "" // it must print the same before and after the approvals
	}
	// These come first, so that a step whose env names one of them gets the server's own value instead.
	env := []string{"COUNTERSIGN_APPROVERS=" + approvers}
	// Where one person's grant can supersede another's, the command is not told who asked. If it
	// gave that person access, the superseded grant's access would never be taken back.
	if op := job.Operation; op == nil || op.Revert == nil || !op.Revert.Supersede || request.GrantsToRequester(op) {
		env = append(env, "COUNTERSIGN_REQUESTER="+job.Requester)
	}
	for _, name := range slices.Concat(baseEnvironment, job.Step.Env) {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, v := range job.Step.SetEnv {
		if v.From == "" {
			env = append(env, v.Name+"="+v.Value)
		} else if value, ok := os.LookupEnv(v.From); ok {
			env = append(env, v.Name+"="+value)
		}
	}
	// Last, so that it wins over a variable of the same name.
	return append(env, "COUNTERSIGN_REQUEST_ID="+job.Request)
}

// Reads returns the names of the server's variables whose values a step's env passes on.
func Reads(step config.Step) []string {
	names := slices.Clone(step.Env)
	for _, v := range step.SetEnv {
		if v.From != "" {
			names = append(names, v.From)
		}
	}
	return names
}

// checkParams does not take the database's word for a value: a parameter's rule
// may be all that keeps it from being run as code.
func (job Job) checkParams() error {
	if job.Operation == nil {
		return nil
	}
	for _, p := range job.Operation.Params {
		value := job.Params[p.Name]
		if p.Kind == config.TextParam {
			value = job.Texts[p.Name].Text
		} else if value == "" {
			continue // refused wherever it is used
		}
		if canonical, err := p.Check(value); err != nil || canonical != value {
			return fmt.Errorf("the value of %s does not fit its rule in the configuration", p.Name)
		}
	}
	return nil
}

// list returns the items of the named parameter, if it is a list.
func (job Job) list(name string) (items []string, isList bool) {
	if job.Operation == nil {
		return nil, false
	}
	for _, p := range job.Operation.Params {
		if p.Name == name && p.List > 0 {
			return p.Items(job.Params[name]), true
		}
	}
	return nil, false
}
