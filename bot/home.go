package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
)

func (b *Bot) publishHome(ctx context.Context, d *delivery) error {
	var blocks []slack.Block
	if overview, err := b.gate.Overview(ctx, d.user); err != nil {
		blocks = withButtons([]slack.Block{refusalBlock(b.refusalOf(d, err))}, button("Refresh", refreshHome, ""))
	} else {
		blocks = b.home(overview)
	}
	view := slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: blocks}}
	_, err := b.slack.api().PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: string(d.user), View: view})
	return err
}

func (b *Bot) home(o gate.Overview) []slack.Block {
	var buttons []slack.BlockElement
	if len(o.Operations) > 0 {
		buttons = append(buttons, button("New request", newRequest, "").WithStyle(slack.StylePrimary))
	}
	if o.Screens {
		buttons = append(buttons, button("Screening inbox", openInbox, ""))
	}
	blocks := slices.Concat(
		withButtons(freezeBanner(o.Freeze), append(buttons, button("Refresh", refreshHome, ""))...),
		b.homeSection(o.Person.ID, "Waiting for your approval", "Nothing waits for you.", o.ToApprove),
		b.homeSection(o.Person.ID, "Your requests", "You have made no request.", o.Requests),
		b.homeSection(o.Person.ID, "Active grants", "No grant of yours, or that you can revert, is in force.", o.Grants),
	)
	if len(o.ToSettle) > 0 {
		blocks = append(blocks, b.homeSection(o.Person.ID, "To settle", "", o.ToSettle)...)
	}
	blocks = append(blocks, header("Your devices"), rich(line(standingOf(o.Person, b.gate.Now())...)))
	return append(blocks, deviceList(o.Person, true)...)
}

// homeSection lists few enough that four sections and the devices stay within
// a view's hundred blocks.
func (b *Bot) homeSection(viewer gate.UserID, title, empty string, requests []*gate.Request) []slack.Block {
	const most = 8
	blocks := []slack.Block{header(title)}
	for _, r := range requests[:min(most, len(requests))] {
		state := b.state(r)
		if r.Grant.Outstanding() && r.State == gate.Succeeded {
			state = grantState(r.Grant)
		}
		blocks = append(blocks, rich(line(bold(r.Title)), line(headline(r)...), line(state...)))
		blocks = withButtons(blocks, append([]slack.BlockElement{button("Details", showRequest, r.ID)}, buttonsFor(viewer, r)...)...)
	}
	switch {
	case len(requests) == 0:
		blocks = append(blocks, footnote(empty))
	case len(requests) > most:
		blocks = append(blocks, footnote(fmt.Sprintf("And %d more.", len(requests)-most)))
	}
	return blocks
}

// buttonsFor leaves out of a card's buttons those that are plainly not the viewer's.
func buttonsFor(viewer gate.UserID, r *gate.Request) []slack.BlockElement {
	notTheirs := []actionID{cancelRequest}
	if r.AskedBy(viewer) {
		notTheirs = []actionID{denyRequest}
		if r.State != gate.Unverified && r.Operation != gate.Enroll {
			notTheirs = append(notTheirs, openChallenge)
		}
	}
	return slices.DeleteFunc(cardButtons(r), func(b slack.BlockElement) bool {
		return slices.Contains(notTheirs, actionID(b.(*slack.ButtonBlockElement).ActionID))
	})
}
