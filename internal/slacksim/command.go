package slacksim

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

const commandName = "/countersign"

// Command types /countersign and some text in a conversation. As the manifest
// asks, the text arrives escaped, with addresses, @names and #channels in brackets.
func (c *Client) Command(ctx context.Context, channel ChannelID, typed string) (Ack, error) {
	c.sim.mu.Lock()
	text := blockkit.Encode(strings.TrimSpace(typed), c.sim.lookup)
	c.sim.mu.Unlock()
	return c.RawCommand(ctx, channel, text)
}

// RawCommand is like Command, but the text arrives exactly as given.
func (c *Client) RawCommand(ctx context.Context, channel ChannelID, text string) (Ack, error) {
	p, origin, err := c.command(channel, text)
	if err != nil {
		return Ack{}, err
	}
	return c.sim.send(ctx, p, func(ack *Ack) (refused *refusal) {
		args := arguments{"text": string(ack.Body)}
		if ack.isJSON && len(ack.Body) > 0 {
			var err error
			if args, err = jsonArguments(ack.Body); err != nil {
				return invalid("invalid_payload", "%v", err)
			}
		}
		if len(ack.Body) > 0 && len(args) > 0 {
			ack.Message, refused = c.sim.respond(origin, args)
		}
		return refused
	})
}

// CommandPayload returns what RawCommand would send, without sending it.
func (c *Client) CommandPayload(channel ChannelID, text string) (Payload, error) {
	p, _, err := c.command(channel, text)
	return p, err
}

func (c *Client) command(channel ChannelID, text string) (Payload, *responseURL, error) {
	s := c.sim
	defer s.change()()
	where, err := c.writable(channel)
	if err := cmp.Or(c.usesApp(), err); err != nil {
		return Payload{}, nil, err
	}
	if s.needScope("commands") != nil {
		return Payload{}, nil, fmt.Errorf("%w: the app lacks the scope commands", ErrImpossible)
	}
	s.closeFrom(c, 0)
	origin := &responseURL{user: c.User, channel: where, command: commandName + " " + text}
	body := object{
		"token": legacyToken, "team_id": TeamID, "team_domain": "simulated", "api_app_id": AppID,
		"channel_id": channel, "channel_name": where.Name, "user_id": c.User, "user_name": s.users[c.User].Name,
		"command": commandName, "text": text, "response_url": s.newResponseURL(origin), "trigger_id": s.newTrigger(c, ""),
		"is_enterprise_install": "false", // a string, even in Socket Mode
	}
	if s.options.Grid {
		body["enterprise_id"], body["enterprise_name"] = EnterpriseID, "Simulated"
	}
	return Payload{Kind: SlashCommand, JSON: encode(body)}, origin, nil
}
