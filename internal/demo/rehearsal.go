package demo

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// rehearse moves a file's policy into the demo's own configuration. The site, the
// database and every address stay the demo's, so nothing signed here counts there.
func (d *Demo) rehearse(cfg, file *config.Config) {
	cfg.Slack.Channel, cfg.Slack.Notices = file.Slack.Channel, file.Slack.Notices
	cfg.Screening, cfg.Verification, cfg.Limits = file.Screening, file.Verification, file.Limits
	cfg.Groups, d.profiles = cast(file)
	cfg.Operations = slices.Clone(file.Operations)
	for i := range cfg.Operations {
		op := &cfg.Operations[i]
		op.Executor, op.Params = nil, slices.Clone(op.Params) // the stand-ins run here
		for j := range op.Params {
			op.Params[j].Search = nil // nothing can stand in for its matches, so the value is typed
		}
		op.Run = d.standIn(op.Run)
		if op.Preview != nil {
			op.Preview = new(d.standIn(*op.Preview))
		}
		if op.Revert != nil {
			op.Revert = new(*op.Revert)
			op.Revert.Step = d.standIn(op.Revert.Step)
		}
		asker := d.profiles[len(d.profiles)-1].ID
		if members := cfg.Groups[op.Requesters].Users; len(members) > 0 {
			asker = members[0]
		}
		rehearsed := rehearsedOperation{Name: op.Name, Title: op.Title, Asker: asker, Pipeline: op.Run.Caller}
		for _, p := range op.TypedParams() {
			rehearsed.Params = append(rehearsed.Params, p.Name)
			if p.Kind == config.TextParam {
				rehearsed.Texts = append(rehearsed.Texts, p.Name)
			}
		}
		d.rehearsed = append(d.rehearsed, rehearsed)
	}
}

// A rehearsedOperation is what the page needs to offer one of the file's operations.
type rehearsedOperation struct {
	Name     config.OperationName `json:"name"`
	Title    string               `json:"title"`
	Asker    slacksim.UserID      `json:"asker"`
	Pipeline bool                 `json:"pipeline"`
	Params   []string             `json:"params,omitempty"`
	Texts    []string             `json:"texts,omitempty"` // those of Params that take several lines
}

// standIn returns a step that only reports what step would do. It is of the same
// kind, with the same placeholders, since those decide which grants are the same.
func (d *Demo) standIn(step config.Step) config.Step {
	standIn := config.Step{Caller: step.Caller, Timeout: max(step.Timeout, waitTimeout), Idempotent: step.Idempotent,
		Stdin: step.Stdin, Show: step.Show, SecretOutput: step.SecretOutput}
	switch {
	case step.Stdin != "":
		standIn.Command = append([]string{d.program(), "demo", "sample", "--stdin", "--", "would-pipe"}, step.Command...)
	case step.Command != nil:
		standIn.Command = append([]string{d.program(), "demo", "sample", "--", "would-run"}, step.Command...)
	case step.Webhook != "":
		standIn.Webhook, standIn.Secret = d.receiverURL+"/?"+standsFor+"="+url.QueryEscape(step.Webhook), secret.WebhookVar
	}
	return standIn
}

// rehearsePipeline asks as a job would, with a token that the bystander holds.
func (d *Demo) rehearsePipeline(ctx context.Context, name config.OperationName, values map[string]string) error {
	i := slices.IndexFunc(d.rehearsed, func(op rehearsedOperation) bool { return op.Name == name })
	if i < 0 {
		return fmt.Errorf("the file has no operation %q", name)
	}
	token, err := d.host().CreateToken(ctx, fmt.Sprint("job-", d.jobs.Add(1)), []config.OperationName{name}, []gate.UserID{bystander}, 0)
	if err != nil {
		return err
	}
	var params []string
	for _, param := range d.rehearsed[i].Params {
		params = append(params, param+"="+values[param])
	}
	return d.launchJob(token, name, params, values[policy.ReasonField], "would-run", "your-own-command")
}
