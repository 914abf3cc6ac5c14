package gate

import (
	"context"
	"errors"
)

// Step does one round of [Gate.Work] in the calling goroutine, and returns how
// many requests were due.
func (g *Gate) Step(ctx context.Context) (int, error) {
	due, err := g.findWork(ctx)
	for _, id := range due {
		if failure := g.handle(ctx, id); KindOf(failure) == "" {
			err = errors.Join(err, failure)
		}
	}
	return len(due), err
}

// Poke spares [Gate.NextDeliveries] the wait for its next poll.
func (g *Gate) Poke() { g.mail.raise() }
