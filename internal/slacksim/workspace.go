package slacksim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
)

type (
	// A UserID starts with U or W.
	UserID = config.UserID
	// A ChannelID starts with C, or with D for a direct conversation.
	ChannelID = config.ChannelID
	// A GroupID names a user group, and starts with S.
	GroupID = config.UserGroupID
)

// The ids that every simulated workspace has.
const (
	TeamID              = "T0SIMULATED"
	EnterpriseID        = "E0SIMULATED" // with Options.Grid
	AppID               = "A0COUNTERSIGN"
	BotID               = "B0COUNTERSIGN"
	BotUserID    UserID = "U0COUNTERSIGN"
	SlackbotID   UserID = "USLACKBOT"
)

// A User is an account that the workspace knows of.
type User struct {
	ID          UserID   `json:"id"`
	Name        string   `json:"name"` // what follows @; by default the id in lower case
	RealName    string   `json:"real_name"`
	Email       string   `json:"email"` // by default the id in lower case at example.com; see [NoEmail]
	TZ          string   `json:"tz"`    // by default America/Los_Angeles
	Kind        UserKind `json:"kind"`
	Deactivated bool     `json:"deactivated"`
}

// NoEmail is the Email of somebody whose profile has no address.
const NoEmail = "none"

// A UserKind is an account's standing in the workspace.
type UserKind string

// The kinds of user.
const (
	Member             UserKind = ""
	Guest              UserKind = "guest"
	SingleChannelGuest UserKind = "single-channel guest"
	Bot                UserKind = "bot"
	Outsider           UserKind = "outsider"  // of another organisation, met in a shared channel
	Colleague          UserKind = "colleague" // of another workspace in the same Grid organisation
)

func (u User) team() string {
	switch u.Kind {
	case Outsider:
		return "T0OUTSIDE"
	case Colleague:
		return "T0SIBLING"
	default:
		return TeamID
	}
}

// A Channel is a named conversation.
type Channel struct {
	ID       ChannelID `json:"id"`
	Name     string    `json:"name"`
	Private  bool      `json:"private"`
	Shared   bool      `json:"shared"` // with another organisation
	Archived bool      `json:"archived"`
}

type conversation struct {
	Channel
	direct   bool
	members  map[UserID]bool
	messages []*Message // in order of TS
}

// SetUser adds a user, or replaces the one with the same id.
func (s *Sim) SetUser(u User) {
	defer s.change()()
	u.Name = cmp.Or(u.Name, strings.ToLower(string(u.ID)))
	u.RealName = cmp.Or(u.RealName, u.Name)
	s.users[u.ID] = u
}

// SetGroup adds a user group, or replaces its members.
func (s *Sim) SetGroup(id GroupID, members ...UserID) {
	defer s.change()()
	s.groups[id] = append([]UserID{}, members...)
}

// UnlistGroup leaves a user group out of usergroups.list, though its members can still be asked for.
func (s *Sim) UnlistGroup(id GroupID) {
	defer s.change()()
	s.unlisted = append(s.unlisted, id)
}

// SetChannel adds or changes a channel. A new one has no members, not even
// the bot.
func (s *Sim) SetChannel(c Channel) {
	defer s.change()()
	c.Name = cmp.Or(c.Name, strings.ToLower(string(c.ID)))
	s.conversation(c.ID).Channel = c
}

// Join adds users to a channel, which it makes if need be. The bot is [BotUserID].
func (s *Sim) Join(channel ChannelID, users ...UserID) {
	defer s.change()()
	for _, user := range users {
		s.conversation(channel).members[user] = true
	}
}

// Leave takes a user out of a channel.
func (s *Sim) Leave(channel ChannelID, user UserID) {
	defer s.change()()
	delete(s.conversation(channel).members, user)
}

// DM returns the direct conversation between two users.
func (s *Sim) DM(a, b UserID) ChannelID {
	defer s.lock()()
	return s.direct(a, b).ID
}

func (s *Sim) direct(a, b UserID) *conversation {
	c := s.conversation(ChannelID("D" + min(a, b) + max(a, b)))
	c.Name, c.Private, c.direct = "directmessage", true, true
	c.members[a], c.members[b] = true, true
	return c
}

func (s *Sim) conversation(id ChannelID) *conversation {
	if s.channels[id] == nil {
		s.channels[id] = &conversation{Channel: Channel{ID: id, Name: strings.ToLower(string(id))}, members: map[UserID]bool{}}
	}
	return s.channels[id]
}

// canRead reports whether a user can see a conversation. Full members can
// read a public channel without joining it.
func (s *Sim) canRead(id UserID, c *conversation) bool {
	u, known := s.users[id]
	return known && c != nil && (c.members[id] || !c.Private && slices.Contains([]UserKind{Member, Bot}, u.Kind))
}

// name returns what a mention of id shows.
func (s *Sim) name(id string) string {
	if c := s.channels[ChannelID(id)]; c != nil {
		return c.Name
	}
	return cmp.Or(s.users[UserID(id)].Name, id)
}

// lookup finds the id behind a typed @name or #channel.
func (s *Sim) lookup(name string) (string, bool) {
	for id, u := range s.users {
		if name == "@"+u.Name {
			return string(id), true
		}
	}
	for id, c := range s.channels {
		if name == "#"+c.Name && !c.Private {
			return string(id), true
		}
	}
	return "", false
}
