package bot

import (
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

func (b *Bot) home(o gate.Overview) []slack.Block {
	var buttons []slack.BlockElement
	if len(o.Operations) > 0 {
		buttons = append(buttons, button("New request", newRequest, "").WithStyle(slack.StylePrimary))
	}
	if o.Screens {
		buttons = append(buttons, button("Screening inbox", openInbox, ""))
	}
	// Grants are listed apart. Being old, they would crowd out the open requests.
	own := slices.DeleteFunc(slices.Clone(o.Requests), func(r *request.Request) bool { return r.Grant.Outstanding() })
	banners := freezeBanner(o.Freeze)
	const mostProblems = 5
	for _, p := range o.Problems[:min(mostProblems, len(o.Problems))] {
		banners = append(banners, problemBlock(p))
	}
	blocks := slices.Concat(
		withButtons(banners, append(buttons, button("Refresh", refreshHome, ""))...),
		b.homeSection(o, "Waiting for your approval", "Nothing waits for you.", o.ToApprove),
		b.homeSection(o, "You can still veto", "", o.ToVeto),
		b.homeSection(o, "Break glass to review", "", o.ToReview),
		b.homeSection(o, "Your requests", "You have no request to follow.", own),
		b.homeSection(o, "Active grants", "No grant of yours, or that you can revert, is in force.", o.Grants),
		b.homeSection(o, "To settle", "", o.ToSettle),
	)
	blocks = append(blocks, header("Your devices"), rich(line(accountStatus(o.Person, b.now())...)))
	return append(blocks, deviceList(o.Person, true)...)
}

// homeSection draws few enough that all sections and the devices stay within a
// view's hundred blocks, and only names the rest. Without words for empty, it hides.
func (b *Bot) homeSection(o gate.Overview, title, empty string, requests []*request.Request) []slack.Block {
	if len(requests) == 0 && empty == "" {
		return nil
	}
	most := 7
	if empty == "" {
		most = 3
	}
	blocks := []slack.Block{header(title)}
	for _, r := range requests[:min(most, len(requests))] {
		parts := []paragraph{line(bold(r.Title)), line(headline(r)...), line(b.state(r)...)}
		if r.Glass != nil {
			parts = append(parts, line(b.reviewState(r.Glass)...))
		}
		if r.Grant != nil {
			parts = append(parts, line(b.grantState(r)...))
		}
		blocks = withButtons(append(blocks, rich(parts...)), append([]slack.BlockElement{button("Details", showRequest, r.ID)}, cardButtons(r, o.May[r.ID])...)...)
	}
	switch {
	case len(requests) == 0:
		blocks = append(blocks, footnote(empty))
	case len(requests) > most:
		blocks = append(blocks, andMore(requests[most:]))
	}
	return blocks
}

// andMore names the requests for which a list has no room.
func andMore(rest []*request.Request) slack.Block {
	const most = 100
	var ids []request.ID
	for _, r := range rest[:min(most, len(rest))] {
		ids = append(ids, r.ID)
	}
	if len(rest) > most {
		ids = append(ids, "…")
	}
	return footnote(fmt.Sprintf("And %d more, each under /countersign status ID: %s", len(rest), phrase.Join(ids, ", ")))
}
