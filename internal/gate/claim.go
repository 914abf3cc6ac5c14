package gate

import (
	"context"
	"fmt"
	"reflect"

	"github.com/countersign-bot/countersign/internal/request"
)

// Claim lets the caller run its command. It succeeds at most once for
// a request, after the same checks as any other start.
func (p Pipeline) Claim(ctx context.Context, id request.ID) error {
	r, err := p.Request(ctx, id)
	if err != nil {
		return err
	}
	var started *request.Request
	if r.RunBy != request.Caller {
		err = refuse(Conflict, "This operation runs on the server, so there is nothing to claim.")
	} else if started, err = p.g.start(ctx, r.ID); err == nil && started == nil {
		return refuse(Conflict, "The request cannot start now. Its state says why.") // as does the audit log
	}
	return p.g.recordRefusal(ctx, p.token.author(), attempt{verb: "claim", request: r.ID, operation: r.Operation}.entry(), err)
}

// Report records how the caller's command ended: with an exit status, or with
// nil if it was killed or timed out. Repeating a report changes nothing.
func (p Pipeline) Report(ctx context.Context, id request.ID, exit *int) error {
	state, result := request.Unknown, request.Result{Detail: "the caller's command gave no exit status", Exit: exit}
	if exit != nil {
		state, result.Detail = request.Failed, fmt.Sprintf("exit status %d, as the caller reports", *exit)
		if *exit == 0 {
			state = request.Succeeded
		}
	}
	return p.act(ctx, attempt{verb: "report", stop: true}, func(tx *writeTx) error {
		r, err := p.own(tx.readTx, id)
		switch {
		case err != nil:
			return err
		case r.RunBy != request.Caller:
			return refuse(Conflict, "This operation runs on the server, which records its own result.")
		case r.State == state && !r.AwaitsResult() && reflect.DeepEqual(r.Result.Exit, exit):
			return nil
		}
		return tx.conclude(r, p.token.author(), state, result)
	})
}
