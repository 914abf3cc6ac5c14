package blockkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Reading is what a person makes of a message or a view.
type Reading struct {
	// Text is the words on screen, with buttons and menus in [brackets].
	Text string `json:"text"`
	// Notification is a message's top-level text, as a phone would show it.
	Notification string `json:"notification,omitempty"`
	// Live is everything in either that Slack treats as more than text. Where
	// Slack's behaviour is undocumented, the worse case is assumed.
	Live []Live `json:"live,omitempty"`
}

// A Live is a piece of text that does something.
type Live struct {
	Kind  Kind   `json:"kind"`
	Value string `json:"value"`
}

// A Kind is a way of being live.
type Kind string

// The kinds, each with what its value holds.
const (
	Mention Kind = "mention" // the id or name of a user, user group or channel
	Ping    Kind = "ping"    // channel, here or everyone
	Link    Kind = "link"    // the address
	Unfurl  Kind = "unfurl"  // an address that Slack fetches
	Markup  Kind = "markup"  // the text that is styled or quoted
	Emoji   Kind = "emoji"   // the name
	Date    Kind = "date"    // the Unix time
)

// Of returns the values of what is live in the given ways, without repeats.
func (r Reading) Of(kinds ...Kind) []string {
	var values []string
	for _, live := range r.Live {
		if slices.Contains(kinds, live.Kind) && !slices.Contains(values, live.Value) {
			values = append(values, live.Value)
		}
	}
	return values
}

// Formatting holds the arguments that govern a message's top-level text and
// its links. The zero value is Slack's default.
type Formatting struct {
	NoMarkup   bool // mrkdwn=false
	NoAutoLink bool // parse=none
	LinkNames  bool // link_names=true or parse=full
	NoUnfurl   bool // both unfurl_links and unfurl_media are false
}

// Names gives the name of a user, a user group or a channel.
type Names func(id string) string

// ReadMessage reads a message whose blocks have passed [ParseMessage].
func ReadMessage(text string, blocks []Block, f Formatting, names Names) Reading {
	r := reader{names: names, unfurls: !f.NoUnfurl}
	notification := r.mrkdwn(text, f)
	r.blocks(blocks)
	if len(blocks) == 0 {
		r.line(notification)
	}
	return Reading{Text: strings.Join(r.lines, "\n"), Notification: notification, Live: r.live}
}

// ReadView reads a view that has passed [ParseView]. It leaves out what the
// inputs hold.
func ReadView(v View, names Names) Reading {
	r := reader{names: names}
	r.line(r.text(v.Title))
	r.blocks(v.Blocks)
	for _, button := range []*Text{v.Close, v.Submit} {
		if button != nil {
			r.line("[" + r.text(button) + "]")
		}
	}
	return Reading{Text: strings.Join(r.lines, "\n"), Live: r.live}
}

type reader struct {
	names   Names
	unfurls bool
	lines   []string
	live    []Live
}

func (r *reader) line(s string) {
	if s != "" {
		r.lines = append(r.lines, s)
	}
}

func (r *reader) note(kind Kind, value string) { r.live = append(r.live, Live{kind, value}) }

func (r *reader) link(address string) {
	r.note(Link, address)
	if r.unfurls && strings.HasPrefix(strings.ToLower(address), "http") {
		r.note(Unfurl, address)
	}
}

func (r *reader) mention(sigil, id string) string {
	r.note(Mention, id)
	return sigil + r.names(id)
}

func (r *reader) text(t *Text) string {
	switch {
	case t == nil:
		return ""
	case t.Type == Mrkdwn:
		return r.mrkdwn(t.Text, Formatting{NoAutoLink: t.Verbatim, LinkNames: !t.Verbatim})
	case t.Emoji == nil || *t.Emoji:
		r.emoji(t.Text)
	}
	return t.Text
}

func (r *reader) blocks(blocks []Block) {
	for _, b := range blocks {
		r.line(r.text(b.Text))
		r.line(r.text(b.Label))
		for _, t := range slices.Concat(b.Fields, b.Context) {
			r.line(r.text(&t))
		}
		for _, part := range b.Rich {
			r.rich(part)
		}
		var controls []string
		for _, control := range b.Controls() {
			controls = append(controls, "["+r.control(control)+"]")
		}
		r.line(strings.Join(controls, " "))
		r.line(r.text(b.Hint))
	}
}

func (r *reader) control(c *Control) string {
	if c.URL != "" {
		r.note(Link, c.URL)
	}
	if q := c.Confirm; q != nil { // not on screen yet, but it can be live
		r.text(q.Title)
		r.text(q.Text)
	}
	var options []string
	for _, o := range c.Choices() {
		options = append(options, r.text(o.Text))
		r.text(o.Description)
	}
	return cmp.Or(r.text(c.Text), strings.Join(options, " | "), r.text(c.Placeholder), "…")
}

func (r *reader) rich(part Rich) {
	for i, item := range part.Items {
		bullet := "• "
		if part.Style == "ordered" {
			bullet = fmt.Sprintf("%d. ", part.Offset+i+1)
		}
		r.line(bullet + r.spans(item.Spans))
	}
	r.line(r.spans(part.Spans))
}

// spans reads rich text. Its styles are not [Markup]: the app chose them, and
// nothing in the text can bring them about.
func (r *reader) spans(spans []Span) string {
	var out strings.Builder
	for _, s := range spans {
		out.WriteString(r.span(s))
	}
	return out.String()
}

func (r *reader) span(s Span) string {
	if s.URL != "" {
		r.link(s.URL)
	}
	switch s.Type {
	case UserSpan, GroupSpan:
		return r.mention("@", s.UserID+s.UsergroupID)
	case ChannelSpan:
		return r.mention("#", s.ChannelID)
	case BroadcastSpan:
		r.note(Ping, s.Range)
		return "@" + s.Range
	case EmojiSpan:
		r.note(Emoji, s.Name)
		return ":" + s.Name + ":"
	case DateSpan:
		r.note(Date, fmt.Sprint(s.Timestamp))
		return cmp.Or(s.Fallback, time.Unix(s.Timestamp, 0).UTC().Format("2006-01-02 15:04 UTC"))
	default:
		return cmp.Or(s.Text, s.URL)
	}
}
