package blockkit

import (
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
)

var userID = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)

// A checker collects every broken limit and structural rule.
type checker struct {
	where    string
	problems []error
	focused  int
}

func (c *checker) require(ok bool, format string, args ...any) {
	if !ok {
		c.problems = append(c.problems, fmt.Errorf("%s%s", c.where, fmt.Sprintf(format, args...)))
	}
}

func (c *checker) length(what, s string, least, most int) {
	n := Length(s)
	c.require(least <= n && n <= most, "%s has %d characters, not %d to %d", what, n, least, most)
}

func (c *checker) count(what string, n, least, most int) {
	c.require(least <= n && n <= most, "%d %s, not %d to %d", n, what, least, most)
}

// text checks a text that may be absent.
func (c *checker) text(what string, t *Text, most int) {
	if t != nil {
		c.length(what, t.Text, 1, most)
	}
}

// plain checks a plain_text that may be absent.
func (c *checker) plain(what string, t *Text, most int) {
	c.require(t == nil || t.Type == PlainText, "%s must be plain_text", what)
	c.text(what, t, most)
}

// label checks a plain_text that must be there.
func (c *checker) label(what string, t *Text, most int) {
	c.require(t != nil, "%s is missing", what)
	c.plain(what, t, most)
}

func (c *checker) link(address string) {
	u, err := url.Parse(address)
	c.require(err == nil && u.IsAbs(), "url is not an absolute URL")
	c.length("url", address, 1, 3000)
}

func (c *checker) style(style string) {
	c.require(style == "" || style == "primary" || style == "danger", "unknown style %q", style)
}

func (c *checker) view(v View) {
	if v.Type == Modal {
		c.label("title", v.Title, 24)
		c.plain("submit", v.Submit, 24)
		c.plain("close", v.Close, 24)
		hasInput := slices.ContainsFunc(v.Blocks, func(b Block) bool { return b.Type == Input })
		c.require(!hasInput || v.Submit != nil, "a modal with an input needs submit")
	}
	c.length("private_metadata", v.PrivateMetadata, 0, 3000)
	c.length("callback_id", v.CallbackID, 0, 255)
	c.length("external_id", v.ExternalID, 0, 255)
	c.require(v.Blocks != nil, "blocks is missing")
	c.blocks(v.Blocks, maxViewBlocks)
}

func (c *checker) blocks(blocks []Block, most int) {
	c.count("blocks", len(blocks), 0, most)
	blockIDs := map[string]bool{}
	for i, b := range blocks {
		c.where = fmt.Sprintf("blocks/%d (%s): ", i, b.Type)
		c.id("block_id", b.BlockID, blockIDs)
		c.block(b)
		actionIDs := map[string]bool{}
		for _, control := range b.Controls() {
			c.require(control.Type != ExternalSelect || b.Type == Input, "an external select is simulated only in an input")
			c.id("action_id", control.ActionID, actionIDs)
			c.control(control)
		}
	}
	c.where = ""
	c.count("elements with focus_on_load", c.focused, 0, 1)
}

func (c *checker) id(what, id string, seen map[string]bool) {
	c.length(what, id, 0, 255)
	c.require(id == "" || !seen[id], "duplicate %s %q", what, id)
	seen[id] = true
}

func (c *checker) block(b Block) {
	switch b.Type {
	case Header:
		c.label("text", b.Text, 150)
	case Section:
		c.require(b.Text != nil || b.Fields != nil, "needs text or fields")
		c.text("text", b.Text, 3000)
		if b.Fields != nil {
			c.texts("fields", b.Fields, 2000)
		}
		for _, control := range b.Controls() {
			c.require(control.Type != TextInput && control.Type != DateTimePicker, "cannot hold a %s", control.Type)
		}
	case Context:
		c.texts("elements", b.Context, 3000)
	case Actions:
		c.count("elements", len(b.Actions), 1, 25)
		for _, control := range b.Actions {
			barred := slices.Contains([]Type{TextInput, MultiStaticSelect, MultiUsersSelect}, control.Type)
			c.require(!barred, "cannot hold a %s", control.Type)
		}
	case Input:
		c.label("label", b.Label, 2000)
		c.plain("hint", b.Hint, 2000)
		c.require(b.Element != nil && b.Element.Type != Button, "needs an element that takes input")
	case RichText:
		c.require(len(b.Rich) > 0, "has no elements")
		for _, part := range b.Rich {
			c.rich(part)
		}
	default:
	}
}

func (c *checker) texts(what string, texts []Text, most int) {
	c.count(what, len(texts), 1, 10)
	for _, t := range texts {
		c.text("one of the "+what, &t, most)
	}
}

func (c *checker) control(e *Control) {
	if e.FocusOnLoad {
		c.focused++
	}
	c.plain("placeholder", e.Placeholder, 150)
	if e.Confirm != nil {
		c.confirm(e.Confirm)
	}
	switch e.Type {
	case Button:
		c.label("button text", e.Text, 75)
		c.length("button value", e.Value, 0, 2000)
		c.length("accessibility_label", e.AccessibilityLabel, 0, 75)
		c.style(e.Style)
		if e.URL != "" {
			c.link(e.URL)
		}
	case TextInput:
		c.count("for max_length", e.MaxLength, 0, MaxInput)
		c.count("for min_length", e.MinLength, 0, e.limit())
		c.length("initial_value", e.InitialValue, 0, e.limit())
	case DateTimePicker:
		c.require(e.InitialDateTime == 0 || 1e9 <= e.InitialDateTime && e.InitialDateTime < 1e10, "initial_date_time must have 10 digits")
	case ExternalSelect:
		if e.InitialOption != nil {
			c.options(&Control{Options: e.initialOptions()})
		}
	case UsersSelect, MultiUsersSelect:
		for _, id := range e.Initial() {
			c.require(userID.MatchString(id), "initial user %q is not a user id", id)
		}
	default:
		c.options(e)
	}
}

func (c *checker) confirm(q *Confirm) {
	c.label("confirm title", q.Title, 100)
	c.require(q.Text != nil, "confirm text is missing")
	c.text("confirm text", q.Text, 300)
	c.label("confirm button", q.Confirm, 30)
	c.label("deny button", q.Deny, 30)
	c.style(q.Style)
}

func (c *checker) options(e *Control) {
	most, text := 100, c.plain
	if e.Type == Checkboxes || e.Type == RadioButtons {
		most, text = 10, c.text
	}
	if e.OptionGroups == nil {
		c.count("options", len(e.Options), 1, most)
	} else {
		c.require(e.Options == nil, "has both options and option_groups")
		c.count("option groups", len(e.OptionGroups), 1, 100)
	}
	for _, group := range e.OptionGroups {
		c.label("group label", group.Label, 75)
		c.count("options", len(group.Options), 1, most)
	}
	choices, values := e.Choices(), map[string]bool{}
	for _, o := range choices {
		c.require(o.Text != nil, "option text is missing")
		text("option text", o.Text, 75)
		text("option description", o.Description, 75)
		c.length("option value", o.Value, 1, 150)
		c.id("option value", o.Value, values)
	}
	for _, initial := range e.initialOptions() {
		listed := slices.ContainsFunc(choices, func(o Option) bool { return reflect.DeepEqual(o, initial) })
		c.require(listed, "initial option %q is not exactly one of the options", initial.Value)
	}
}

func (c *checker) rich(r Rich) {
	c.require(len(r.Items)+len(r.Spans) > 0, "%s has no elements", r.Type)
	c.count("for border", r.Border, 0, 1)
	if r.Type == RichList {
		c.require(r.Style == "bullet" || r.Style == "ordered", "unknown list style %q", r.Style)
		c.count("for indent", r.Indent, 0, 8)
	}
	for _, item := range r.Items {
		c.require(item.Type == RichSection, "a list cannot hold a %s", item.Type)
		c.rich(item)
	}
	for _, s := range r.Spans {
		c.require(r.Type != RichPreformatted || s.Type == TextSpan || s.Type == LinkSpan, "%s cannot hold a %s", r.Type, s.Type)
		c.span(s)
	}
}

func (c *checker) span(s Span) {
	switch s.Type {
	case UserSpan:
		c.require(userID.MatchString(s.UserID), "%q is not a user id", s.UserID)
	case LinkSpan:
		c.link(s.URL)
	case DateSpan:
		c.require(s.Timestamp > 0 && s.Format != "", "a date needs timestamp and format")
	case BroadcastSpan:
		c.require(slices.Contains([]string{"here", "channel", "everyone"}, s.Range), "unknown range %q", s.Range)
	default: // the schema allows each of the other types just one of these
		c.require(s.Text+s.UsergroupID+s.ChannelID+s.Name != "", "a %s element is empty", s.Type)
	}
}
