package bot

import (
	"context"
	"errors"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// fanOut waits about 15 seconds for the card, so that the calls can link to it.
func (b *Bot) fanOut(ctx context.Context, item outbox.Item, r *request.Request) error {
	const tries = 11
	coming, err := b.outbox.CardIsComing(ctx, r.ID, item.Channel(b.policy, r))
	if err != nil {
		return err
	}
	if coming && item.Failures < tries {
		return errNotYet
	}
	return b.gate.FanOut(ctx, item)
}

// call asks for somebody's approval, if that is still wanted. Only the first call
// follows the request, so a later one has nothing that could go stale.
func (b *Bot) call(ctx context.Context, item outbox.Item, r *request.Request) error {
	if outbox.StageOf(r, item.To, b.now()) != outbox.Wanted {
		return b.outbox.Sent(ctx, item)
	}
	first, link, err := b.findCall(ctx, item, r)
	if err != nil {
		return err
	}
	m := b.callMessage(r, b.gate.ApprovalLink(r, item.To), outbox.Wanted, link)
	if first.TS != "" {
		m = reminder(r, link)
	}
	where, err := b.tell(ctx, item, r, m)
	switch {
	case err != nil:
		return err
	case where.TS == "" || first.TS != "":
		return b.outbox.Sent(ctx, item)
	}
	where.Stage = outbox.Wanted
	return b.outbox.Shown(ctx, item, where)
}

func (b *Bot) redrawCall(ctx context.Context, item outbox.Item, r *request.Request) error {
	where, link, err := b.findCall(ctx, item, r)
	if err != nil {
		return err
	}
	if where.TS == "" {
		return b.outbox.Sent(ctx, item)
	}
	if stage := outbox.StageOf(r, item.To, b.now()); stage != where.Stage {
		where.Stage, err = stage, b.update(ctx, where, b.callMessage(r, b.gate.ApprovalLink(r, item.To), stage, link))
	}
	switch {
	case slackerr.Is(err, messageGone...) || slackerr.Is(err, closedChannel...):
		return b.outbox.Place(ctx, item, outbox.Position{})
	case err != nil:
		return err
	}
	return b.outbox.Shown(ctx, item, where)
}

// findCall returns where the item's person was called, and a link to the card.
func (b *Bot) findCall(ctx context.Context, item outbox.Item, r *request.Request) (call outbox.Position, link span, err error) {
	call, callErr := b.outbox.Position(ctx, r.ID, item.To)
	card, cardErr := b.outbox.Position(ctx, r.ID, "")
	self, selfErr := b.slack.identity(ctx)
	if err := errors.Join(callErr, cardErr, selfErr); err != nil {
		return call, nil, err
	}
	if self.URL == "" || card.TS == "" {
		return call, channelMention(item.Channel(b.policy, r)), nil
	}
	address := strings.TrimSuffix(self.URL, "/") + "/archives/" + string(card.Channel) + "/p" + strings.ReplaceAll(card.TS, ".", "")
	return call, slack.NewRichTextSectionLinkElement(address, "its card", nil), nil
}

var stageLeads = map[outbox.Stage]string{
	outbox.Wanted: "Your approval is wanted", outbox.Approved: "You approved",
	outbox.Vetoable: "Approved by others, and you can still deny it", outbox.Closed: "Your approval is no longer needed",
}

// callMessage shows the stage alone, and leaves the state to the card.
func (b *Bot) callMessage(r *request.Request, approvalLink string, stage outbox.Stage, link span) message {
	lead := stageLeads[stage] + ": " + r.Title
	terms := rich(b.terms(r, withoutFingerprint)...)
	if len(encode(terms)) > maxMessage/2 {
		terms = rich(line(headline(r)...))
	}
	closing := []span{text("To follow or discuss it, see "), link, text(".")}
	var buttons []slack.BlockElement
	if stage == outbox.Wanted {
		closing = append([]span{text("It expires "), date(r.Expires), text(". ")}, closing...)
		style := slack.StylePrimary
		if approvalLink != "" {
			buttons, style = append(buttons, button("Review", openResponder, "").WithURL(approvalLink).WithStyle(style)), slack.StyleDefault
		}
		buttons = append(buttons, button("Approve", openChallenge, r.ID).WithStyle(style))
	}
	if stage == outbox.Wanted || stage == outbox.Vetoable {
		buttons = append(buttons, button("Deny", denyRequest, r.ID).WithStyle(slack.StyleDanger), button("Details", showRequest, r.ID))
	}
	return withButtons([]slack.Block{rich(line(bold(lead))), terms, rich(line(closing...))}, buttons...)
}

func reminder(r *request.Request, link span) message {
	lead := "Reminder: your approval is still wanted: " + r.Title
	return withButtons([]slack.Block{rich(line(bold(lead)), line(headline(r)...),
		line(text("It expires "), date(r.Expires), text(". To follow or discuss it, see "), link, text(".")))}, button("Details", showRequest, r.ID))
}
