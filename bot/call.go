package bot

import (
	"context"
	"errors"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// fanOut waits about 15 seconds for the card, so that the calls can link to it.
func (b *Bot) fanOut(ctx context.Context, item outbox.Item, v gate.View) error {
	const tries = 11
	coming, err := b.outbox.CardIsComing(ctx, v.ID, item.Channel(b.policy, v.Request))
	if err != nil {
		return err
	}
	if coming && item.Failures < tries {
		return errNotYet
	}
	return b.gate.FanOut(ctx, item)
}

// cardLink leads to a request's card, or while there is none to its channel.
func (b *Bot) cardLink(ctx context.Context, v gate.View) (span, error) {
	card, cardErr := b.outbox.Card(ctx, v.ID)
	self, selfErr := b.slack.identity(ctx)
	if err := errors.Join(cardErr, selfErr); err != nil {
		return nil, err
	}
	if self.URL == "" || card.TS == "" {
		return channelMention(b.policy.Channel(v.Request)), nil
	}
	address := strings.TrimSuffix(self.URL, "/") + "/archives/" + string(card.In) + "/p" + strings.ReplaceAll(card.TS, ".", "")
	return slack.NewRichTextSectionLinkElement(address, "its card", nil), nil
}

// links lead from a call to its request's card, and to the page on which its reader approves.
type links struct {
	card     span
	approval string // empty without public_url
}

// call asks for somebody's approval, and later says what became of the request. It leaves
// the count of approvals to the card, since each change costs an update for every approver.
func (b *Bot) call(v gate.View, reminder bool, to links) message {
	lead, news := callNews(v)
	if reminder && v.Status.Can(request.Approve) {
		lead = "Reminder: your approval is still wanted: "
	}
	var row []slack.BlockElement
	if v.Status.Can(request.Approve) {
		approve := actionButton(v, request.Approve)
		if to.approval != "" {
			row, approve.Style = append(row, button("Review", openResponder, "").WithURL(to.approval).WithStyle(slack.StylePrimary)), slack.StyleDefault
		}
		row = append(row, approve)
	}
	if v.Status.Can(request.Deny) {
		row = append(row, actionButton(v, request.Deny), detailsButton(v))
	}
	terms := rich(b.terms(v, withoutFingerprint)...)
	if reminder || len(encode(terms)) > maxMessage/2 {
		terms = rich(b.gist(v)...)
	}
	news = append(news, ruleChange(v)...)
	news = append(news, line(text("To follow or discuss it, see "), to.card, text(".")))
	return withButtons(message{rich(line(bold(lead + v.Title))), terms, rich(news...)}, row...)
}

// callNews returns what goes before the title, and how the request stands for the approver.
func callNews(v gate.View) (lead string, news []paragraph) {
	s := v.Status
	if s.Phase == request.AwaitingApproval {
		expires := []span{text("It expires "), date(v.Expires), text(".")}
		switch {
		case s.Part == request.HasApproved:
			return "You approved: ", []paragraph{line(append([]span{text("It waits for other approvals. ")}, expires...)...)}
		case s.Part != request.Wanted:
			return "Your approval is no longer needed: ", []paragraph{line(append([]span{text("It waits for approval from others. ")}, expires...)...)}
		case s.Barrier != request.NoBarrier:
			return "Waiting for approval: ", []paragraph{line(append([]span{text(barrierWords(s.Barrier) + " ")}, expires...)...)}
		}
		return "Your approval is wanted: ", []paragraph{line(expires...)}
	}
	news = append([]paragraph{line(state(v)...)}, endNotes(v)...)
	if v.Glass != nil {
		news = append(news, line(mention(v.Glass.Proof.User), text(" broke glass, in place of the approvals.")))
	}
	if s.Part == request.HasApproved && !refused(v) {
		news = append(news, line(text("You approved it.")))
	}
	switch {
	case s.Can(request.Deny):
		lead = "You can still deny it: "
	case refused(v):
		lead = "🚨 Refused by the executor: "
	case s.Phase == request.Over:
		lead = endings[v.State] + ": "
	}
	return lead, news
}

func barrierWords(barrier request.Barrier) string {
	switch barrier {
	case request.NoDevice:
		return "You cannot answer for it until you enrol a device."
	case request.LockedOut:
		return "You cannot answer for it while you are locked out."
	case request.Suspended:
		return "You cannot act on it while your account is suspended."
	case request.NoBarrier:
	}
	return ""
}
