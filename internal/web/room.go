package web

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Anybody can call the routes for devices, so their calls are limited. Answers and approval links share one
// room. The page's calls for a status and its denials share another, so that they cannot crowd out an answer.
// The two rooms together let fewer calls work than the store has connections.
const (
	maxDeviceCalls = 2
	maxDeviceQueue = 64 // counting the calls that are at work
)

// A room lets a few calls work at a time, and some more wait.
type room struct{ working, present *semaphore.Weighted }

func newRoom() room {
	return room{semaphore.NewWeighted(maxDeviceCalls), semaphore.NewWeighted(maxDeviceQueue)}
}

// inRoom runs fn once it is its turn.
func inRoom[In, Out any](ctx context.Context, r room, fn func(context.Context, In) (Out, error), input In) (none Out, _ error) {
	if !r.present.TryAcquire(1) {
		return none, errBusy
	}
	defer r.present.Release(1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if r.working.Acquire(ctx, 1) != nil {
		return none, errBusy
	}
	defer r.working.Release(1)
	return fn(ctx, input)
}
