package bot

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// compose words a message. It returns false for one that events have overtaken.
func (b *Bot) compose(n outbox.Message, r *request.Request, output gate.Output) (m message, worthSending bool) {
	switch n.Kind {
	case outbox.Report:
		return message{problemBlock(*n.Problem)}, true
	case outbox.Probe:
		return message{rich(line(text("Countersign can post here again. Notices since "),
			date(n.Problem.Since), text(" may be missing; the audit log has them all.")))}, true
	case outbox.Glass:
		if r.Glass == nil {
			return nil, false
		}
		return b.glassNews(r), true
	case outbox.Outcome:
		return b.outcome(r, output, n.To), true
	case outbox.Revert:
		if r.Grant == nil {
			return nil, false
		}
		return b.revertNews(r), true
	case outbox.Checkpoint:
		return message{rich(
			line(bold("Audit checkpoint"), text(". Saved to a file, it lets "), code("countersign audit verify --checkpoint FILE"),
				text(" show that nothing before now was changed or cut off.")),
			verbatim(n.Checkpoint),
		)}, true
	case outbox.Event:
		return announcement(n.Entry, n.To != ""), true
	case outbox.Card, outbox.Approvers, outbox.Call, outbox.Redraw, outbox.Reviewers: // send has its own ways for these
	}
	return nil, false
}

func (b *Bot) outcome(r *request.Request, output gate.Output, to gate.UserID) message {
	parts := append([]paragraph{line(bold(r.Title)), line(headline(r)...)}, b.progress(r)...)
	shown, whole := excerpt(r, output)
	blocks := []slack.Block{rich(append(parts, shown...)...)}
	if !whole {
		blocks = withOutputButton(blocks, r, output)
	}
	switch {
	case r.AskedBy(to) && r.Grant.Is(request.GrantActive):
		blocks = withButtons(blocks, button("Revert now", revertGrant, r.ID))
	case !r.AskedBy(to):
		blocks = withButtons(blocks, cardButtons(r, gate.Permissions{Settle: true})...)
	}
	return blocks
}

// revertNews raises a failure even if another try is under way by the time it
// is sent, since the next alarm is an hour off.
func (b *Bot) revertNews(r *request.Request) message {
	about := func(news []span) []slack.Block {
		return []slack.Block{rich(line(bold(r.Title)), line(headline(r)...), line(news...))}
	}
	if r.Grant.Outstanding() {
		return withButtons(about(b.failedRevert(r)), button("Retry the revert", revertGrant, r.ID), button("Settle", settleRequest, r.ID))
	}
	return about(b.grantState(r))
}

func problemBlock(p outbox.Problem) slack.Block {
	if p.Channel != "" {
		return rich(line(bold("🚨 Countersign cannot post to "), channelMention(p.Channel), text(" since "), date(p.Since), text(". Slack says "), code(p.Code),
			text(". Its cards wait, and its alarms and notices are lost. Unarchive it or invite the bot; "), code("countersign doctor"), text(" checks it.")))
	}
	return rich(line(bold("⚠️ Slack refused a message"), text(" "), date(p.Since), text(" with "), code(p.Code),
		text(", so it was given up. The server's log names it, and any more like it.")))
}
