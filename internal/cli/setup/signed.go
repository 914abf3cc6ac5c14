package setup

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/executor"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/signers"
)

// checkExecutor looks at an executor's own file.
func (r *Report) checkExecutor(c *config.Config) {
	x := c.Executor
	if _, err := runner.Signer(x.Secret); err != nil {
		r.warn("secret: %v", err)
	}
	if _, err := signers.Load(x.Signers); err != nil {
		r.warn("signers: %v", err)
	}
	if x.Name != "" && x.Database == "" {
		r.warn("database: is missing, and the executor does not start without one; add it, such as database: executor.db")
	}
	r.Warnings, r.Skipped = append(r.Warnings, executor.Warnings(x)...), x.Skipped
	for _, op := range c.Operations {
		for _, setting := range x.Operations[op.Name].ServerOnly {
			r.ServerOnly = append(r.ServerOnly, fmt.Sprintf("operations.%s.%s", op.Name, setting))
		}
	}
}

// checkSigned warns wherever signed: true is weaker than naming an executor.
func (r *Report) checkSigned(c *config.Config) {
	if err := SharedSecret(c); err != nil {
		r.warn("%v", err)
	}
	for _, op := range c.Operations {
		if !op.Signed || op.Executor != nil {
			continue
		}
		weaker := func(why string) {
			r.warn("operations.%s.signed: %s; give the operation executor: NAME instead", op.Name, why)
		}
		if op.Run.Webhook == "" {
			weaker("no executor checks the signatures, so whoever holds the server can run it without any")
			continue
		}
		if c.ServesResponder() {
			weaker("people sign on a page at this server's host name, so whoever holds the server could take their keys")
		}
		if op.Run.Secret == secret.WebhookVar || sharesSecret(c, op.Run) {
			weaker("other receivers may have the secret " + op.Run.Secret + ", and could start requests that were stopped")
		}
		if op.Preview != nil {
			weaker("the server needs the preview's credentials, and a hostile one can leave the preview out")
		}
		if op.Revert != nil && op.Revert.Webhook == "" {
			weaker("the revert runs on the server, and a hostile one can leave the grant in force")
		}
	}
}

// SharedSecret returns an error if an executor's secret has the same value as another
// webhook's. Loading the file checks only that the variables' names differ.
func SharedSecret(c *config.Config) error {
	for _, name := range slices.Sorted(maps.Keys(c.Executors)) {
		if x := c.Executors[name]; sharesSecret(c, config.Step{Webhook: x.URL, Secret: x.Secret}) {
			return fmt.Errorf("executors.%s.secret: %s holds the same secret as another webhook's variable, whose receiver could start requests that were stopped; "+
				"'openssl rand -base64 32' makes a new one", name, x.Secret)
		}
	}
	return nil
}

// sharesSecret reports whether a webhook to another address is signed as this one is.
func sharesSecret(c *config.Config, own config.Step) bool {
	signature := func(step config.Step) string {
		signer, err := runner.Signer(step.Secret)
		if err != nil { // it is not set here, so only the names can be compared
			return step.Secret
		}
		signature, _ := signer.Sign("", time.Time{}, nil) // it cannot fail
		return signature
	}
	mine := signature(own)
	for _, op := range c.Operations {
		for _, other := range stepsOf(c, &op) {
			if other.Webhook != "" && other.Webhook != own.Webhook && signature(other.Step) == mine {
				return true
			}
		}
	}
	return false
}
