// Package blockkit is the part of Slack's Block Kit that Countersign uses: a
// typed model that marshals to Slack's JSON, the rules by which Slack refuses
// it, and what a person would read in it.
//
// It shares no code with slack-go, so that it catches what slack-go lets
// through. Types and properties that it does not model are refused.
package blockkit

import "slices"

// A Type is the "type" of a block, an element, a text or a view.
type Type string

// Views, blocks and texts.
const (
	Modal Type = "modal"
	Home  Type = "home"

	Header   Type = "header"
	Section  Type = "section"
	Context  Type = "context"
	Divider  Type = "divider"
	Actions  Type = "actions"
	Input    Type = "input"
	RichText Type = "rich_text"

	PlainText Type = "plain_text"
	Mrkdwn    Type = "mrkdwn"
)

// Controls.
const (
	Button            Type = "button"
	TextInput         Type = "plain_text_input"
	StaticSelect      Type = "static_select"
	MultiStaticSelect Type = "multi_static_select"
	ExternalSelect    Type = "external_select"
	UsersSelect       Type = "users_select"
	MultiUsersSelect  Type = "multi_users_select"
	Checkboxes        Type = "checkboxes"
	RadioButtons      Type = "radio_buttons"
	DateTimePicker    Type = "datetimepicker"
)

// The parts of rich text, and the spans within them.
const (
	RichSection      Type = "rich_text_section"
	RichPreformatted Type = "rich_text_preformatted"
	RichQuote        Type = "rich_text_quote"
	RichList         Type = "rich_text_list"

	TextSpan      Type = "text"
	UserSpan      Type = "user"
	GroupSpan     Type = "usergroup"
	ChannelSpan   Type = "channel"
	BroadcastSpan Type = "broadcast"
	DateSpan      Type = "date"
	LinkSpan      Type = "link"
	EmojiSpan     Type = "emoji"
)

// A View is a modal or a Home tab, as an app defines it.
type View struct {
	Type            Type    `json:"type"`
	Title           *Text   `json:"title,omitempty"`
	Submit          *Text   `json:"submit,omitempty"`
	Close           *Text   `json:"close,omitempty"`
	Blocks          []Block `json:"blocks"`
	PrivateMetadata string  `json:"private_metadata"`
	CallbackID      string  `json:"callback_id"`
	ExternalID      string  `json:"external_id"`
	ClearOnClose    bool    `json:"clear_on_close"`
	NotifyOnClose   bool    `json:"notify_on_close"`
}

// A Block is one row of a message or a view. Its type says which fields apply.
type Block struct {
	Type           Type     `json:"type"`
	BlockID        string   `json:"block_id,omitempty"`
	Text           *Text    `json:"text,omitempty"`
	Fields         []Text   `json:"fields,omitempty"`
	Accessory      *Control `json:"accessory,omitempty"`
	Expand         bool     `json:"expand,omitempty"`
	Label          *Text    `json:"label,omitempty"`
	Hint           *Text    `json:"hint,omitempty"`
	Element        *Control `json:"element,omitempty"`
	Optional       bool     `json:"optional,omitempty"`
	DispatchAction bool     `json:"dispatch_action,omitempty"`

	// In JSON, each of these is "elements".
	Context []Text    `json:"-"`
	Actions []Control `json:"-"`
	Rich    []Rich    `json:"-"`
}

// Controls returns the block's buttons, menus and inputs.
func (b *Block) Controls() []*Control {
	var controls []*Control
	for _, c := range []*Control{b.Accessory, b.Element} {
		if c != nil {
			controls = append(controls, c)
		}
	}
	for i := range b.Actions {
		controls = append(controls, &b.Actions[i])
	}
	return controls
}

// A Text is a plain_text or mrkdwn object.
type Text struct {
	Type     Type   `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

// A Control is a button, a menu or an input. Its type says which fields apply.
type Control struct {
	Type               Type          `json:"type"`
	ActionID           string        `json:"action_id,omitempty"`
	Text               *Text         `json:"text,omitempty"`
	Value              string        `json:"value,omitempty"`
	URL                string        `json:"url,omitempty"`
	Style              string        `json:"style,omitempty"`
	AccessibilityLabel string        `json:"accessibility_label,omitempty"`
	Confirm            *Confirm      `json:"confirm,omitempty"`
	Placeholder        *Text         `json:"placeholder,omitempty"`
	FocusOnLoad        bool          `json:"focus_on_load,omitempty"`
	Multiline          bool          `json:"multiline,omitempty"`
	MinLength          int           `json:"min_length,omitempty"`
	MaxLength          int           `json:"max_length,omitempty"`
	MaxSelectedItems   int           `json:"max_selected_items,omitempty"`
	Options            []Option      `json:"options,omitempty"`
	OptionGroups       []OptionGroup `json:"option_groups,omitempty"`
	InitialValue       string        `json:"initial_value,omitempty"`
	InitialOption      *Option       `json:"initial_option,omitempty"`
	InitialOptions     []Option      `json:"initial_options,omitempty"`
	InitialUser        string        `json:"initial_user,omitempty"`
	InitialUsers       []string      `json:"initial_users,omitempty"`
	InitialDateTime    int64         `json:"initial_date_time,omitempty"`
	Dispatch           *Dispatch     `json:"dispatch_action_config,omitempty"`
	MinQueryLength     *int          `json:"min_query_length,omitempty"`

	Offered []Option `json:"-"` // to an external select, by the searches so far
}

// Choices returns the control's options, grouped or not.
func (c *Control) Choices() []Option {
	if c.Type == ExternalSelect {
		return slices.Concat(c.Offered, c.initialOptions())
	}
	all := append([]Option(nil), c.Options...)
	for _, group := range c.OptionGroups {
		all = append(all, group.Options...)
	}
	return all
}

// A Dispatch says when a text input sends its value.
type Dispatch struct {
	TriggerActionsOn []string `json:"trigger_actions_on"`
}

// An Option is one choice of a menu, of checkboxes or of radio buttons.
type Option struct {
	Text        *Text  `json:"text"`
	Value       string `json:"value"`
	Description *Text  `json:"description,omitempty"`
}

// An OptionGroup is a labelled part of a menu.
type OptionGroup struct {
	Label   *Text    `json:"label"`
	Options []Option `json:"options"`
}

// A Confirm is the question that a control asks before it acts.
type Confirm struct {
	Title   *Text  `json:"title"`
	Text    *Text  `json:"text"`
	Confirm *Text  `json:"confirm"`
	Deny    *Text  `json:"deny"`
	Style   string `json:"style,omitempty"`
}

// A Rich is a paragraph, a code block, a quotation or a list.
type Rich struct {
	Type     Type   `json:"type"`
	Style    string `json:"style,omitempty"`
	Indent   int    `json:"indent,omitempty"`
	Offset   int    `json:"offset,omitempty"`
	Border   int    `json:"border,omitempty"`
	Language string `json:"language,omitempty"`

	// In JSON, each of these is "elements". Only a list has items.
	Items []Rich `json:"-"`
	Spans []Span `json:"-"`
}

// A Span is a run of rich text. Its type says which fields apply.
type Span struct {
	Type        Type   `json:"type"`
	Text        string `json:"text,omitempty"`
	Style       *Style `json:"style,omitempty"`
	URL         string `json:"url,omitempty"`
	UserID      string `json:"user_id,omitempty"`
	UsergroupID string `json:"usergroup_id,omitempty"`
	ChannelID   string `json:"channel_id,omitempty"`
	Range       string `json:"range,omitempty"`
	Name        string `json:"name,omitempty"`
	Timestamp   int64  `json:"timestamp,omitempty"`
	Format      string `json:"format,omitempty"`
	Fallback    string `json:"fallback,omitempty"`
}

// A Style is how a span is set.
type Style struct {
	Bold   bool `json:"bold,omitempty"`
	Italic bool `json:"italic,omitempty"`
	Strike bool `json:"strike,omitempty"`
	Code   bool `json:"code,omitempty"`
}
