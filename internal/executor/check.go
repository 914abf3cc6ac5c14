package executor

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// Check reports every problem that would keep an executor from doing its work.
func Check(cfg *config.Executor) error {
	_, badSecret := runner.Signer(cfg.Secret)
	_, badSigners := signers.Load(cfg.Signers)
	errs := []error{badSecret, badSigners}
	if cfg.Database == "" {
		errs = append(errs, errors.New("database is missing; add it, such as database: executor.db"))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Operations)) {
		op := cfg.Operations[name]
		err := runner.Check(op.Run, cfg.Dir)
		if op.Run.Command == nil {
			err = errors.New("run is missing; add it, such as run: {command: [./program]}")
		}
		if err == nil && op.Revert != nil {
			err = runner.Check(op.Revert.Step, cfg.Dir)
		}
		if err == nil && op.PreviewsWhole() {
			err = runner.Check(*op.Preview, cfg.Dir)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("operations.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// Warnings names what an executor accepts, but that is weaker than it could be or may not do what its author meant.
func Warnings(cfg *config.Executor) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if cfg.Name != "" && len(cfg.Operations) == 0 {
		warn("name: no operation has executor: %s, so nothing can run here", cfg.Name)
	}
	if cfg.Secret == secret.WebhookVar {
		warn("secret: every other receiver of the server's webhooks may have %s, and could start requests that were stopped; give the executor a variable of its own, in both files", cfg.Secret)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Operations)) {
		op := cfg.Operations[name]
		if op.Preview != nil && !op.PreviewsWhole() {
			warn("operations.%s.preview: a hostile server can leave it out; give the executor a name, and the operation executor: NAME", name)
		}
		if op.ServerDelay >= op.MaxAge {
			warn("operations.%s.max_age: signatures will be too old by the end of a delay of %s; make it longer than that", name, quantity.Duration(op.ServerDelay))
		}
	}
	keys, err := signers.Load(cfg.Signers)
	if err != nil { // Check reports it
		return warnings
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Groups)) {
		if keyless := slices.DeleteFunc(slices.Clone(cfg.Groups[name].Users), keys.Lists); len(keyless) > 0 {
			warn("groups.%s: the signers file has no key for %s, whose answers will be refused", name, phrase.Join(keyless, ", "))
		}
	}
	return append(warnings, keys.Warnings()...)
}
