package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func (b *Bot) status(ctx context.Context, e *event, id string) (reply, error) {
	dated := b.asOf("This reply is not updated.")
	if id != "" {
		v, err := b.gate.Show(ctx, e.user, request.ID(id))
		if err != nil {
			return reply{}, err
		}
		blocks := b.details(v).blocks
		if len(encode(blocks)) > maxMessage {
			blocks = briefCard(v)
		}
		return say(append(blocks, dated)...), nil
	}
	affairs, err := b.gate.Affairs(ctx, e.user)
	if err != nil {
		return reply{}, err
	}
	summary := append(accountStatus(affairs.Person, b.now()), text(fmt.Sprintf(" Devices enrolled: %d.", len(affairs.Person.Devices))))
	blocks := append(banners(affairs), rich(line(summary...)))
	if len(affairs.Requests) == 0 {
		return say(append(blocks, footnote("You have made no request."))...), nil
	}
	const most = 25
	var lines []paragraph
	for _, v := range affairs.Requests[:min(most, len(affairs.Requests))] {
		lines = append(lines, line(code(string(v.ID)), text(" "+operationName(v)+": "+stateInBrief(v))))
	}
	blocks = append(blocks, rich(bullets(lines...)))
	if more := len(affairs.Requests) - most; more > 0 {
		blocks = append(blocks, footnote(fmt.Sprintf("The Home tab has %d more.", more)))
	}
	return say(append(blocks, footnote("/countersign status ID shows one, with what you can do about it."), dated)...), nil
}

// stateInBrief is the bold words with which [state] begins, and whether a grant is in force.
func stateInBrief(v gate.View) string {
	words := state(v)[0].(*slack.RichTextSectionTextElement).Text
	return words + map[request.Access]string{request.InForce: ", and its grant is in force", request.MaybeInForce: ", and its grant may be in force"}[v.Status.Access]
}

// banners say what stops everybody's requests.
func banners(a gate.Affairs) (blocks []slack.Block) {
	if a.Lost != nil {
		blocks = append(blocks, rich(line(bold("🚨 "+a.Lost.Error()))))
	}
	if f := a.Freeze; f != nil {
		blocks = append(blocks, rich(line(bold("🧊 Frozen"), text(" by "), mention(f.By), text(" since "), date(f.Since),
			text(". Nothing new runs until an admin sends "), code("/countersign unfreeze"), text("."))))
	}
	return blocks
}

func (b *Bot) details(v gate.View) modal {
	blocks := withOutputButton(b.cardWithin(v, roomInDialog), v)
	if v.Status.Part == request.HasApproved && !refused(v) {
		blocks = slices.Insert(blocks, 1, rich(line(bold("You approved this."))))
	}
	return asDetails.modal("Request", v, blocks)
}

func (b *Bot) showClicked(ctx context.Context, e *event) (reply, error) {
	v, err := b.gate.Show(ctx, e.user, e.request())
	if err != nil {
		return reply{}, err
	}
	return show(b.details(v)), nil
}
