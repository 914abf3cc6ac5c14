package bot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/keyboard"
)

// A doubt is why what was typed could mean something else. It continues a
// sentence that starts with a field's label, and never quotes the text, which
// may be the daily password.
type doubt string

const (
	doubtUnclosed doubt = "has no closing quote, so it is not clear where it ends"
	doubtEnd      doubt = "goes on after a closing quote, so it is not clear where it ends"
	doubtRepeated doubt = "is given twice, and this is the first"
	doubtName     doubt = "holds a name with = after it, which could have been meant as a parameter"
	doubtComma    doubt = "has a comma inside an item, where it would make two"
	doubtText     doubt = "is a long text, which Slack may have changed in a command"
	doubtMarks    doubt = "has quotes, formatting or a kind of comma that would be passed on as part of it"
)

// doubts are keyed by a parameter's name, or by [policy.ReasonField].
type doubts map[string]doubt

// maxCommand bounds the bytes that are parsed. It is eight times what a request holds,
// since Slack's encoding makes text longer, and a long reason can be shortened in the form.
const maxCommand = 16 << 10

// draftOf reads a command's arguments. With any doubt, the draft is only a guess.
func draftOf(op *config.Operation, line commandLine, now time.Time) (policy.Draft, doubts, error) {
	if len(line.rest) > maxCommand {
		return policy.Draft{}, nil, misuse("That command is far longer than a request can be. Shorten it, and send it again.")
	}
	if line.parseArguments(); len(line.named) > maxPairs {
		return policy.Draft{}, nil, misuse(fmt.Sprintf("That command has more than %d name=value pairs. If they belong to a value or the reason, put quotes around it.", maxPairs))
	}
	// A stray word after a configured operation may be the daily password,
	// typed from old habit, so only the built-in ones go by position.
	if policy.IsBuiltin(op.Name) {
		if err := line.namePositions(op); err != nil {
			return policy.Draft{}, nil, err
		}
	}
	if slices.ContainsFunc(line.bare, looksLikePassword) {
		return policy.Draft{}, nil, gate.ErrPasswordTyped
	}
	draft, unsure := policy.Draft{Operation: op.Name, Params: map[string]string{}}, doubts{}
	stray, inReason := len(line.bare) > 0, false
	for _, arg := range line.named {
		param, known := op.Param(arg.name)
		known = known || (arg.name == policy.ReasonField && takesReason(op))
		_, repeated := draft.Params[arg.name]
		switch {
		case inReason && (!known || repeated || arg.formatted || readsAsProse(param, arg, now)):
			draft.Params[policy.ReasonField] += " " + asProse(arg.typed)
			unsure[policy.ReasonField] = doubtName
			continue
		case !known:
			stray = true
		case repeated:
			unsure[arg.name] = doubtRepeated
		default:
			var why doubt
			if draft.Params[arg.name], why = valueOf(param, arg); why != "" {
				unsure[arg.name] = why
			}
		}
		inReason = known && arg.name == policy.ReasonField && arg.quoting != quoted && !arg.formatted
	}
	if stray {
		return policy.Draft{}, nil, misuse("Part of that command is not a parameter of " + string(op.Name) + ". Write: " + usage(op))
	}
	draft.Reason = draft.Params[policy.ReasonField]
	delete(draft.Params, policy.ReasonField)
	unsure.addMarks(op, draft)
	return draft, unsure, nil
}

// namePositions gives the bare words to the parameters that are not named, and the rest to the reason.
func (c *commandLine) namePositions(op *config.Operation) error {
	if op.Name == policy.Enroll && len(c.bare) == 2 && strings.HasPrefix(keyboard.Clean(c.bare[1]), gate.InvitationProofPrefix) {
		c.bare = []string{keyboard.Unwrap(c.bare[0]) + " " + keyboard.Unwrap(c.bare[1])}
	}
	var placed []argument
	open := func(name string) bool {
		return len(c.bare) > 0 && !slices.ContainsFunc(c.named, func(arg argument) bool { return arg.name == name })
	}
	for _, param := range op.Params {
		if open(param.Name) {
			if looksLikePassword(c.bare[0]) {
				return gate.ErrPasswordTyped
			}
			placed, c.bare = append(placed, argument{name: param.Name, value: c.bare[0]}), c.bare[1:]
		}
	}
	if open(policy.ReasonField) && takesReason(op) {
		placed, c.bare = append(placed, argument{name: policy.ReasonField, value: strings.Join(c.bare, " ")}), nil
	}
	c.named = append(placed, c.named...)
	return nil
}

// readsAsProse reports whether an argument is several words that its parameter does not take.
func readsAsProse(param config.Param, arg argument, now time.Time) bool {
	value, _ := valueOf(param, arg)
	_, err := param.CheckAt(value, now, time.UTC)
	return err != nil && arg.quoting == unquoted && strings.Contains(value, " ")
}

// valueOf returns what an argument gives its parameter, and any doubt about that. The zero param stands for the reason.
func valueOf(param config.Param, arg argument) (value string, why doubt) {
	switch {
	case param.Kind == config.TextParam:
		why = doubtText
	case arg.quoting == unclosed:
		why = doubtUnclosed
	// A single quote may have been an apostrophe, and a parameter is seldom a sentence.
	case arg.quoting == partlyQuoted && param.List == 0 && (param.Name != "" || quoteFamily(arg.value) == keyboard.SingleQuotes):
		why = doubtEnd
	}
	switch {
	case param.Name == "":
		return asProse(arg.value), why
	case param.List == 0:
		return asValue(arg.value), why
	}
	value = asValue(strings.ReplaceAll(arg.value, "> <", ">,<")) // Slack puts a space after each mention
	if _, ownSyntax := keyboard.ListItems(value); ownSyntax || arg.quoting == quoted {
		return value, why
	}
	items, sure := listItems(value)
	if slices.ContainsFunc(items, func(item string) bool { return strings.Contains(item, ",") }) {
		why = doubtComma
	} else if !sure && why == "" {
		why = doubtEnd
	}
	return strings.Join(items, ","), why
}

// addMarks finds the values whose rule takes them both as they stand and as
// they would be without the marks that a clipboard or keyboard adds.
func (d doubts) addMarks(op *config.Operation, draft policy.Draft) {
	if policy.IsBuiltin(op.Name) { // their values are ids and keys, of which such marks are never a part
		return
	}
	for _, param := range op.Params {
		typed := draft.Params[param.Name]
		items := []string{keyboard.Unwrap(typed)}
		if listed, ownSyntax := keyboard.ListItems(items[0]); ownSyntax && param.List > 0 {
			items = listed
		} else if param.List > 0 {
			items = strings.FieldsFunc(items[0], func(r rune) bool { return strings.ContainsRune("\n"+keyboard.Commas, r) })
		}
		for i, item := range items {
			items[i] = keyboard.Unwrap(item)
		}
		value, err := param.Check(typed)
		bare, bareErr := param.Check(strings.Join(items, ","))
		if param.Kind == config.PatternParam && err == nil && bareErr == nil && value != bare && d[param.Name] == "" {
			d[param.Name] = doubtMarks
		}
	}
}
