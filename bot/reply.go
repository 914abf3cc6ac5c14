package bot

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A reply is what to show the person who acted, and nobody else. A handler sets at most
// one of the first four fields. How it is shown depends on where they acted.
type reply struct {
	words  []slack.Block
	modal  *modal
	faults map[string]string // by block id; a submitted form stays as it was typed
	menu   json.RawMessage   // the options that answer a search

	// instead is called if Slack does not open the modal, and its words are shown.
	instead func(context.Context) (reply, error)
}

func say(blocks ...slack.Block) reply { return reply{words: blocks} }

func sayText(sentence string) reply { return say(rich(line(text(sentence)))) }

func show(m modal) reply { return reply{modal: &m} }

// A followUp is the part of a reply that needs Slack's API.
type followUp func(context.Context) error

// present splits a reply into the acknowledgement's payload and what follows.
func (b *Bot) present(e *event, r reply) (payload json.RawMessage, then followUp) {
	if r.words != nil && e.surface != "" {
		r.modal = notice(r.words)
	}
	if r.modal != nil {
		// An update goes by this id, and so cannot land on whatever has replaced the modal since.
		r.modal.id, r.modal.memo.FromHome = rand.Text(), e.memo.FromHome
		if r.modal.follows != notFollowing {
			b.slack.views.watchDialog(e.user, *r.modal)
		}
	}
	switch {
	case r.menu != nil:
		return r.menu, nil
	case r.faults != nil:
		return encode(slack.NewErrorsViewSubmissionResponse(r.faults)), nil
	case r.modal != nil && e.kind == submission:
		payload, then = b.replaceSubmitted(r.modal.view())
	case r.modal != nil:
		then = func(ctx context.Context) error { return b.showModal(ctx, e, r) }
	case r.words != nil && e.kind == command:
		payload = ephemeral(r.words)
	case r.words != nil:
		then = func(ctx context.Context) error { return b.replyEphemeral(ctx, e, r.words) }
	}
	if e.kind == homeOpened || e.memo.FromHome {
		first := then
		then = func(ctx context.Context) (err error) {
			if first != nil {
				err = first(ctx)
			}
			return errors.Join(err, b.publishHome(ctx, e))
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
func ephemeral(m message) json.RawMessage {
	return encode(struct {
		Type    string  `json:"response_type"`
		Text    string  `json:"text"`
		Blocks  message `json:"blocks"`
		Replace bool    `json:"replace_original"` // left out, it would put the reply in place of a card
		Parse   string  `json:"parse"`
		Markup  bool    `json:"mrkdwn"`
		Links   bool    `json:"unfurl_links"`
		Media   bool    `json:"unfurl_media"`
	}{Type: slack.ResponseTypeEphemeral, Text: m.summary(), Blocks: m, Parse: "none"})
}

// replyEphemeral answers through the response URL, which works in any conversation.
// The webhook of slack-go cannot turn markup off.
func (b *Bot) replyEphemeral(ctx context.Context, e *event, blocks []slack.Block) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.responseURL.Reveal(), bytes.NewReader(ephemeral(blocks)))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := b.slack.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return slack.StatusCodeError{Code: resp.StatusCode, Status: resp.Status}
	}
	return nil
}

// showModal opens a modal, or replaces the one that is open. A reply of mere words
// goes on top of the open one instead, so that nothing typed there is lost.
func (b *Bot) showModal(ctx context.Context, e *event, r reply) (err error) {
	m, aside := r.modal, r.words != nil
	switch {
	case e.surface != inModal:
		_, err = b.slack.api().OpenViewContext(ctx, e.trigger, m.view())
	case aside && e.viewFor != justANotice:
		_, err = b.slack.api().PushViewContext(ctx, e.trigger, m.view())
	default:
		_, err = b.slack.api().UpdateViewContext(ctx, m.view(), "", "", e.viewID)
	}
	if slackerr.Is(err, "exchanged_trigger_id") {
		return nil // the first copy of a repeated event opened it
	}
	if err != nil && r.instead != nil {
		if r, err = r.instead(ctx); err != nil {
			r = b.problem(e, err)
		}
		return withoutURL(b.replyEphemeral(ctx, e, r.words))
	}
	if err != nil && e.responseURL.Reveal() != "" {
		advice := "The dialog did not open, and nothing has been run or approved. " + trouble(err)
		return errors.Join(err, withoutURL(b.replyEphemeral(ctx, e, sayText(advice).words)))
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
	// Inputs stay, or Slack would forget what is typed in them. If they do not fit, the
	// largest go first. Those are long menus, whose choices the view itself fills in again.
	inputs := slices.DeleteFunc(slices.Clone(view.Blocks.BlockSet), func(b slack.Block) bool { return b.BlockType() != slack.MBTInput })
	var payload json.RawMessage
	for {
		standIn.Blocks.BlockSet = slices.Concat(sayText("One moment…").words, inputs)
		if payload = encode(slack.NewUpdateViewSubmissionResponse(&standIn)); len(payload) <= maxAck || len(inputs) == 0 {
			break
		}
		largest := slices.MaxFunc(inputs, func(a, b slack.Block) int { return len(encode(a)) - len(encode(b)) })
		inputs = slices.DeleteFunc(inputs, func(b slack.Block) bool { return b.ID() == largest.ID() })
	}
	return payload, func(ctx context.Context) error {
		const ackTravels = 20 * time.Millisecond
		retry.Sleep(ctx, ackTravels)
		return retry.Backoff{First: 2 * ackTravels, Max: callTimeout}.Do(ctx, func() (again bool, err error) {
			_, err = b.slack.api().UpdateViewContext(ctx, view, standIn.ExternalID, "", "")
			return err != nil, err
		})
	}
}
