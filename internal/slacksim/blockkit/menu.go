package blockkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// A Menu is an app's answer when somebody types in an external select.
type Menu struct {
	Options      []Option      `json:"options,omitempty"`
	OptionGroups []OptionGroup `json:"option_groups,omitempty"`
}

// ParseMenu reads and checks the answer to a block_suggestion.
func ParseMenu(data []byte) (Menu, error) {
	var m Menu
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return Menu{}, err
	}
	var c checker
	if nothingFound := m.Options != nil && len(m.Options) == 0 && m.OptionGroups == nil; !nothingFound {
		c.options(m.control())
	}
	return m, errors.Join(c.problems...)
}

func (m Menu) control() *Control { return &Control{Options: m.Options, OptionGroups: m.OptionGroups} }

// Choices returns the menu's options, grouped or not.
func (m Menu) Choices() []Option { return m.control().Choices() }

// String returns what a person reads: a line for each option, after its group's heading.
func (m Menu) String() string {
	var lines []string
	add := func(heading string, options []Option) {
		for _, o := range options {
			line := heading + o.Text.Text
			if o.Description != nil {
				line += " " + o.Description.Text
			}
			lines = append(lines, line)
		}
	}
	add("", m.Options)
	for _, group := range m.OptionGroups {
		add(group.Label.Text+": ", group.Options)
	}
	return strings.Join(lines, "\n")
}
