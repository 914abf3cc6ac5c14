package slacksim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

// A Client is one person's Slack window. Its modals are its own; messages and
// the Home tab are the same in all of that person's clients. Acting outside a
// modal dismisses those that are open.
type Client struct {
	User UserID

	sim   *Sim
	stack []*window
}

// Client opens a new window for a person.
func (s *Sim) Client(user UserID) *Client { return &Client{User: user, sim: s} }

// DM returns the person's direct conversation with the bot.
func (c *Client) DM() ChannelID { return c.sim.DM(c.User, BotUserID) }

// Messages returns what the person sees in a conversation, oldest first, with
// their ephemeral messages.
func (c *Client) Messages(channel ChannelID) []Message {
	defer c.sim.lock()()
	var seen []Message
	for _, m := range c.history(channel) {
		if c.sees(m) {
			seen = append(seen, *m)
		}
	}
	return seen
}

// Ephemerals returns the messages in a conversation that only this person sees.
func (c *Client) Ephemerals(channel ChannelID) []Message {
	return slices.DeleteFunc(c.Messages(channel), func(m Message) bool { return m.VisibleTo == "" })
}

// Modals returns the open modals, with the one on top last.
func (c *Client) Modals() []View {
	defer c.sim.lock()()
	var views []View
	for _, w := range c.stack {
		views = append(views, w.View)
	}
	return views
}

// Modal returns the modal on top, if one is open.
func (c *Client) Modal() (View, bool) {
	defer c.sim.lock()()
	return c.top().snapshot()
}

// Home returns the person's Home tab, if the bot has published one.
func (c *Client) Home() (View, bool) {
	defer c.sim.lock()()
	return c.sim.homes[c.User].snapshot()
}

// WaitMessage waits until the person can read all the texts in one message of
// a conversation, and returns the newest such message.
func (c *Client) WaitMessage(ctx context.Context, channel ChannelID, texts ...string) (Message, error) {
	var found Message
	err := c.sim.Wait(ctx, func() bool {
		defer c.sim.lock()()
		for _, m := range slices.Backward(c.history(channel)) {
			if c.sees(m) && containsAll(m.String(), texts) {
				found = *m
				return true
			}
		}
		return false
	})
	if err != nil {
		seen := c.Messages(channel)
		return found, c.gaveUp(err, "a message in "+string(channel), texts, seen[max(0, len(seen)-5):])
	}
	return found, nil
}

// WaitModal waits until the person can read all the texts in the top modal.
func (c *Client) WaitModal(ctx context.Context, texts ...string) (View, error) {
	return c.waitView(ctx, "a modal", c.Modal, texts)
}

// WaitHome waits until the person can read all the texts in their Home tab.
func (c *Client) WaitHome(ctx context.Context, texts ...string) (View, error) {
	return c.waitView(ctx, "a Home tab", c.Home, texts)
}

func (c *Client) waitView(ctx context.Context, what string, get func() (View, bool), texts []string) (View, error) {
	var view View
	err := c.sim.Wait(ctx, func() (ok bool) {
		view, ok = get()
		return ok && containsAll(view.String(), texts)
	})
	if err != nil {
		return View{}, c.gaveUp(err, what, texts, view)
	}
	return view, nil
}

func (c *Client) gaveUp(err error, what string, texts []string, seen any) error {
	return fmt.Errorf("%s waited for %s with %q: %w; saw %q; violations: %v", c.User, what, texts, err, seen, c.sim.Violations())
}

func containsAll(s string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s, text) })
}

// Post writes an ordinary message, as a person or as another bot. The app has
// not subscribed to messages, so it hears nothing of it.
func (c *Client) Post(channel ChannelID, typed string) (Message, error) {
	s := c.sim
	defer s.change()()
	where, err := c.writable(channel)
	if err != nil {
		return Message{}, err
	}
	return s.add(where, Message{User: c.User, Text: blockkit.Encode(typed, s.lookup)}), nil
}

// OpenHome opens the app's Home tab, which tells the bot.
func (c *Client) OpenHome(ctx context.Context) (Ack, error) {
	p, err := c.homeOpened()
	if err != nil {
		return Ack{}, err
	}
	return c.sim.send(ctx, p, nil)
}

func (c *Client) homeOpened() (Payload, error) {
	s := c.sim
	defer s.change()()
	if err := c.usesApp(); err != nil {
		return Payload{}, err
	}
	s.closeFrom(c, 0)
	event := object{"type": "app_home_opened", "user": c.User, "channel": s.direct(c.User, BotUserID).ID, "tab": "home", "event_ts": s.newTS()}
	if home := s.homes[c.User]; home != nil {
		event["view"] = home.wire()
	}
	return Payload{Kind: Event, JSON: encode(object{
		"type": "event_callback", "token": legacyToken, "team_id": TeamID, "api_app_id": AppID,
		"event": event, "event_id": s.newID("Ev"), "event_time": s.now().Unix(),
	})}, nil
}

// What follows needs the lock held.

func (w *window) snapshot() (View, bool) {
	if w == nil {
		return View{}, false
	}
	return w.View, true
}

func (c *Client) top() *window {
	if len(c.stack) == 0 {
		return nil
	}
	return c.stack[len(c.stack)-1]
}

func (c *Client) history(channel ChannelID) []*Message {
	if where := c.sim.channels[channel]; c.sim.canRead(c.User, where) {
		return where.messages
	}
	return nil
}

func (c *Client) sees(m *Message) bool { return m.VisibleTo == "" || m.VisibleTo == c.User }

func (c *Client) signedIn() error {
	if u, ok := c.sim.users[c.User]; !ok || u.Deactivated {
		return fmt.Errorf("%w: %s is unknown or deactivated", ErrImpossible, c.User)
	}
	return nil
}

// usesApp checks that the person has the app's command and Home tab.
func (c *Client) usesApp() error {
	if kind := c.sim.users[c.User].Kind; kind == Outsider || kind == Bot {
		return fmt.Errorf("%w: %s (%s) does not have the app", ErrImpossible, c.User, kind)
	}
	return c.signedIn()
}

// writable returns a conversation if the person can type in it.
func (c *Client) writable(channel ChannelID) (*conversation, error) {
	where := c.sim.channels[channel]
	if where == nil || !where.members[c.User] || where.Archived {
		return nil, fmt.Errorf("%w: %s has not joined %s, or it is archived", ErrImpossible, c.User, channel)
	}
	return where, c.signedIn()
}
