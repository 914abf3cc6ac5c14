package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
)

// secretLasts is how long a secret output waits to be shown.
const secretLasts = time.Hour

func secretPlace(r *request.Request) string {
	return "secret output " + string(r.ID) + " " + string(r.Requester)
}

func (tx *writeTx) keepSecret(r *request.Request, output Output) {
	r.Secret = &request.Secret{Encrypted: encrypt(tx.keys, secretPlace(r), output), Until: tx.now.Add(secretLasts)}
	tx.saveRequest(r)
}

// takeSecret deletes a secret output, and returns it. Only a certain commit may let it be shown.
func (tx *writeTx) takeSecret(r *request.Request, by author) Output {
	output := decrypt[Output](tx.keys, secretPlace(r), r.Secret.Encrypted)
	if output == nil { // the master key has been replaced
		tx.discardSecret(r)
		return Output{}
	}
	r.Secret.Encrypted, r.Secret.Shown = nil, tx.now
	tx.advance(r, by, audit.Entry{Event: audit.OutputShown})
	return *output
}

func (tx *writeTx) discardSecret(r *request.Request) {
	r.Secret.Encrypted = nil
	tx.advance(r, server, audit.Entry{Event: audit.OutputDiscarded})
}

// doubtSecret deletes a secret output that may have been shown in changes that the database lacks.
func (tx *writeTx) doubtSecret(r *request.Request) {
	if r.Secret.Kept() {
		r.Secret.Encrypted, r.Secret.InDoubt = nil, true
		tx.advance(r, server, audit.Entry{Event: audit.OutputDiscarded, Detail: "it may have been shown in changes that the database lacks"})
	}
}

// ShowOnce returns a person's own request. Its view has the secret output if that was still kept.
func (g *Gate) ShowOnce(ctx context.Context, actor Actor, id request.ID) (v View, err error) {
	err = g.act(ctx, actor, attempt{verb: "show secret output"}, func(tx *writeTx, who *member) error {
		r, err := tx.request(id)
		if err != nil || who.ID != r.Requester || r.Secret == nil {
			return errNoSuchRequest
		}
		var output Output
		if tx.view(r, who.ID, nil).Status.Can(request.ShowOnce) {
			output = tx.takeSecret(r, who.author(""))
		}
		v = tx.view(r, who.ID, nil)
		v.Output = output
		return nil
	})
	return v, err
}

// Collect is [Pipeline.Request], but the first view of a request with a secret output has that output.
func (p Pipeline) Collect(ctx context.Context, id request.ID) (View, error) {
	v, err := p.Request(ctx, id)
	if err != nil || !v.Secret.Kept() {
		return v, err
	}
	err = p.act(ctx, attempt{verb: "show secret output"}, withRequest(id, func(tx *writeTx, r *request.Request) error {
		if v = tx.tokenView(r); r.Secret.Kept() && tx.now.Before(r.Secret.Until) {
			v.Output = tx.takeSecret(r, p.token.author())
		}
		return nil
	}))
	return v, err
}
