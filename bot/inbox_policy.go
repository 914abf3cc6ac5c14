package bot

import (
	"context"
	"strconv"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/screening"
)

const (
	baseInput     = "base"
	holdInput     = "hold"
	capacityInput = "capacity"
)

func (b *Bot) policyClicked(ctx context.Context, e *event) (reply, error) {
	export, err := b.gate.Inbox(ctx, e.user)
	if err != nil {
		return reply{}, err
	}
	return show(modal{title: "Screening policy", submit: "Apply", purpose: editPolicy, memo: memo{Policy: export.Policy}, blocks: []slack.Block{
		rich(line(text("Tightening takes effect at once. Loosening anything takes your code."))),
		laneBoxes(baseInput, "Allowed lanes", export.Policy.Base),
		laneBoxes(holdInput, "Lanes on temporary hold", export.Policy.Hold),
		field(capacityInput, "Capacity", "How many messages are dispatched.", menu(capacityInput, capacities(), strconv.Itoa(export.Policy.Capacity))),
		footnote("The safety floor has no switch: a message must be sealed, with priority 2 or more."),
	}}), nil
}

func capacities() (options []*slack.OptionBlockObject) {
	for p := (screening.Policy{}); p.Validate() == nil; p.Capacity++ {
		options = append(options, option(strconv.Itoa(p.Capacity), strconv.Itoa(p.Capacity)))
	}
	return options
}

func laneBoxes(id, name string, on screening.Lanes) slack.Block {
	north, south := option("North", string(screening.North)), option("South", string(screening.South))
	boxes := slack.NewCheckboxGroupsBlockElement(id, north, south)
	if on.North {
		boxes.InitialOptions = append(boxes.InitialOptions, north)
	}
	if on.South {
		boxes.InitialOptions = append(boxes.InitialOptions, south)
	}
	return field(id, name, "", boxes).WithOptional(true)
}

func (b *Bot) policySubmitted(ctx context.Context, e *event) (reply, error) {
	lanes := func(id string) screening.Lanes {
		ticked := e.input(id)
		return screening.Lanes{North: strings.Contains(ticked, string(screening.North)), South: strings.Contains(ticked, string(screening.South))}
	}
	capacity, err := strconv.Atoi(e.input(capacityInput))
	if err != nil {
		return reply{}, misuse("Choose a capacity.")
	}
	wanted := screening.Policy{Base: lanes(baseInput), Hold: lanes(holdInput), Capacity: capacity}
	gated, err := b.gate.SetPolicy(ctx, e.actor(), e.memo.Policy, wanted)
	switch {
	case gate.KindOf(err) == gate.Conflict: // this form can never be applied, so show what holds now
		return b.inboxModal(ctx, e, "Nothing was changed. "+whyUnchanged(wanted, e.memo.Policy))
	case err != nil:
		return reply{}, err
	case gated != nil:
		return b.ask(ctx, gate.Actor{User: e.user}, *gated) // SetPolicy has spent the event
	}
	return b.inboxModal(ctx, e, "The policy is tightened.")
}

func whyUnchanged(wanted, seen screening.Policy) string {
	if wanted == seen {
		return "The policy is as follows."
	}
	return "Somebody changed the policy while your form was open. It is now as follows."
}
