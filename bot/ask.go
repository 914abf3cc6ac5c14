package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/screening"
)

// pickOperation opens the first step of the form. If the button was a screened
// message's, the request cites that message's id, and takes nothing else from it.
func (b *Bot) pickOperation(ctx context.Context, e *event) (reply, error) {
	return b.picker(ctx, e, screening.ID(e.value))
}

func (b *Bot) picker(ctx context.Context, e *event, source screening.ID, above ...slack.Block) (reply, error) {
	offer, err := b.gate.Offer(ctx, e.user)
	switch {
	case err != nil:
		return reply{}, err
	case len(offer.Operations) == 0 && offer.Partial != nil:
		return sayText(partialOffer(offer)), nil //nolint:nilerr // the reply gives the cause
	case len(offer.Operations) == 0:
		return sayText("There is no operation that you may ask for. See /countersign help for what else you can do."), nil
	}
	const maxOptions = 100
	var menus []slack.BlockElement
	for ops := range slices.Chunk(offer.Operations, maxOptions) {
		var options []*slack.OptionBlockObject
		for _, op := range ops {
			options = append(options, option(op.Title, string(op.Name)))
		}
		id, prompt := string(chooseOperation), "Choose an operation"
		if len(menus) > 0 {
			id, prompt = fmt.Sprint(id, ":", len(menus)), shorten("From "+ops[0].Title, 150)
		}
		menus = append(menus, slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, label(prompt), id, options...))
	}
	blocks := withButtons(append(above, rich(line(text("What do you want to do?")))), menus...)
	if offer.Partial != nil {
		blocks = append(blocks, footnote(partialOffer(offer)))
	}
	return show(modal{title: "New request", purpose: chooseOperation, memo: memo{Source: source}, blocks: blocks}), nil
}

func (b *Bot) operationChosen(ctx context.Context, e *event) (reply, error) {
	r, err := b.emptyForm(ctx, e, policy.Draft{Operation: config.OperationName(e.value), Source: e.memo.Source})
	// If checking the person has timed out, no time is left to list the operations again.
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok && refusal.Kind != gate.Unconfirmed {
		return b.picker(ctx, e, e.memo.Source, refusalBlock(refusal))
	}
	return r, err
}

func (b *Bot) emptyForm(ctx context.Context, e *event, draft policy.Draft) (reply, error) {
	op, ok := b.policy.Find(draft.Operation)
	if !ok {
		return reply{}, gate.ErrNoSuchOperation
	}
	if err := b.gate.MayAsk(ctx, e.user, op); err != nil {
		return reply{}, err
	}
	return show(b.form(op, draft, nil, nil)), nil
}

// askOrForm goes straight to the challenge if a typed command lacks nothing.
func (b *Bot) askOrForm(ctx context.Context, e *event, op *config.Operation, draft policy.Draft) (reply, error) {
	blank := draft.Reason == "" && !slices.ContainsFunc(op.Params, func(p config.Param) bool { return draft.Params[p.Name] != "" })
	if blank && (len(op.TypedParams()) > 0 || policy.ReasonFor(op.Name) == policy.ReasonRequired) {
		return b.emptyForm(ctx, e, draft)
	}
	r, err := b.ask(ctx, e.actor(), draft)
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok && len(refusal.Fields) > 0 {
		return show(b.form(op, draft, b.zoneOf(ctx, e.user), refusal)), nil
	}
	return r, err
}

// zoneOf returns the zone in which a form reads the person's local times. If Slack
// does not tell, the form cannot fill in such a time, and asks for it again.
func (b *Bot) zoneOf(ctx context.Context, user gate.UserID) *time.Location {
	account, _ := b.gate.Directory().Account(ctx, user, directory.ToReport)
	return account.Location()
}

func (b *Bot) ask(ctx context.Context, actor gate.Actor, draft policy.Draft) (reply, error) {
	prompt, err := b.gate.Ask(ctx, actor, draft)
	if err != nil {
		return reply{}, err
	}
	return show(b.challengeModal(prompt, "")), nil
}

func (b *Bot) formSubmitted(ctx context.Context, e *event) (reply, error) {
	if err := pickedNotice(e); err != nil {
		return reply{}, err
	}
	draft := policy.Draft{Operation: e.memo.Operation, Source: e.memo.Source, Params: map[string]string{}}
	op, ok := b.policy.Find(draft.Operation)
	if !ok {
		return reply{}, gate.ErrNoSuchOperation
	}
	for name, in := range e.inputs.Reveal() {
		draft.Params[name] = in.text()
		if param, _ := op.Param(name); param.Kind != config.TextParam {
			draft.Params[name] = plain.Spaces(in.text())
		}
	}
	// Slack has lost untouched initial values, and the gate would take the default in their place.
	for _, name := range e.memo.Overridden {
		if strings.TrimSpace(draft.Params[name]) == "" {
			const lost = "This arrived empty. Enter it again."
			return reply{}, &gate.Refusal{Kind: gate.Invalid, Message: lost, Fields: map[string]string{name: lost}}
		}
	}
	draft.Reason = draft.Params[policy.ReasonField]
	delete(draft.Params, policy.ReasonField)
	if !e.memo.Doubted {
		unsure := doubts{}
		if unsure.addMarks(op, draft); len(unsure) > 0 {
			return b.formWithDoubts(ctx, e, op, draft, unsure)
		}
	}
	return b.ask(ctx, e.actor(), draft)
}

// formWithDoubts opens the form so that a person can say what they meant. What they then send is not doubted again.
func (b *Bot) formWithDoubts(ctx context.Context, e *event, op *config.Operation, draft policy.Draft, unsure doubts) (reply, error) {
	if err := b.gate.MayAsk(ctx, e.user, op); err != nil {
		return reply{}, err
	}
	var sentences []string
	for _, param := range append(slices.Clone(op.Params), config.Param{Name: policy.ReasonField, Label: "The reason"}) {
		if why, ok := unsure[param.Name]; ok {
			sentences = append(sentences, param.Label+" "+string(why)+".")
		}
	}
	m := b.form(op, draft, b.zoneOf(ctx, e.user), &gate.Refusal{Kind: gate.Invalid, Message: strings.Join(sentences, " ") + " Check the form: it is taken as it stands."})
	m.memo.Doubted = true
	return show(m), nil
}
