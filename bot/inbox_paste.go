package bot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/screening"
)

// An input holds 3,000 characters, so a candidate is pasted in parts. The first
// five hold a full inbox of ordinary text, and all of them hold one that is full of escapes.
const (
	firstParts = 5
	mostParts  = 25
)

func partID(i int) string { return "part-" + strconv.Itoa(i+1) }

func candidate(e *event) (text []byte, digest string) {
	for i := range mostParts {
		text = append(text, e.input(partID(i))...)
	}
	return text, fmt.Sprintf("%x", sha256.Sum256(text))
}

// editor is the dialog for pasting, below any blocks. Its inputs keep their ids, so what was pasted outlasts a preview.
func editor(parts int, m memo, blocks ...slack.Block) reply {
	blocks = append(blocks, rich(line(text("Paste a JSON array of messages. A part holds 3,000 characters, and the parts are joined with nothing between. "+
		"Do not cut a text next to a space, which Slack may drop. On the host, "), code("countersign admin import FILE"), text(" takes a whole file."))))
	for i := range parts {
		blocks = append(blocks, field(partID(i), fmt.Sprint("Part ", i+1), "", textInput(partID(i), "", true)).WithOptional(i > 0))
	}
	if parts < mostParts {
		blocks = withButtons(blocks, button("Add more parts", pasteInbox, ""))
	}
	return show(modal{title: "Replace the inbox", submit: "Preview", purpose: pasteInbox, memo: m, blocks: blocks})
}

// partsShown counts the editor's inputs; an event from elsewhere has none.
func partsShown(e *event) int { return len(e.inputs.Reveal()) }

func (b *Bot) pasteClicked(ctx context.Context, e *event) (reply, error) {
	_, err := b.gate.Inbox(ctx, e.user)
	return editor(min(partsShown(e)+firstParts, mostParts), memo{}), err
}

func (b *Bot) pasteSubmitted(ctx context.Context, e *event) (reply, error) {
	pasted, digest := candidate(e)
	id, export, err := b.gate.PreviewInbox(ctx, e.actor(), pasted)
	if gate.KindOf(err) == gate.Invalid {
		return pasteRefused(e, b.refusalOf(e, err)), nil
	} else if err != nil {
		return reply{}, err
	}
	blocks := withButtons([]slack.Block{header("Preview: not accepted yet"), inboxSummary(export)},
		button("Commit preview", commitInbox, "").WithStyle(slack.StylePrimary), button("Discard preview", discardInbox, ""))
	for i, decision := range export.Decisions {
		blocks = append(blocks, screened(export.Inbox[i], decision))
	}
	return editor(partsShown(e), memo{Preview: id, Candidate: digest}, append(blocks, slack.NewDividerBlock())...), nil
}

// pasteRefused marks the last part that holds text, to which Slack then scrolls. Such a mark would
// leave an earlier preview on screen, so after a preview it draws a new editor, with the fault at both ends.
func pasteRefused(e *event, refusal *gate.Refusal) reply {
	last := partsShown(e) - 1
	for last > 0 && e.input(partID(last)) == "" {
		last--
	}
	refusal = &gate.Refusal{Kind: refusal.Kind, Message: cutOffAdvice(e, last) + refusal.Message}
	if e.memo.Preview != "" {
		r := editor(partsShown(e), memo{}, refusalBlock(refusal))
		r.modal.blocks = append(r.modal.blocks, refusalBlock(refusal))
		return r
	}
	return reply{faults: map[string]string{partID(last): shorten(refusal.Message, maxFaults)}}
}

// cutOffAdvice says where to go on if the last part is full and the JSON is not whole.
func cutOffAdvice(e *event, last int) string {
	const dropped = 20 // Slack may trim the indentation in which a full part ends
	pasted, _ := candidate(e)
	if json.Valid(pasted) || units(e.input(partID(last))) < maxInput-dropped {
		return ""
	}
	full := fmt.Sprintf("Part %d is full, so your paste may have been cut off. ", last+1)
	switch next := last + 2; {
	case next > mostParts:
		return full + "There is no further part: use countersign admin import FILE. "
	case next > partsShown(e):
		return full + fmt.Sprintf("Choose Add more parts, and paste the rest into Part %d. ", next)
	default:
		return full + fmt.Sprintf("Paste the rest into Part %d. ", next)
	}
}

func (b *Bot) commitClicked(ctx context.Context, e *event) (reply, error) {
	preview := e.memo.Preview
	pasted, digest := candidate(e)
	if digest != e.memo.Candidate {
		preview = "" // the text was edited after its preview
	}
	err := b.gate.CommitInbox(ctx, e.actor(), preview)
	switch void := gate.KindOf(err) == gate.Conflict; {
	case void && b.isAccepted(ctx, e.user, pasted):
		return b.inboxModal(ctx, e, "That is the accepted inbox already.") // as after a double click
	case void:
		return editor(partsShown(e), memo{}, refusalBlock(b.refusalOf(e, err))), nil
	case err != nil:
		return reply{}, err
	}
	return b.inboxModal(ctx, e, "Committed.")
}

func (b *Bot) isAccepted(ctx context.Context, user gate.UserID, pasted []byte) bool {
	inbox, fault := screening.Parse(pasted)
	export, err := b.gate.Inbox(ctx, user)
	return fault == nil && err == nil && bytes.Equal(encode(inbox), encode(export.Inbox))
}

func (b *Bot) discardClicked(ctx context.Context, e *event) (reply, error) {
	if err := b.gate.DiscardInbox(ctx, e.actor()); err != nil {
		return reply{}, err
	}
	return b.inboxModal(ctx, e, "Discarded. The accepted inbox is as it was.")
}
