package slacksim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// A Form is what a person enters, by the name of each input. A name is an
// action id, a block id, a label, or "block id/action id". An option is given
// by its value or its text, and several choices go one to a line. Inputs that
// are left out keep what they hold.
type Form map[string]string

// Values are what a view's controls hold, by "block id/action id": one text,
// the values of the chosen options, user ids, or a time in RFC 3339.
type Values map[string][]string

// Value returns what an input holds, named and written as in a [Form].
func (v View) Value(name string) (string, error) {
	f, err := findField(v.Blocks, name, false)
	if err != nil {
		return "", err
	}
	return strings.Join(v.Values[f.key()], "\n"), nil
}

// A field is a control with the block that it is in.
type field struct {
	block *blockkit.Block
	*blockkit.Control
}

func (f field) key() string { return f.block.BlockID + "/" + f.ActionID }

func (f field) label() string {
	for _, t := range []*blockkit.Text{f.Text, f.block.Label, f.Placeholder} {
		if t != nil {
			return t.Text
		}
	}
	return f.ActionID
}

// fields returns either the buttons or all the other controls.
func fields(blocks []blockkit.Block, buttons bool) []field {
	var all []field
	for i := range blocks {
		for _, control := range blocks[i].Controls() {
			if (control.Type == blockkit.Button) == buttons {
				all = append(all, field{&blocks[i], control})
			}
		}
	}
	return all
}

func findField(blocks []blockkit.Block, name string, button bool) (field, error) {
	var found []field
	var labels []string
	for _, f := range fields(blocks, button) {
		labels = append(labels, f.label())
		if name == f.key() || name == f.ActionID || name == f.label() || !button && name == f.block.BlockID {
			found = append(found, f)
		}
	}
	switch len(found) {
	case 0:
		return field{}, fmt.Errorf("%w: no %q among %q", ErrImpossible, name, labels)
	case 1:
		return found[0], nil
	}
	return field{}, fmt.Errorf("%w: %q could be %q or %q", ErrImpossible, name, found[0].key(), found[1].key())
}

// carryOver returns the values for new blocks. A control whose ids are
// unchanged keeps what it held, whatever its new initial value.
func carryOver(old Values, blocks []blockkit.Block) Values {
	values := Values{}
	for _, f := range fields(blocks, false) {
		held, kept := old[f.key()]
		gone := func(value string) bool {
			o, ok := f.Option(value)
			return !ok || o.Value != value
		}
		if !kept || (len(f.Choices()) > 0 || f.Type == blockkit.ExternalSelect) && slices.ContainsFunc(held, gone) {
			held = f.Initial()
		}
		values[f.key()] = held
	}
	return values
}

// with returns a copy of the values with a form entered.
func (v Values) with(form Form, blocks []blockkit.Block) (Values, error) {
	values := Values{}
	maps.Copy(values, v)
	for name, entry := range form {
		f, err := findField(blocks, name, false)
		if err != nil {
			return nil, err
		}
		if values[f.key()], err = f.Enter(entry); err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrImpossible, f.label(), err)
		}
	}
	return values, nil
}

// complete checks that every required input holds something.
func (v Values) complete(blocks []blockkit.Block) error {
	for _, f := range fields(blocks, false) {
		if f.block.Type == blockkit.Input && !f.block.Optional && strings.TrimSpace(strings.Join(v[f.key()], "")) == "" {
			return fmt.Errorf("%w: %s is required", ErrImpossible, f.label())
		}
	}
	return nil
}

// wire returns a payload's "state".
func (v Values) wire(blocks []blockkit.Block) object {
	state := map[string]object{}
	for _, f := range fields(blocks, false) {
		if state[f.block.BlockID] == nil {
			state[f.block.BlockID] = object{}
		}
		state[f.block.BlockID][f.ActionID] = f.wire(v[f.key()])
	}
	return object{"values": state}
}

// wire returns what a control holds, as Slack reports it.
func (f field) wire(held []string) object {
	all := []any{}
	for _, value := range held {
		if option, ok := f.Option(value); ok {
			all = append(all, readBack(option))
		} else {
			all = append(all, value)
		}
	}
	var one any
	if len(all) > 0 {
		one = all[0]
	}
	state := object{"type": f.Type}
	switch f.Type {
	case blockkit.Button:
		state["text"] = readBack(f.Text)
		if f.Value != "" {
			state["value"] = f.Value
		}
	case blockkit.TextInput:
		state["value"] = one
	case blockkit.DateTimePicker:
		state["selected_date_time"] = nil
		if t, err := time.Parse(time.RFC3339, strings.Join(held, "")); err == nil {
			state["selected_date_time"] = t.Unix()
		}
	case blockkit.UsersSelect:
		state["selected_user"] = one
	case blockkit.MultiUsersSelect:
		state["selected_users"] = all
	case blockkit.StaticSelect, blockkit.ExternalSelect, blockkit.RadioButtons:
		state["selected_option"] = one
	default:
		state["selected_options"] = all
	}
	return state
}

// readBack returns Block Kit as Slack returns it, with plain_text escaped, so
// that a bot which rebuilds a message from a payload is found out.
func readBack(v any) any {
	var tree any
	if err := json.Unmarshal(encode(v), &tree); err != nil {
		panic(err)
	}
	escapePlainText(tree)
	return tree
}

func escapePlainText(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			escapePlainText(child)
		}
	case object:
		if text, ok := node["text"].(string); ok && node["type"] == string(blockkit.PlainText) {
			node["text"] = blockkit.Escape(text)
		}
		for _, child := range node {
			escapePlainText(child)
		}
	}
}
