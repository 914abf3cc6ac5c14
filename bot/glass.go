package bot

import (
	"context"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func (b *Bot) breakGlassClicked(ctx context.Context, e *event) (reply, error) {
	form, err := b.emptyForm(ctx, e, e.draftAbout(policy.BreakGlass))
	if err != nil {
		return reply{}, err
	}
	form.modal.blocks = slices.Insert(form.modal.blocks, 1, rich(line(
		text("The request starts at once, without approvals or waiting. The channel and the reviewers are told, and review it afterwards."))))
	return form, nil
}

func (b *Bot) acceptClicked(ctx context.Context, e *event) (reply, error) {
	d, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	challenge, err := b.ask(ctx, e.actor(), e.draftAbout(policy.Review))
	if err == nil && d.Glass != nil {
		challenge.modal.title = "Review break glass"
		challenge.modal.blocks = slices.Insert(challenge.modal.blocks, 1, rich(brokenGlass(d.Glass)...))
	}
	return challenge, err
}

func brokenGlass(g *request.Glass) []paragraph {
	return []paragraph{line(bold("🔨 Glass was broken"), text(" by "), mention(g.Proof.User)), quote(g.Reason)}
}

func (b *Bot) flagClicked(_ context.Context, e *event) (reply, error) {
	return show(modal{title: "Flag this", submit: "Flag", purpose: flagReview, memo: memo{Request: e.request()}, blocks: []slack.Block{
		rich(line(text("Flagging "), code(e.value), text(" ends its review, and alerts the channel and the admins. It needs no code."))),
		field(policy.ReasonField, "Note", "What is wrong with this use of break glass?", textInput(policy.ReasonField, "", true)),
	}}), nil
}

func (b *Bot) flagSubmitted(ctx context.Context, e *event) (reply, error) {
	err := b.gate.Flag(ctx, e.actor(), e.memo.Request, plain.Spaces(e.input(policy.ReasonField)))
	return sayText("You flagged request " + string(e.memo.Request) + "."), err
}

func (b *Bot) reviewState(g *request.Glass) []span {
	switch {
	case g.Overdue(b.now()):
		return []span{bold("🚨 The review is overdue"), text(": " + string(g.Reviewers) + " had until "), date(g.ReviewBy), text(".")}
	case g.Review == nil:
		return []span{bold("To be reviewed"), text(" by " + string(g.Reviewers) + ", before "), date(g.ReviewBy), text(".")}
	case g.Review.Flagged:
		return []span{bold("🚩 Flagged"), text(" by "), mention(g.Review.By), text(" "), date(g.Review.At), text(".")}
	}
	return []span{bold("Reviewed and accepted"), text(" by "), mention(g.Review.By), text(" "), date(g.Review.At), text(".")}
}

// glassNews is never updated, so it leaves accepting and flagging to Details and the card.
func (b *Bot) glassNews(r *request.Request) message {
	lead, words := "Glass was broken", r.Glass.Reason
	if review := r.Glass.Review; review != nil && review.Flagged {
		lead, words = "A use of break glass was flagged", review.Note
	} else if r.Glass.Overdue(b.now()) {
		lead = "A review of break glass is overdue"
	}
	lead += ": " + r.Title
	return withButtons(
		[]slack.Block{rich(line(bold("🔨 "+lead)), line(headline(r)...), quote(words), line(text("The deadline for its review by "+string(r.Glass.Reviewers)+" is "), date(r.Glass.ReviewBy), text(".")))},
		button("Details", showRequest, r.ID),
	)
}
