package blockkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A schema lists, for each type, the properties that it may have.
type schema map[Type]string

const menu = "action_id confirm focus_on_load "

var (
	viewSchema = schema{
		Modal: "blocks private_metadata callback_id external_id title submit close clear_on_close notify_on_close",
		Home:  "blocks private_metadata callback_id external_id",
	}
	blockSchema = schema{
		Header:   "block_id text",
		Section:  "block_id text fields accessory expand",
		Context:  "block_id elements",
		Divider:  "block_id",
		Actions:  "block_id elements",
		RichText: "block_id elements",
		Input:    "block_id label hint element optional dispatch_action",
	}
	textSchema    = schema{PlainText: "text emoji", Mrkdwn: "text verbatim"}
	controlSchema = schema{
		Button:            "action_id text value url style confirm accessibility_label",
		TextInput:         "action_id placeholder initial_value multiline min_length max_length focus_on_load dispatch_action_config",
		StaticSelect:      menu + "placeholder options option_groups initial_option",
		MultiStaticSelect: menu + "placeholder options option_groups initial_options max_selected_items",
		ExternalSelect:    menu + "placeholder initial_option min_query_length",
		UsersSelect:       menu + "placeholder initial_user",
		MultiUsersSelect:  menu + "placeholder initial_users max_selected_items",
		Checkboxes:        menu + "options initial_options",
		RadioButtons:      menu + "options initial_option",
		DateTimePicker:    menu + "initial_date_time",
	}
	richSchema = schema{
		RichSection:      "elements",
		RichPreformatted: "elements border language",
		RichQuote:        "elements border",
		RichList:         "elements style indent offset border",
	}
	spanSchema = schema{
		TextSpan:      "style text",
		UserSpan:      "style user_id",
		GroupSpan:     "style usergroup_id",
		ChannelSpan:   "style channel_id",
		BroadcastSpan: "style range",
		DateSpan:      "style timestamp format fallback url",
		LinkSpan:      "style url text",
		EmojiSpan:     "style name",
	}
)

// decode fills v from an object that has a known type and only that type's
// properties, none of them null.
func (s schema) decode(data []byte, v any) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	var typ Type
	if err := json.Unmarshal(object["type"], &typ); err != nil {
		return fmt.Errorf("an object has no type: %w", err)
	}
	allowed, ok := s[typ]
	if !ok {
		return fmt.Errorf("unsupported type %q", typ)
	}
	for name, value := range object {
		if name != "type" && !slices.Contains(strings.Fields(allowed), name) {
			return fmt.Errorf("%s cannot have the property %q", typ, name)
		}
		if string(value) == "null" {
			return fmt.Errorf("%s has null for %q", typ, name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // for the objects inside that have no type
	return decoder.Decode(v)
}

// UnmarshalJSON refuses what Slack's schema refuses.
func (t *Text) UnmarshalJSON(data []byte) error {
	type fields Text
	return textSchema.decode(data, (*fields)(t))
}

// UnmarshalJSON refuses what Slack's schema refuses.
func (c *Control) UnmarshalJSON(data []byte) error {
	type fields Control
	return controlSchema.decode(data, (*fields)(c))
}

// UnmarshalJSON refuses what Slack's schema refuses.
func (s *Span) UnmarshalJSON(data []byte) error {
	type fields Span
	return spanSchema.decode(data, (*fields)(s))
}

type (
	blockFields Block
	richFields  Rich
)

// elements returns the field that the block's type keeps "elements" in.
func (b *Block) elements() any {
	switch b.Type {
	case Context:
		return &b.Context
	case Actions:
		return &b.Actions
	case RichText:
		return &b.Rich
	default:
		return nil
	}
}

// UnmarshalJSON refuses what Slack's schema refuses.
func (b *Block) UnmarshalJSON(data []byte) error {
	wire := struct {
		*blockFields
		Elements json.RawMessage `json:"elements"`
	}{blockFields: (*blockFields)(b)}
	if err := blockSchema.decode(data, &wire); err != nil || wire.Elements == nil {
		return err
	}
	return json.Unmarshal(wire.Elements, b.elements())
}

// MarshalJSON writes Slack's form.
func (b Block) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		blockFields
		Elements any `json:"elements,omitempty"`
	}{blockFields(b), b.elements()})
}

func (r *Rich) elements() any {
	if r.Type == RichList {
		return &r.Items
	}
	return &r.Spans
}

// UnmarshalJSON refuses what Slack's schema refuses.
func (r *Rich) UnmarshalJSON(data []byte) error {
	wire := struct {
		*richFields
		Elements json.RawMessage `json:"elements"`
	}{richFields: (*richFields)(r)}
	if err := richSchema.decode(data, &wire); err != nil || wire.Elements == nil {
		return err
	}
	return json.Unmarshal(wire.Elements, r.elements())
}

// MarshalJSON writes Slack's form.
func (r Rich) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		richFields
		Elements any `json:"elements"`
	}{richFields(r), r.elements()})
}

// compact returns JSON without spacing or needless escapes, so that a size
// does not depend on the sender's encoder.
func compact(data []byte) (string, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(out.String()), err
}
