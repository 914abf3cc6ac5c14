package slacksim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

var errNoModal = fmt.Errorf("%w: no modal is open", ErrImpossible)

// Fill enters values in the top modal, and tells the bot nothing.
func (c *Client) Fill(form Form) error {
	defer c.sim.change()()
	w := c.top()
	if w == nil {
		return errNoModal
	}
	values, err := w.Values.with(form, w.Blocks)
	if err == nil {
		w.Values = values
	}
	return err
}

// Submit fills in the top modal and submits it, if Slack's client would. When
// it returns, the modal shows the bot's answer: errors, another view, or none.
func (c *Client) Submit(ctx context.Context, form Form) (Ack, error) {
	view, err := c.front()
	if err != nil {
		return Ack{}, err
	}
	return c.SubmitStale(ctx, view, form)
}

// SubmitStale submits a copy of a modal, which may since have changed or
// closed. Any number of these can run at once.
func (c *Client) SubmitStale(ctx context.Context, view View, form Form) (Ack, error) {
	p, err := c.SubmissionPayload(view, form)
	if err != nil {
		return Ack{}, err
	}
	return c.sim.send(ctx, p, func(ack *Ack) *refusal { return c.submitted(view, ack) })
}

// SubmissionPayload fills in a modal and returns what submitting it would
// send, without sending it.
func (c *Client) SubmissionPayload(view View, form Form) (p Payload, err error) {
	s := c.sim
	defer s.change()()
	if view.Submit == nil {
		return p, fmt.Errorf("%w: the modal has no submit button", ErrImpossible)
	}
	if view.Values, err = view.Values.with(form, view.Blocks); err != nil {
		return p, err
	}
	if w := view.window(c); w != nil && w.Hash == view.Hash {
		w.Values = view.Values
	}
	if err := view.Values.complete(view.Blocks); err != nil {
		return p, err
	}
	body := object{"view": view.wire(), "trigger_id": s.newTrigger(c, view.ID), "response_urls": []object{}}
	return s.interaction(c.User, "view_submission", body), nil
}

func (c *Client) front() (View, error) {
	defer c.sim.lock()()
	if c.top() == nil {
		return View{}, errNoModal
	}
	return c.top().View, c.signedIn()
}

// submitted acts on the answer to a submission. If the modal is no longer
// open, the answer is still checked and reported, but shown nowhere.
func (c *Client) submitted(view View, ack *Ack) *refusal {
	var answer struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
		View   json.RawMessage   `json:"view"`
	}
	if len(ack.Body) > 0 && (!ack.isJSON || json.Unmarshal(ack.Body, &answer) != nil) {
		return invalid("invalid_payload", "the answer to a submission must be empty or application/json")
	}
	ack.Action = answer.Action
	s := c.sim
	w := s.modals[view.ID]
	if w == nil || w.client != c {
		w = &window{View: view, client: s.Client(c.User)}
		w.client.stack = []*window{w}
		w.ID = ViewID(s.newID("V"))
		defer s.closeFrom(w.client, 0)
	}
	switch answer.Action {
	case "":
		s.closeFrom(w.client, slices.Index(w.client.stack, w))
	case "clear":
		s.closeFrom(w.client, 0)
	case "errors":
		if refused := checkErrors(view, answer.Errors); refused != nil {
			return refused
		}
		ack.Errors = answer.Errors
		if w.Hash == view.Hash {
			w.Errors = answer.Errors
		}
	case "update", "push":
		return s.turn(w, answer.View, ack)
	default:
		return invalid("invalid_payload", "unknown response_action %q", answer.Action)
	}
	return nil
}

func checkErrors(view View, errors map[string]string) *refusal {
	if len(errors) == 0 {
		return invalid("invalid_payload", "response_action is errors, but there are none")
	}
	for id, text := range errors {
		isInput := func(b blockkit.Block) bool { return b.BlockID == id && b.Type == blockkit.Input }
		if !slices.ContainsFunc(view.Blocks, isInput) || text == "" {
			return invalid("invalid_payload", "the error for %q is empty, or that is not an input block", id)
		}
	}
	return nil
}

// turn shows the view that an acknowledgement holds, in a window or over it.
func (s *Sim) turn(w *window, data []byte, ack *Ack) *refusal {
	view, refused := parseView(string(data), blockkit.Modal)
	if refused != nil {
		return refused
	}
	if ack.Action == "update" {
		s.show(w, view)
	} else if w, refused = s.push(w.client, view); refused != nil {
		return refused
	}
	ack.View = new(w.View)
	return nil
}

// CloseModal presses the top modal's Cancel button.
func (c *Client) CloseModal(ctx context.Context) error { return c.dismiss(ctx, false) }

// CloseModals presses the X, which closes them all.
func (c *Client) CloseModals(ctx context.Context) error { return c.dismiss(ctx, true) }

func (c *Client) dismiss(ctx context.Context, all bool) error {
	p, err := c.closing(all)
	if err == nil && p.JSON != nil {
		_, err = c.sim.send(ctx, p, nil)
	}
	return err
}

// closing closes modals, and returns the payload if the bot asked for one.
func (c *Client) closing(all bool) (Payload, error) {
	defer c.sim.change()()
	if c.top() == nil {
		return Payload{}, errNoModal
	}
	depth := len(c.stack) - 1
	if all = all || c.top().ClearOnClose; all {
		depth = 0
	}
	view := c.stack[depth].View
	c.sim.closeFrom(c, depth)
	if !view.NotifyOnClose {
		return Payload{}, nil
	}
	return c.sim.interaction(c.User, "view_closed", object{"view": view.wire(), "is_cleared": all}), nil
}
