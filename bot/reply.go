package bot

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A reply is what to show the person who acted, and nobody else. At most one
// field is set; how it is shown depends on where they acted.
type reply struct {
	words  []slack.Block
	modal  *modal
	faults map[string]string // by block id; a submitted form stays as it was typed
}

func say(blocks ...slack.Block) reply { return reply{words: blocks} }

func sayText(sentence string) reply { return say(rich(line(text(sentence)))) }

func show(m modal) reply { return reply{modal: &m} }

// maxFaults characters fit an acknowledgement, even at six bytes each.
const maxFaults = 2800

// problem shows a refusal or a fault.
func (b *Bot) problem(d *delivery, err error) reply {
	refusal := b.refusalOf(d, err)
	inputs := d.inputs.Reveal()
	switch {
	case refusal.Kind == gate.Repeated && d.kind != submission:
		return reply{}
	case d.kind != submission || len(inputs) == 0:
		return say(refusalBlock(refusal))
	}
	faults := map[string]string{}
	for field, fault := range refusal.Fields {
		if in, ok := inputs[field]; ok {
			faults[in.block] = shorten(fault, maxFaults/len(refusal.Fields))
		}
	}
	if len(faults) == 0 {
		first := slices.Min(slices.Collect(maps.Keys(inputs)))
		faults[inputs[first].block] = refusal.Error()
		if !refusal.Until.IsZero() {
			faults[inputs[first].block] += fmt.Sprintf(" That is in %s.", refusal.Until.Sub(b.gate.Now()).Round(time.Second))
		}
	}
	return reply{faults: faults}
}

func refusalBlock(r *gate.Refusal) slack.Block {
	spans := []span{text("⚠️ " + r.Message)}
	if !r.Until.IsZero() {
		spans = append(spans, text(" Try again "), date(r.Until), text("."))
	}
	return rich(line(spans...))
}

// A followUp is the part of a reply that needs Slack's API.
type followUp func(context.Context) error

// present splits a reply into the acknowledgement's payload and what follows.
func (b *Bot) present(d *delivery, r reply) (payload json.RawMessage, then followUp) {
	if r.words != nil && d.surface != "" {
		r.modal = &modal{title: "Countersign", purpose: justANotice, blocks: r.words}
	}
	if r.modal != nil {
		r.modal.memo.FromHome = d.memo.FromHome
	}
	switch {
	case r.faults != nil:
		return encode(slack.NewErrorsViewSubmissionResponse(r.faults)), nil
	case r.modal != nil && d.kind == submission:
		payload, then = b.replaceSubmitted(r.modal.view())
	case r.modal != nil:
		then = func(ctx context.Context) error { return b.showModal(ctx, d, *r.modal, r.words != nil) }
	case r.words != nil && d.kind == command:
		payload = encode(struct {
			*slack.WebhookMessage
			Blocks []slack.Block `json:"blocks"` // slack.Blocks would be encoded and then scanned again
		}{ephemeral(nil), r.words})
	case r.words != nil:
		then = func(ctx context.Context) error { return b.whisper(ctx, d, r.words) }
	}
	if d.kind == homeOpened || d.memo.FromHome {
		first := then
		then = func(ctx context.Context) (err error) {
			if first != nil {
				err = first(ctx)
			}
			return errors.Join(err, b.publishHome(ctx, d))
		}
	}
	return payload, then
}

func encode[T any](v T) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // blocks are plain data
	}
	return data
}

// ephemeral is never in_channel, which would also publish the typed command.
func ephemeral(blocks []slack.Block) *slack.WebhookMessage {
	return &slack.WebhookMessage{
		ResponseType: slack.ResponseTypeEphemeral, Text: "Countersign", Blocks: &slack.Blocks{BlockSet: blocks},
		UnfurlLinks: new(false), UnfurlMedia: new(false),
	}
}

// whisper answers through the response URL, which works in any conversation.
func (b *Bot) whisper(ctx context.Context, d *delivery, blocks []slack.Block) error {
	return slack.PostWebhookCustomHTTPContext(ctx, d.responseURL.Reveal(), b.slack.http, ephemeral(blocks))
}

// showModal puts an aside on top of an open modal, so that nothing typed there
// is lost, and anything else in its place.
func (b *Bot) showModal(ctx context.Context, d *delivery, m modal, aside bool) (err error) {
	switch {
	case d.surface != inModal:
		_, err = b.slack.api().OpenViewContext(ctx, d.trigger, m.view())
	case aside && d.viewFor != justANotice:
		_, err = b.slack.api().PushViewContext(ctx, d.trigger, m.view())
	default:
		_, err = b.slack.api().UpdateViewContext(ctx, m.view(), "", "", d.viewID)
	}
	if slackerr.Is(err, "exchanged_trigger_id") {
		return nil // the first copy of a repeated delivery opened it
	}
	if err != nil && d.responseURL.Reveal() != "" {
		const advice = "Slack did not open the dialog in time. Nothing has been run or approved. Please try again."
		return errors.Join(err, withoutURL(b.whisper(ctx, d, sayText(advice).words)))
	}
	return err
}

// maxAck leaves room for the envelope: Socket Mode drops 20,480 bytes in silence.
const maxAck = 19_000

// replaceSubmitted swaps a submitted view for the next. One that is too large
// for an acknowledgement follows by the API. It is addressed by the stand-in's
// external id, so it cannot overtake the stand-in and be overwritten.
func (b *Bot) replaceSubmitted(view slack.ModalViewRequest) (json.RawMessage, followUp) {
	if payload := encode(slack.NewUpdateViewSubmissionResponse(&view)); len(payload) <= maxAck {
		return payload, nil
	}
	standIn := view
	standIn.ExternalID = rand.Text()
	// Inputs stay, or Slack would forget what is typed in them.
	inputs := slices.DeleteFunc(slices.Clone(view.Blocks.BlockSet), func(b slack.Block) bool { return b.BlockType() != slack.MBTInput })
	standIn.Blocks.BlockSet = slices.Concat(sayText("One moment…").words, inputs)
	return encode(slack.NewUpdateViewSubmissionResponse(&standIn)), func(ctx context.Context) error {
		for wait := 20 * time.Millisecond; ; wait *= 2 {
			sleep(ctx, wait)
			if _, err := b.slack.api().UpdateViewContext(ctx, view, standIn.ExternalID, "", ""); err == nil || ctx.Err() != nil {
				return err
			}
		}
	}
}
