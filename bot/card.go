package bot

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
)

// card draws all of a request, but only the beginning of a long text.
func (b *Bot) card(v gate.View) message {
	if len(v.TextDigests()) == 0 {
		return b.cardWithin(v, roomInMessage)
	}
	return b.cardWithin(v, roomInMessage, detailsButton(v))
}

func (b *Bot) cardWithin(v gate.View, room int, more ...slack.BlockElement) message {
	return withButtons(message{header(v.Title), rich(b.termsWithin(v, withoutFingerprint, room)...), rich(progress(v)...)}, append(buttons(v), more...)...)
}

// briefCard stands in for a card that Slack finds too long.
func briefCard(v gate.View) message {
	return withButtons(message{header(v.Title), rich(line(headline(v)...), line(state(v)...))}, append(buttons(v), detailsButton(v))...)
}

// placeholderCard is what gets posted; the card proper is always an update. A
// post whose answer is lost is made again, and the copy that the bot does not
// know about must not show a state that will go stale.
func placeholderCard(v gate.View) message {
	return message{rich(line(append(headline(v), text(". See "), code("/countersign status "+string(v.ID)))...))}
}
