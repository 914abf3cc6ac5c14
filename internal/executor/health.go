package executor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/signers"
)

// health names whatever needs an operator.
func (e *executor) health() error {
	cfg := e.cfg.Load()
	_, badSigners := signers.Load(cfg.Signers)
	unreverted, badDatabase := e.db.unreverted()
	errs := []error{badSigners, badDatabase, e.db.writable()}
	for _, r := range unreverted {
		if firstTry := r.Revert.Lost && !r.Revert.Again && e.now().Before(r.Revert.Ended); !firstTry && !slices.Contains(cfg.Settled, r.ID) {
			errs = append(errs, fmt.Errorf("the grant of %s may still be in force, since its revert did not succeed; "+
				"retry the revert in Slack, or end the grant by hand and list it under settled", r.ID))
		}
	}
	return errors.Join(errs...)
}
