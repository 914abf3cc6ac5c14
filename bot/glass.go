package bot

import (
	"context"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func (b *Bot) breakGlassClicked(ctx context.Context, e *event) (reply, error) {
	form, err := b.emptyForm(ctx, e, e.draftAbout(policy.BreakGlass))
	if err != nil {
		return reply{}, err
	}
	v, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	effect := line(text("Breaking glass skips the approvals, the veto window and the schedule. The channel and the reviewers are told, and review it afterwards."))
	form.modal.blocks = slices.Insert(form.modal.blocks, 1, rich(slices.Concat(b.gist(v), []paragraph{effect}, despiteGlass(v))...))
	return form, nil
}

// despiteGlass warns of a hold that breaking glass does not lift.
func despiteGlass(v gate.View) []paragraph {
	if v.Status.Obstacle == "" || v.Status.Obstacle == request.OutsideWindow {
		return nil
	}
	return []paragraph{line(append([]span{bold("✋ Even so, it will not start at once"), text(". ")}, holdReason(v.Request, v.Status.Obstacle, v.Status.ObstacleEnds)...)...)}
}

func (b *Bot) acceptClicked(ctx context.Context, e *event) (reply, error) {
	challenge, err := b.ask(ctx, e.actor(), e.draftAbout(policy.Review))
	if err == nil {
		challenge.modal.title = "Review break glass"
	}
	return challenge, err
}

func (b *Bot) flagClicked(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	effect := line(text("Flagging ends its review, and alerts the channel, the admins and the requester. It needs no code, and undoes nothing."))
	return show(modal{title: "Flag break glass", submit: "Flag", purpose: flagReview, memo: memo{Request: e.request()}, blocks: []slack.Block{
		rich(slices.Concat([]paragraph{line(bold(v.Title))}, b.gist(v), []paragraph{effect})...), noteField("What is wrong with this use of break glass?"),
	}}), nil
}

func (b *Bot) flagSubmitted(ctx context.Context, e *event) (reply, error) {
	err := b.gate.Flag(ctx, e.actor(), e.memo.Request, plain.Spaces(e.input(policy.ReasonField)))
	return sayText("You flagged request " + string(e.memo.Request) + "."), err
}
