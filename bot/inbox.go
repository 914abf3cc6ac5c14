package bot

import (
	"context"
	"fmt"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/screening"
)

func (b *Bot) showInbox(ctx context.Context, e *event) (reply, error) {
	return b.inboxModal(ctx, e, "")
}

func (b *Bot) inboxModal(ctx context.Context, e *event, news string) (reply, error) {
	export, err := b.gate.Inbox(ctx, e.user)
	if err != nil {
		return reply{}, err
	}
	var blocks []slack.Block
	if news != "" {
		blocks = append(blocks, rich(line(bold(news))))
	}
	blocks = withButtons(append(blocks, header("Accepted inbox"), inboxSummary(export)),
		button("Paste messages", pasteInbox, ""), button("Change the policy", editPolicy, ""))
	for i, decision := range export.Decisions {
		blocks = append(blocks, screened(export.Inbox[i], decision))
		if decision.Status == screening.Dispatch {
			blocks = withButtons(blocks, button("New request citing "+string(decision.ID), citeMessage, decision.ID))
		}
	}
	blocks = append(blocks, footnote("A message is data. Its text and its claimed role decide nothing, and nothing is filled in from them."))
	return show(modal{title: "Screening inbox", purpose: openInbox, blocks: blocks}), nil
}

func inboxSummary(e screening.Export) slack.Block {
	list := func(name string, ids []screening.ID) paragraph {
		if len(ids) == 0 {
			return line(bold(name), text(" none"))
		}
		return line(bold(name), text(" "+phrase.Join(ids, ", ")))
	}
	return rich(
		line(bold("Policy "), text(inbox.Describe(e.Policy)+". A message must also be sealed, with priority 2 or more.")),
		bullets(list("Dispatch", e.Dispatch), list("Waiting", e.Waiting), list("Blocked", e.Blocked)),
	)
}

func screened(m screening.Message, d screening.Decision) slack.Block {
	verdict := fmt.Sprintf(" %s: %s", d.Status, phrase.Join(d.Reasons, ", "))
	if d.Rank != nil {
		verdict = fmt.Sprintf(" %s, rank %d", d.Status, *d.Rank)
	}
	seal := "unsealed"
	if m.Sealed {
		seal = "sealed"
	}
	spans := []span{code(string(m.ID)), bold(verdict), text(fmt.Sprintf(" · %s · priority %d · %s", m.Lane, m.Priority, seal))}
	if m.ClaimedRole != nil {
		spans = append(spans, text(" · claims to be "), code(`"`+m.ClaimedRole.Visible()+`"`))
	}
	if m.Text == "" {
		return rich(line(append(spans, text(" · no text"))...))
	}
	return rich(line(spans...), quote(m.Text.Visible()))
}
