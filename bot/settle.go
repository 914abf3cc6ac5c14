package bot

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func (b *Bot) settleClicked(ctx context.Context, e *event) (reply, error) {
	form, err := b.emptyForm(ctx, e, e.draftAbout(policy.Settle))
	if err != nil {
		return reply{}, err
	}
	v, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	if !v.NeedsSettling() {
		return say(nothingTo("settle", v)...), nil
	}
	var choices []paragraph
	if v.State == request.Unknown {
		choices = append(choices, line(text("Choose "), code("succeeded"), text(" if it took effect, or "), code("failed"), text(" if it did not.")))
	}
	if v.Grant.Is(request.GrantStuck) {
		choices = append(choices, line(text("Choose "), code("reverted"), text(" once the grant is undone.")))
	}
	form.modal.blocks = slices.Insert(form.modal.blocks, 1, rich(b.terms(v, withoutFingerprint)...), rich(progress(v)...),
		rich(append(choices, line(text("Settling runs nothing. It records what you found.")))...))
	return form, nil
}
