package bot

import (
	"fmt"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
)

// maxMessage is, as far as anybody has measured, the most JSON that the blocks
// of one message may take.
const maxMessage = 12_000

// A summary ends with the span that takes it past maxSummary bytes, and so fits beside any blocks in an acknowledgement.
const maxSummary, maxSummarySpan = 1000, 300

// A message is blocks, and a top-level text that is made from them.
type message []slack.Block

func (m message) options() []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(m.summary(), false), slack.MsgOptionBlocks(m...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

// summary is all that notifications and screen readers get. It leaves out
// quotations and listings, where people's words could pass for the bot's, and
// must be sent with markup and automatic links turned off.
func (m message) summary() string {
	var spans []span
	for _, block := range m {
		switch block := block.(type) {
		case *slack.HeaderBlock:
			spans = append(spans, text(block.Text.Text+"\n"))
		case *slack.RichTextBlock:
			spans = append(spans, flatten(block.Elements)...)
		case *slack.ContextBlock:
			for _, element := range block.ContextElements.Elements {
				if note, ok := element.(*slack.TextBlockObject); ok {
					spans = append(spans, text(note.Text+"\n"))
				}
			}
		}
	}
	var out strings.Builder
	for _, s := range spans {
		if out.Len() > maxSummary {
			return out.String() + "…"
		}
		out.WriteString(topLevel(s))
	}
	return strings.TrimSpace(out.String())
}

func flatten(paragraphs []paragraph) (spans []span) {
	for _, p := range paragraphs {
		switch p := p.(type) {
		case *slack.RichTextSection:
			spans = append(append(spans, p.Elements...), text("\n"))
		case *slack.RichTextList:
			spans = append(spans, flatten(p.Elements)...)
		default:
			spans = append(spans, text("…\n"))
		}
	}
	return spans
}

func topLevel(s span) string {
	switch s := s.(type) {
	case *slack.RichTextSectionUserElement:
		return "<@" + s.UserID + ">"
	case *slack.RichTextSectionChannelElement:
		return "<#" + s.ChannelID + ">"
	case *slack.RichTextSectionDateElement:
		return fmt.Sprintf("<!date^%d^%s|%s>", s.Timestamp, s.Format, *s.Fallback)
	case *slack.RichTextSectionLinkElement:
		return slackutilsx.EscapeMessage(s.Text)
	case *slack.RichTextSectionTextElement:
		return slackutilsx.EscapeMessage(shorten(s.Text, maxSummarySpan))
	}
	return ""
}
