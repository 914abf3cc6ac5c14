package gate

import (
	"bytes"
	"context"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
)

func previewOf(output []byte) request.Preview {
	return request.Preview{Text: runner.PreviewText(output), Digest: request.DigestOf(bytes.TrimSpace(output))}
}

// runPreview must be given a request whose operation is not redefined.
func (g *Gate) runPreview(ctx context.Context, r *request.Request) runner.Result {
	op, _ := g.policy.Operation(r.Operation)
	result := runner.Run(ctx, g.policy.Job(r, op, runner.PreviewPhase, *op.Preview))
	if result.Truncated {
		// A change in the part that was not kept would go unnoticed.
		result.Status, result.Summary = runner.Failed, "too much output"
	}
	return result
}

// firstPreview gives approvers something to judge. Two replicas may both run
// it; the first result counts.
func (g *Gate) firstPreview(ctx context.Context, id request.ID) error {
	var halted bool
	seen, err := fetch(ctx, g, func(tx *readTx) (*request.Request, error) {
		r, err := tx.request(id)
		if err != nil {
			return nil, err
		}
		halted = tx.halt(r) != ""
		return r, tx.stillOpen(r)
	})
	if err != nil {
		return err
	}
	var result runner.Result
	if !halted {
		result = g.runPreview(ctx, seen)
	}
	return g.writeRequest(ctx, seen.ID, func(tx *writeTx, r *request.Request) error {
		switch {
		case r.State != request.Pending || !r.AwaitsPreview():
		case tx.halt(r) != "":
			tx.hold(r, tx.halt(r), request.Never)
		case halted: // but no longer, so the request is still due
		case result.Status != runner.Succeeded:
			tx.rejectPreview(r, result)
		default:
			r.Preview, r.Hold = new(previewOf(result.Output)), nil
			tx.advance(r, server, audit.Entry{Event: audit.Previewed, Detail: r.Preview.Text})
			tx.callApprovers(r)
		}
		return nil
	})
}

// halt says what keeps every command of a request from running, its preview too, or returns "".
func (tx *readTx) halt(r *request.Request) request.Cause {
	if cause, _ := r.Obstacle(tx.circumstances(r), tx.now); cause == request.Frozen || cause == request.CommitsLost {
		return cause
	}
	return ""
}

// rejectPreview cancels a request whose preview failed, or is not the approved one.
func (tx *writeTx) rejectPreview(r *request.Request, result runner.Result) {
	if result.Status == runner.Succeeded {
		tx.void(r, explain(r, request.PreviewChanged).Message+" It now reads: "+previewOf(result.Output).Text)
		return
	}
	tx.keepOutput(r, result)
	tx.void(r, "The preview failed ("+result.Summary+"), so nothing was run.")
}
