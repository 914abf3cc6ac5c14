package slacksim

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// A Surface is a [Message] or a [View]. Except in ClickStale, only its
// identity counts: a message's Channel and TS, or a view's ID.
type Surface interface {
	// current returns the surface as the client shows it now.
	current(*Client) (Surface, error)
	// act builds the payload for using one of its controls. It is empty if
	// the control tells the bot nothing.
	act(c *Client, g gesture) (Payload, error)
}

// A gesture is a click on a button, or an entry in another control.
type gesture struct {
	name, entry string
	button      bool
}

// Click presses a button, named by its label, its action id or "block
// id/action id", and confirms if it asks. The button must be on screen now.
func (c *Client) Click(ctx context.Context, on Surface, button string) (Ack, error) {
	return c.use(ctx, on, gesture{name: button, button: true}, false)
}

// ClickStale presses a button on an old copy of a message or view, as a client
// that has fallen behind would. It does not check who may see that copy.
func (c *Client) ClickStale(ctx context.Context, on Surface, button string) (Ack, error) {
	return c.use(ctx, on, gesture{name: button, button: true}, true)
}

// Select sets one menu or input, named and written as in a [Form]. The bot is
// told, unless the control is in an input block without dispatch_action.
func (c *Client) Select(ctx context.Context, on Surface, control, entry string) (Ack, error) {
	return c.use(ctx, on, gesture{name: control, entry: entry}, false)
}

func (c *Client) use(ctx context.Context, on Surface, g gesture, stale bool) (Ack, error) {
	p, err := c.action(on, g, stale)
	if err != nil || p.JSON == nil {
		return Ack{}, err
	}
	return c.sim.send(ctx, p, nil)
}

func (c *Client) action(on Surface, g gesture, stale bool) (p Payload, err error) {
	defer c.sim.change()()
	if !stale {
		if err := c.signedIn(); err != nil {
			return Payload{}, err
		}
		if on, err = on.current(c); err != nil {
			return Payload{}, err
		}
	}
	return on.act(c, g)
}

// perform returns the values after a gesture, and the body of its payload, if
// it has one.
func (g gesture) perform(s *Sim, blocks []blockkit.Block, values Values) (Values, object, error) {
	f, err := findField(blocks, g.name, g.button)
	if err == nil && !g.button {
		values, err = values.with(Form{f.key(): g.entry}, blocks)
	}
	if err != nil || f.block.Type == blockkit.Input && !f.block.DispatchAction {
		return values, nil, err
	}
	action := f.wire(values[f.key()])
	action["block_id"], action["action_id"], action["action_ts"] = f.block.BlockID, f.ActionID, s.newTS()
	return values, object{"actions": []object{action}}, nil
}

func (m Message) current(c *Client) (Surface, error) {
	if where := c.sim.channels[m.Channel]; c.sim.canRead(c.User, where) {
		if now := where.find(m.TS); now != nil && c.sees(now) {
			return *now, nil
		}
	}
	return nil, fmt.Errorf("%w: %s cannot see that message", ErrImpossible, c.User)
}

func (m Message) act(c *Client, g gesture) (Payload, error) {
	s := c.sim
	values, body, err := g.perform(s, m.Blocks, carryOver(nil, m.Blocks))
	if body == nil {
		return Payload{}, err
	}
	s.closeFrom(c, 0)
	where, ephemeral := s.conversation(m.Channel), m.VisibleTo != ""
	body["container"] = object{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "is_ephemeral": ephemeral}
	body["channel"] = object{"id": m.Channel, "name": where.Name}
	body["state"], body["trigger_id"] = values.wire(m.Blocks), s.newTrigger(c, "")
	body["response_url"] = s.newResponseURL(&responseURL{user: c.User, channel: where, clicked: m.TS})
	if !ephemeral { // Slack does not keep those
		body["message"] = m.wire()
	}
	return s.interaction(c.User, "block_actions", body), nil
}

// window returns where the client shows the view, if it is in front.
func (v View) window(c *Client) *window {
	for _, w := range []*window{c.top(), c.sim.homes[c.User]} {
		if w != nil && w.ID == v.ID {
			return w
		}
	}
	return nil
}

func (v View) current(c *Client) (Surface, error) {
	if w := v.window(c); w != nil {
		return w.View, nil
	}
	return nil, fmt.Errorf("%w: that view is not in front of %s", ErrImpossible, c.User)
}

func (v View) act(c *Client, g gesture) (Payload, error) {
	s := c.sim
	values, body, err := g.perform(s, v.Blocks, v.Values)
	if err != nil {
		return Payload{}, err
	}
	v.Values = values
	if w := v.window(c); w != nil && !g.button {
		w.Values = values
	}
	if body == nil {
		return Payload{}, nil
	}
	if v.Type == blockkit.Home {
		s.closeFrom(c, 0)
	}
	body["container"] = object{"type": "view", "view_id": v.ID}
	body["view"], body["trigger_id"] = v.wire(), s.newTrigger(c, v.ID)
	return s.interaction(c.User, "block_actions", body), nil
}
