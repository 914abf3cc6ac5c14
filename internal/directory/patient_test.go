package directory

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

// A patchySource cannot say whose one address is, and gives every other to person 0.
type patchySource struct {
	noSource
	failing Address
}

func (s patchySource) Owner(_ context.Context, address Address, _ time.Duration) (config.UserID, error) {
	if address == s.failing {
		return "", errDown
	}
	return person(0), nil
}

// A report runs a group's look-ups side by side. If one took the other's success for
// its own, the report would say that an address is nobody's when Slack has not said.
func TestQuestionsSideBySideKeepTheirOwnErrors(t *testing.T) {
	source := patchySource{failing: addressOf(person(1))}
	for range 2000 {
		p := Patient(source)
		var asking sync.WaitGroup
		for n := range 2 {
			asking.Go(func() {
				for range 50 {
					if owner, err := p.Owner(t.Context(), addressOf(person(n)), callAge); owner == "" && !errors.Is(err, errDown) {
						t.Errorf("the address of %s has no owner, and the error is %v", person(n), err)
					}
				}
			})
		}
		asking.Wait()
	}
}
