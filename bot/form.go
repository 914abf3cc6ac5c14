package bot

import (
	"cmp"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
)

// roomForMenus leaves enough of a view's 250 kB for the rest of a form.
const roomForMenus = 180_000

// form keeps a refused value or reason as it was typed, to be corrected, unless it
// may hold a secret. A default never replaces what was typed: such a field is required.
func (b *Bot) form(op *config.Operation, draft policy.Draft, zone *time.Location, refusal *gate.Refusal) modal {
	blocks := []slack.Block{header(op.Title)}
	var faults map[string]string
	if refusal != nil {
		blocks, faults = append(blocks, refusalBlock(refusal)), refusal.Fields
	}
	if op.Name == policy.Enroll {
		blocks = b.withEnrolmentHelp(blocks)
	}
	room, carried := roomForMenus, memo{Operation: op.Name, Source: draft.Source}
	for _, param := range op.TypedParams() {
		if param.Kind == config.TextParam {
			blocks = append(blocks, b.textField(param, draft.Params[param.Name]))
			continue
		}
		typed := strings.TrimSpace(draft.Params[param.Name])
		value, err := param.CheckAt(typed, b.now(), zone)
		// A menu cannot show a refused value, and a built-in parameter's could be part of a private key.
		if err != nil && param.Kind != config.ChoiceParam && param.Kind != config.UserParam && !policy.IsBuiltin(op.Name) && !b.policy.MayBeSecret(typed, b.now()) {
			value = typed
		}
		if param.Kind == config.TimeParam && strings.EqualFold(cmp.Or(typed, param.Default), timeNow) {
			value = timeNow // when the form is sent, not when it opened
		}
		optional := param.Default != "" && (typed == "" || value == param.Default)
		if param.Default != "" && !optional {
			carried.Overridden = append(carried.Overridden, param.Name)
		}
		// A value that CheckAt takes may still hold a secret, as may a built-in parameter's that the gate refused.
		if !b.policy.SafeToRepeat(value, b.now()) || (policy.IsBuiltin(op.Name) && faults[param.Name] != "") {
			value = ""
		}
		hint := param.Accepts()
		if optional {
			hint = strings.TrimSpace(hint + " Empty means " + defaultInWords(param) + ".")
		}
		in := field(param.Name, param.Label, hint, control(param, value))
		if room -= len(encode(in)); room < 0 && param.Kind == config.ChoiceParam {
			in = field(param.Name, param.Label, "Type your choice; there are too many to list.", textInput(param.Name, shorten(value, maxInput), false))
		}
		blocks = append(blocks, in.WithOptional(optional))
	}
	if !b.policy.SafeToRepeat(draft.Reason, b.now()) {
		draft.Reason = ""
	}
	hint := "Approvers see this, and the audit log keeps it permanently."
	if builtin, _ := policy.BuiltinNamed(op.Name); builtin.ReasonHint != "" {
		hint = builtin.ReasonHint
	} else if op.Reason.Hint != "" {
		hint = strings.TrimSuffix(op.Reason.Hint, ".") + ". " + hint
	}
	reason := field(policy.ReasonField, "Reason", hint, textInput(policy.ReasonField, shorten(draft.Reason, maxInput), true))
	if takesReason(op) {
		blocks = append(blocks, reason.WithOptional(policy.ReasonFor(op.Name) == policy.ReasonOptional))
	}
	if op.TakesAddress() {
		blocks = append(blocks, footnote("The request will carry your e-mail address, from your Slack profile."))
	}
	if draft.Source != "" {
		blocks = append(blocks, footnote("The request will cite screened message "+string(draft.Source)+" as its source."))
	}
	return modal{title: "New request", submit: "Continue", purpose: submitForm, memo: carried, blocks: blocks}
}

// textField never fills in a part of a text, which could pass for the whole.
func (b *Bot) textField(param config.Param, typed string) slack.Block {
	hint := param.Accepts()
	if param.Max > maxInput {
		hint += " Slack takes 3,000 characters here, so check that the end has arrived. A longer text comes from a pipeline: countersign run --file " + param.Name + "=FILE"
	}
	if typed != "" && (shorten(typed, maxInput) != typed || !b.policy.SafeToRepeat(typed, b.now())) {
		typed, hint = "", "The earlier text cannot be filled in. "+hint
	}
	return field(param.Name, param.Label, hint, textInput(param.Name, typed, true))
}

// timeNow is the one default that a time can have.
const timeNow = "now"

func defaultInWords(p config.Param) string {
	if p.Kind == config.UserParam { // a hint cannot hold a mention
		return "the default"
	}
	return shorten(p.Default, 150)
}

func control(p config.Param, value string) slack.BlockElement {
	if p.Search != nil && policy.Pickable(value) {
		return searchMenu(p, value)
	}
	var items []string
	if value != "" {
		items = p.Items(value)
	}
	var options []*slack.OptionBlockObject
	for _, choice := range p.Choices {
		options = append(options, option(choice, choice))
	}
	switch p.Kind {
	case config.PatternParam, config.IntegerParam, config.DecimalParam, config.DurationParam: // these are typed
	case config.AddressParam, config.TextParam: // the server fills in an address, and textField draws a text
	case config.UserParam:
		if p.List > 0 {
			return slack.NewOptionsMultiSelectBlockElement(slack.MultiOptTypeUser, nil, p.Name).WithInitialUsers(items...)
		}
		return slack.NewOptionsSelectBlockElement(slack.OptTypeUser, nil, p.Name).WithInitialUser(value)
	case config.ChoiceParam:
		if p.List > 0 {
			return slack.NewOptionsMultiSelectBlockElement(slack.MultiOptTypeStatic, nil, p.Name, options...).WithInitialOptions(chosen(options, items...)...)
		}
		return menu(p.Name, options, value)
	case config.TimeParam:
		if p.List > 0 {
			break
		}
		picker := slack.NewDateTimePickerBlockElement(p.Name)
		if value == "" || value == p.Default {
			return picker
		}
		// A picker shows whole minutes, of a timestamp with ten digits. Any other time stays text.
		if t, err := time.Parse(time.RFC3339, value); err == nil && t.Second() == 0 && t.Unix() >= 1e9 && t.Unix() < 1e10 {
			picker.InitialDateTime = t.Unix()
			return picker
		}
	}
	return textInput(p.Name, shorten(value, maxInput), p.List > 0 || strings.Contains(value, "\n"))
}

func menu(id string, options []*slack.OptionBlockObject, initial string) slack.BlockElement {
	m := slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, id, options...)
	for _, option := range chosen(options, initial) {
		m.InitialOption = option
	}
	return m
}
