package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

type configuredChannel struct {
	setting string
	id      config.ChannelID
}

// channels lists each channel once, under the first setting that names it.
func (e *examination) channels() (all []configuredChannel) {
	add := func(setting string, id config.ChannelID) {
		if id != "" && !slices.ContainsFunc(all, func(c configuredChannel) bool { return c.id == id }) {
			all = append(all, configuredChannel{setting, id})
		}
	}
	add("slack.channel", e.cfg.Slack.Channel)
	add("slack.notices", e.cfg.Slack.Notices)
	for _, op := range e.cfg.Operations {
		add("operations."+string(op.Name)+".channel", op.Channel)
	}
	return all
}

func (e *examination) checkChannels(ctx context.Context, w *workspace) {
	if w == nil {
		e.skip(aWorkingToken, Channel)
		return
	}
	var names []string
	for _, c := range e.channels() {
		names = append(names, e.checkChannel(ctx, w, c.setting, string(c.id)))
	}
	e.otherwise(Channel, "the bot is in "+strings.Join(names, ", "))
}

// checkChannel returns the channel's name, if Slack gave it.
func (e *examination) checkChannel(ctx context.Context, w *workspace, setting, id string) (name string) {
	channel, err := withRetry(ctx, func(ctx context.Context) (*slack.Channel, error) {
		return w.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	})
	invite := "type /invite @" + w.botName + " in the channel"
	switch {
	case slackerr.Is(err, slackerr.MissingScope):
		e.skip("channels:read, or groups:read for a private channel, to look at "+id, Channel)
		return ""
	case slackerr.Is(err, "channel_not_found"):
		e.fail(Channel, id+" does not exist, or is private and the bot is not in it", "copy the id from the channel's details into "+setting+", and "+invite)
		return ""
	case err != nil:
		e.slackFailed(Channel, "cannot look up "+id, err, "check "+setting)
		return ""
	}
	name = "#" + channel.Name + " (" + id + ")"
	if channel.IsArchived {
		e.fail(Channel, name+" is archived", "unarchive it, or name another in "+setting)
	}
	if !channel.IsMember {
		e.fail(Channel, "the bot is not in "+name, invite)
	}
	if channel.IsExtShared || channel.IsPendingExtShared {
		e.warn(Channel, name+" is shared with another organisation, whose people can read everything posted there, though not act on it",
			"name a channel that is not shared in "+setting)
	}
	return name
}
