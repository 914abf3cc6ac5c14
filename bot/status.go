package bot

import (
	"context"
	"fmt"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func (b *Bot) status(ctx context.Context, e *event, id string) (reply, error) {
	if id != "" {
		d, err := b.gate.Show(ctx, e.user, request.ID(id))
		if err != nil {
			return reply{}, err
		}
		blocks := withOutputButton(b.card(d.Request, d.May), d.Request, d.Output)
		if len(encode(blocks)) > maxMessage {
			blocks = b.briefCard(d.Request, d.May)
		}
		return say(blocks...), nil
	}
	status, err := b.gate.Status(ctx, e.user)
	if err != nil {
		return reply{}, err
	}
	summary := append(accountStatus(status.Person, b.now()), text(fmt.Sprintf(" Devices enrolled: %d.", len(status.Person.Devices))))
	blocks := append(freezeBanner(status.Freeze), rich(line(summary...)))
	if len(status.Requests) == 0 {
		return say(append(blocks, footnote("You have made no request."))...), nil
	}
	const most = 25
	var lines []paragraph
	for _, r := range status.Requests[:min(most, len(status.Requests))] {
		state := string(r.State)
		if r.Grant.Outstanding() {
			state += ", and not reverted yet"
		}
		lines = append(lines, line(code(string(r.ID)), text(" "+string(r.Operation)+": "+state)))
	}
	blocks = append(blocks, rich(bullets(lines...)))
	if len(status.Requests) > most {
		return say(append(blocks, andMore(status.Requests[most:]))...), nil
	}
	return say(append(blocks, footnote("/countersign status ID shows one, with what you can do about it."))...), nil
}

// maxMessage is, as far as anybody has measured, the most JSON that the blocks
// of one message may take.
const maxMessage = 12_000

func freezeBanner(f *gate.Freeze) []slack.Block {
	if f == nil {
		return nil
	}
	return []slack.Block{rich(line(bold("🧊 Frozen"), text(" by "), mention(f.By), text(" since "), date(f.Since),
		text(". Nothing new runs until an admin sends "), code("/countersign unfreeze"), text(".")))}
}

func (b *Bot) showClicked(ctx context.Context, e *event) (reply, error) {
	d, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	return show(modal{title: "Request", purpose: justANotice, blocks: withOutputButton(b.card(d.Request, d.May), d.Request, d.Output)}), nil
}
