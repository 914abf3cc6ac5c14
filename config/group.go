package config

import (
	"math"
	"slices"
	"strings"
	"time"
)

// Admins is the group that unlocks people, vouches for devices and freezes.
const Admins GroupName = "admins"

// A Group is a set of people: anybody whom one of its entries lists. The entries
// of the groups that it nests are among its own. An empty group means nobody.
type Group struct {
	Users      []UserID
	UserGroups []UserGroupID
	LookUps    []LookUp `json:",omitzero"`
	// Later has the entries whose people are not called at once.
	Later map[Entry]Call `json:",omitzero"`
}

// An Entry names one entry of a group: by a user's id, a user group's id, or a look-up's place in the file.
type Entry string

// IsUserGroup reports whether the entry has the form of a Slack user group's id.
func (e Entry) IsUserGroup() bool { return strings.HasPrefix(string(e), "S") }

// A LookUp is a read-only command that prints members.
type LookUp struct {
	Entry Entry // such as groups.oncall[0]
	Step  Step
	// Placeholders are the names in its command. With any, each request has an answer of its own.
	Placeholders []string `json:",omitzero"`
}

// PerRequest reports whether the look-up's answer depends on the request.
func (l LookUp) PerRequest() bool { return len(l.Placeholders) > 0 }

// A Call says when the people of a nested group are told of a request. They can approve it at any time.
type Call struct {
	Group GroupName
	After time.Duration // counted from the request's first call to approvers; or [NeverCalled]
}

// NeverCalled is the [Call.After] of people who are never told.
const NeverCalled = time.Duration(math.MaxInt64)

// Sources returns the entries whose people the file does not list: the user groups, then the look-ups.
func (g Group) Sources() (sources []Entry) {
	for _, id := range g.UserGroups {
		sources = append(sources, Entry(id))
	}
	for _, l := range g.LookUps {
		sources = append(sources, l.Entry)
	}
	return sources
}

// PerRequest reports whether the group's members depend on the request. Such a group can only approve.
func (g Group) PerRequest() bool { return slices.ContainsFunc(g.LookUps, LookUp.PerRequest) }
