package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

const (
	// maxOptionText bounds an option's text, its description and a group's heading.
	maxOptionText = 75
	// noticeValue marks the option that only says something, since a menu can show nothing but
	// options. No parameter can have it, as no value starts with a hyphen.
	noticeValue = "-notice"
)

// searchMenu is a menu whose options Slack asks for as the person types.
func searchMenu(p config.Param, value string) slack.BlockElement {
	m := slack.NewOptionsSelectBlockElement(slack.OptTypeExternal, label("Type to search"), p.Name)
	m.MinQueryLength = new(1) // Slack's default of 3 would keep a short value from being typed
	if value != "" {
		m.InitialOption = matchOption(policy.Match{Value: value})
	}
	return m
}

func (b *Bot) searched(ctx context.Context, e *event) (reply, error) {
	found, err := b.gate.Search(ctx, e.user, e.memo.Operation, e.value, e.typed.Reveal())
	if err != nil {
		return reply{}, err
	}
	var notice string
	if found.Unusable > 0 {
		notice = "The search gave " + phrase.Count(found.Unusable, "result", "results") + " that this field cannot take. Tell whoever runs Countersign."
	} else if len(found.List) == 0 {
		notice = "The search found nothing."
	}
	return b.suggest(e, found, notice), nil
}

// suggest answers a search with the matches, what was typed if the parameter can
// have it, and any notice. So a value can be given whatever the search does.
func (b *Bot) suggest(e *event, found policy.Matches, notice string) reply {
	typed := b.typedValue(e)
	for {
		var groups []*slack.OptionGroupBlockObject
		add := func(heading string, options ...*slack.OptionBlockObject) {
			if len(options) > 0 {
				groups = append(groups, slack.NewOptionGroupBlockElement(label(heading), options...))
			}
		}
		var matches []*slack.OptionBlockObject
		for _, m := range found.List {
			matches = append(matches, matchOption(m))
		}
		if found.More {
			add(fmt.Sprintf("The first %d; type more to narrow them", len(matches)), matches...)
		} else {
			add("Matches", matches...)
		}
		if typed != "" && !slices.ContainsFunc(found.List, func(m policy.Match) bool { return m.Value == typed }) {
			add("As typed", matchOption(policy.Match{Value: typed}))
		}
		if notice != "" { // last, since Enter picks the first option
			add("Notice", noticeOption(notice))
		}
		if menu := encode(slack.OptionGroupsResponse{OptionGroups: groups}); len(menu) <= maxAck {
			return reply{menu: menu}
		}
		found.List, found.More = found.List[:len(found.List)-1], true
	}
}

// typedValue returns the search's text as a value of its parameter, or "" if it is not one.
func (b *Bot) typedValue(e *event) string {
	op, ok := b.policy.Operation(e.memo.Operation)
	if !ok {
		return ""
	}
	param, _ := op.Param(e.value)
	query, err := b.policy.Query(e.typed.Reveal(), b.now())
	if err != nil {
		return ""
	}
	value, err := param.Check(query)
	if err != nil || !policy.Pickable(value) {
		return ""
	}
	return value
}

// matchOption shows the value beside its label, since two matches can have the same label.
func matchOption(m policy.Match) *slack.OptionBlockObject {
	if m.Label == "" || m.Label == m.Value {
		return option(shorten(m.Value, maxOptionText), m.Value)
	}
	const maxShownValue = 40 // a UUID fits
	value := " (" + shorten(m.Value, maxShownValue) + ")"
	return option(shorten(m.Label, maxOptionText-units(value))+value, m.Value)
}

// noticeOption continues a long notice in the option's description.
func noticeOption(notice string) *slack.OptionBlockObject {
	start := shorten(notice, maxOptionText)
	cut := strings.LastIndex(start, ". ") + 1
	if cut == 0 {
		cut = strings.LastIndex(start, " ")
	}
	if start == notice || cut < 0 {
		return option(start, noticeValue)
	}
	return slack.NewOptionBlockObject(noticeValue, label(notice[:cut]), label(shorten(notice[cut+1:], maxOptionText)))
}

// pickedNotice refuses a form in which somebody has chosen a notice as if it were a value.
func pickedNotice(e *event) error {
	for name, in := range e.inputs.Reveal() {
		if in.Selected.Value == noticeValue {
			const fault = "That line is only a notice. Search again, or type the value itself."
			return &gate.Refusal{Kind: gate.Invalid, Message: fault, Fields: map[string]string{name: fault}}
		}
	}
	return nil
}
