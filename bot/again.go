package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// againClicked opens the form with an earlier request's values, for Ask again and for Extend.
// A refusal that will pass, such as a cooldown, is shown above the form and does not keep it shut.
func (b *Bot) againClicked(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	op, ok := b.policy.Operation(v.Operation)
	if !ok {
		return reply{}, misuse("The configuration no longer has that operation.")
	}
	err = b.gate.MayAsk(ctx, e.user, op)
	refusal, _ := errors.AsType[*gate.Refusal](err)
	if err != nil && !slices.Contains([]gate.RefusalKind{gate.TooSoon, gate.Frozen, gate.Locked, gate.NoDevice}, gate.KindOf(err)) {
		return reply{}, err
	}
	draft, note := policy.Again(op, v.Request), []span{text("This is a new request, with the values of "), code(string(v.ID)), text(".")}
	if v.Status.Access == request.InForce && op.Revert != nil {
		note = append(note, text(" Its grant ends "), date(v.Grant.Due), text("."))
		switch {
		case op.Revert.Supersede:
			note = append(note, text(" The new one replaces it, and lasts from its own start."))
		case placeholder.Uses(op.Revert.Command, placeholder.RequestID): // each grant has a revert of its own
		case op.StartAt != "":
			draft.Params[op.StartAt] = v.Grant.Due.Add(2 * time.Minute).Truncate(time.Minute).UTC().Format(time.RFC3339)
			note = append(note, text(" That would end a new grant too, so this one starts just afterwards."))
		default:
			note = append(note, bold(" That also ends a new grant that has started by then"), text(", since this operation does not replace grants."))
		}
	}
	form := b.form(op, draft, b.zoneOf(ctx, e.user), refusal)
	form.blocks = slices.Insert(form.blocks, 1, rich(line(note...)))
	return show(form), nil
}
