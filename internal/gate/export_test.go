package gate

import (
	"context"
	"errors"
)

// Step does one round of [Gate.Work] in the calling goroutine, and returns how
// many requests were due. It calls afterEach between them.
func (g *Gate) Step(ctx context.Context, afterEach ...func()) (int, error) {
	choresErr := g.checkChores(ctx) // which holds up no request, since Work has a loop for each
	due, err := g.findWork(ctx)
	err = errors.Join(choresErr, err)
	for _, id := range due {
		if failure := g.handle(ctx, ctx, id); KindOf(failure) == "" {
			err = errors.Join(err, failure)
		}
		for _, fn := range afterEach {
			fn()
		}
	}
	return len(due), err
}

func (g *Gate) DeleteOldOutput(ctx context.Context, batch int) error {
	return g.deleteOldOutput(ctx, batch)
}

const MaxCommands = maxCommands

func (g *Gate) CheckMembers(ctx context.Context) { g.checkMembers(ctx, "") }

func (g *Gate) NoteReachable(ctx context.Context) error { return g.noteReachable(ctx) }

func (g *Gate) CheckLeavers(ctx context.Context) error { return g.checkLeavers(ctx) }
