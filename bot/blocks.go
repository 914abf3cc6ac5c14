package bot

import (
	"slices"
	"time"
	"unicode/utf16"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// The bot writes no mrkdwn, which cannot be escaped. In rich text a mention or
// a link is an element of its own, so no string can ever become one.

type (
	span      = slack.RichTextSectionElement
	paragraph = slack.RichTextElement
)

func text(s string) span { return slack.NewRichTextSectionTextElement(s, nil) }

func bold(s string) span {
	return slack.NewRichTextSectionTextElement(s, &slack.RichTextSectionTextStyle{Bold: true})
}

// code is for values, and shows what hides in them.
func code(s string) span {
	return slack.NewRichTextSectionTextElement(plain.Visible(s), &slack.RichTextSectionTextStyle{Code: true})
}

func mention(id gate.UserID) span {
	if !id.Valid() {
		return code(string(id)) // a token, or somebody on the host
	}
	return slack.NewRichTextSectionUserElement(string(id), nil)
}

func channelMention(id config.ChannelID) span {
	return slack.NewRichTextSectionChannelElement(string(id), nil)
}

// date shows an instant in each reader's own zone.
func date(t time.Time) span {
	t = t.Add(time.Second - 1).Truncate(time.Second) // "try again" must not be early
	return slack.NewRichTextSectionDateElement(t.Unix(), "{date_short_pretty} at {time_secs}", nil, new(t.UTC().Format("2006-01-02 15:04:05 UTC")))
}

func line(spans ...span) paragraph { return slack.NewRichTextSection(spans...) }

// quote sets people's words apart, so that they cannot pass for the bot's.
func quote(s string) paragraph {
	return &slack.RichTextQuote{Type: slack.RTEQuote, Elements: []span{text(plain.VisibleLines(s))}}
}

// listing is for the bot's own words, and verbatim for anybody else's.
func listing(s string) paragraph {
	return &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: []span{text(s)}}
}

func verbatim(s string) paragraph { return listing(plain.VisibleLines(s)) }

func bullets(lines ...paragraph) paragraph {
	return slack.NewRichTextList(slack.RTEListBullet, 0, lines...)
}

func rich(paragraphs ...paragraph) slack.Block { return slack.NewRichTextBlock("", paragraphs...) }

func label(s string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, s, false, false)
}

func header(s string) slack.Block { return slack.NewHeaderBlock(label(s)) }

func footnote(s string) slack.Block { return slack.NewContextBlock("", label(s)) }

func button[V ~string](name string, action actionID, value V) *slack.ButtonBlockElement {
	return slack.NewButtonBlockElement(string(action), string(value), label(name))
}

func dangerous(b *slack.ButtonBlockElement, question, consequence, yes string) *slack.ButtonBlockElement {
	confirm := slack.NewConfirmationBlockObject(label(question), label(consequence), label(yes), label("Go back"))
	return b.WithStyle(slack.StyleDanger).WithConfirm(confirm)
}

// withButtons adds a row of buttons, if there are any.
func withButtons(blocks []slack.Block, buttons ...slack.BlockElement) []slack.Block {
	if len(buttons) == 0 {
		return blocks
	}
	return append(blocks, slack.NewActionBlock("", buttons...))
}

func option(name, value string) *slack.OptionBlockObject {
	return slack.NewOptionBlockObject(value, label(name), nil)
}

// chosen returns the options that have one of the values.
func chosen(options []*slack.OptionBlockObject, values ...string) []*slack.OptionBlockObject {
	return slices.DeleteFunc(slices.Clone(options), func(o *slack.OptionBlockObject) bool { return !slices.Contains(values, o.Value) })
}

// maxInput is the most that Slack lets a text input hold.
const maxInput = 3000

func textInput(id, initial string, multiline bool) *slack.PlainTextInputBlockElement {
	in := slack.NewPlainTextInputBlockElement(nil, id)
	in.InitialValue, in.Multiline = initial, multiline
	return in
}

// field wraps a control. When a view is updated, Slack keeps what was typed in a field whose block id is the same.
func field(block, name, hint string, control slack.BlockElement) *slack.InputBlock {
	in := slack.NewInputBlock(block, label(name), nil, control)
	if hint != "" {
		in.Hint = label(hint)
	}
	return in
}

// A modal is a dialog that only one person sees.
type modal struct {
	title   string // at most 24 characters
	submit  string
	purpose actionID
	memo    memo
	blocks  []slack.Block

	follows        following // how it is kept up to date with the request in its memo
	tellsOfClosing bool
	id             string // its external id, by which it is updated; see [Bot.present]
}

func notice(blocks []slack.Block) *modal {
	return &modal{title: "Countersign", purpose: justANotice, blocks: blocks}
}

func (m modal) view() slack.ModalViewRequest {
	view := slack.ModalViewRequest{
		Type: slack.VTModal, Title: label(m.title), Close: label("Close"),
		CallbackID: string(m.purpose), PrivateMetadata: string(encode(m.memo)), Blocks: slack.Blocks{BlockSet: m.blocks},
		ExternalID: m.id, NotifyOnClose: m.tellsOfClosing,
	}
	if m.submit != "" {
		view.Submit = label(m.submit)
	}
	return view
}

// units measures s in UTF-16, the strictest way in which Slack may count characters.
func units(s string) int { return len(utf16.Encode([]rune(s))) }

// shorten cuts s to at most n [units], counting the mark that it adds.
func shorten(s string, n int) string {
	used, cut := 0, 0
	for i, r := range s {
		if used < n {
			cut = i // there is room for the mark here
		}
		if used += utf16.RuneLen(r); used > n {
			return s[:cut] + "…"
		}
	}
	return s
}
