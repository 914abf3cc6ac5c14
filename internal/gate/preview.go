package gate

import (
	"bytes"
	"cmp"
	"context"
	"maps"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/verify"
)

func previewPlace(r *request.Request) string { return "preview " + string(r.ID) }

// previewDigest tells whether a preview has changed. Without the master key, no guess can be tried against a private one's.
func (k *keys) previewDigest(r *request.Request, output []byte) request.Digest {
	digest := request.DigestOf(bytes.TrimSpace(output))
	if r.Preview.Show == config.ShowPrivate {
		return request.Digest(k.tag("preview", string(r.ID), string(digest)))
	}
	return digest
}

// keepPreview stores and logs as much of a preview as its operation allows.
func (tx *writeTx) keepPreview(r *request.Request, output []byte) {
	p, text, entry := r.Preview, verify.NewText(runner.PreviewText(output)), audit.Entry{Event: audit.Previewed}
	p.Digest = tx.keys.previewDigest(r, output)
	switch p.Show {
	case config.ShowCut:
		p.Text, p.Omitted = runner.CutPreview(text.Text)
		entry.Detail = p.Text
	case config.ShowWhole:
		p.Text, p.Omitted = runner.CutPreview(text.Text)
		p.TextDigest, p.Whole = text.Digest(), &text
		entry.Texts = audit.TextsOf(verify.Texts{verify.PreviewText: text})
	case config.ShowPrivate:
		p.TextDigest, p.Encrypted = text.Digest(), encrypt(tx.keys, previewPlace(r), text)
		entry.Texts = map[string]audit.Text{verify.PreviewText: {Digest: p.TextDigest}}
	}
	tx.advance(r, server, entry)
}

// texts returns all that a request's challenges cover at present, a private preview too.
func (k *keys) texts(r *request.Request) verify.Texts {
	texts := verify.Texts{}
	maps.Copy(texts, r.Texts)
	if r.Preview != nil {
		if text := cmp.Or(r.Preview.Whole, decrypt[verify.Text](k, previewPlace(r), r.Preview.Encrypted)); text != nil {
			texts[verify.PreviewText] = *text
		}
	}
	return texts
}

// runPreview must be given a request whose operation is not redefined.
func (g *Gate) runPreview(ctx context.Context, r *request.Request) runner.Result {
	op, _ := g.policy.Operation(r.Operation)
	return runner.RunPreview(ctx, g.policy.Job(r, op, runner.PreviewPhase, *op.Preview))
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
			r.Hold = nil
			tx.keepPreview(r, result.Output)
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
	why, private := explain(r, request.PreviewChanged).Message, r.Preview.Show == config.ShowPrivate
	if result.Status != runner.Succeeded {
		why = "The preview failed (" + result.Summary + "), so nothing was run."
	}
	switch {
	case private:
	case result.Status == runner.Succeeded:
		text, _ := runner.CutPreview(runner.PreviewText(result.Output))
		why += " It now reads: " + text
	default:
		tx.keepOutput(r, result, false)
	}
	tx.void(r, why)
}
