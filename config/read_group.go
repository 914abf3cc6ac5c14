package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// longestLookUp is the longest timeout of a look-up. A start needs answers that are under a minute old.
const longestLookUp = 30 * time.Second

var member = regexp.MustCompile(`^([UWS][A-Z0-9]{2,20}|[a-z][a-z0-9_-]*)$`)

// groups is the file's groups while it is being read.
type groups struct {
	byName map[GroupName]Group
	names  []string
	// faulty are the groups with a reported problem. They may lack members, so no check counts those.
	faulty map[GroupName]bool
}

// A nesting reads the name of another group, and returns that group.
type nesting func(value) (GroupName, Group)

func readGroups(v value, read func(GroupName, value, nesting) Group) groups {
	g, written := groups{byName: map[GroupName]Group{}, faulty: map[GroupName]bool{}}, map[GroupName]value{}
	for _, e := range v.named(maxGroups) {
		written[GroupName(e.key)], g.names = e.value, append(g.names, e.key)
	}
	slices.Sort(g.names)
	var begun []string // the groups that are being read, each nested in the one before
	var get func(GroupName) Group
	nested := func(v value) (GroupName, Group) {
		name := GroupName(v.term())
		switch _, exists := written[name]; {
		case name == "":
		case !exists:
			v.refuse("must be a Slack user id (U…, from \"Copy member ID\" in a profile), a user group id (S…) or one of the groups; %s", suggest(string(name), g.names))
		case slices.Contains(begun, string(name)):
			v.refuse("makes a cycle: %s → %s; remove one of these", strings.Join(begun[slices.Index(begun, string(name)):], " → "), name)
		default:
			group, outer := get(name), GroupName(begun[len(begun)-1])
			g.faulty[outer] = g.faulty[outer] || g.faulty[name]
			return name, group
		}
		return "", Group{}
	}
	get = func(name GroupName) Group {
		if _, done := g.byName[name]; !done {
			before := len(v.problems.list)
			begun = append(begun, string(name))
			g.byName[name] = read(name, written[name], nested)
			begun, g.faulty[name] = begun[:len(begun)-1], g.faulty[name] || len(v.problems.list) > before
		}
		return g.byName[name]
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		get(name)
	}
	return g
}

func (vars *variables) readGroup(name GroupName, v value, nested nesting) Group {
	var group Group
	seen := map[string]bool{}
	for _, item := range v.items() {
		id := ""
		if !item.is(yaml.MappingNode) {
			if id = item.matching(member, "a Slack user id (U…, from \"Copy member ID\" in a profile), a user group id (S…) or a group's name"); id == "" {
				continue
			}
		}
		switch {
		case id != "" && seen[id]:
			item.refuse("is already in this group; remove it")
		case UserID(id).Valid():
			group.add(Group{Users: []UserID{UserID(id)}}, Call{})
		case name == Admins && Entry(id).IsUserGroup():
			item.refuse("is a user group, and whoever can edit it in Slack could appoint admins; list user ids")
		case name == Admins:
			item.refuse("must be a Slack user id (U…, from \"Copy member ID\" in a profile), since only this list may appoint admins")
		case Entry(id).IsUserGroup():
			group.add(Group{UserGroups: []UserGroupID{UserGroupID(id)}}, Call{})
		case id != "":
			_, inner := nested(item)
			group.add(inner, Call{})
		default:
			group.add(vars.readEntry(item, nested))
		}
		seen[id] = true
	}
	return group
}

// readEntry reads a look-up, or a nested group that is called later.
func (vars *variables) readEntry(v value, nested nesting) (Group, Call) {
	s := v.section("group", "call_after", "command", "timeout", "env")
	if !s.optional("group").absent() {
		for _, key := range []string{"command", "timeout", "env"} {
			s.forbid(key, "is for a look-up, which is an entry of its own")
		}
		name, inner := nested(s.optional("group"))
		if after := s.optional("call_after"); !after.is(yaml.ScalarNode) || !strings.EqualFold(after.node.Value, "never") {
			return inner, Call{name, after.duration(0, 0, 30*day)}
		}
		return inner, Call{name, NeverCalled}
	}
	s.forbid("call_after", "applies only to a nested group, such as {group: oncall, call_after: 15m}")
	l := LookUp{Entry: Entry(v.path), Step: *stepReader{vars: vars, anyParam: true}.readOnly(s, 10*time.Second)}
	if l.Step.Timeout > longestLookUp {
		s.optional("timeout").refuse("must be at most %s, since a start waits for the answer", longestLookUp)
	}
	for _, text := range l.Step.Command {
		arg, _ := placeholder.Parse(text) // readOnly has reported any error
		l.Placeholders = append(l.Placeholders, arg.Names()...)
	}
	if slices.Contains(l.Placeholders, placeholder.RequestID) {
		s.optional("command").refuse("has {%s}, but a look-up takes only parameters and {%s}", placeholder.RequestID, placeholder.Requester)
	}
	return Group{LookUps: []LookUp{l}}, Call{}
}

// add takes in the entries of another group, and puts their calls off by outer.After.
// An entry that comes twice is called at the earlier of its two times.
func (g *Group) add(inner Group, outer Call) {
	// isNew also records when the entry is called.
	isNew := func(entry Entry, has bool) bool {
		call := inner.Later[entry]
		if outer.After > 0 {
			call = Call{outer.Group, min(call.After, NeverCalled-outer.After) + outer.After} // the sum stops at NeverCalled
		}
		switch {
		case has && g.Later[entry].After <= call.After:
		case call.After == 0:
			delete(g.Later, entry)
		case g.Later == nil:
			g.Later = map[Entry]Call{entry: call}
		default:
			g.Later[entry] = call
		}
		return !has
	}
	for _, id := range inner.Users {
		if isNew(Entry(id), slices.Contains(g.Users, id)) {
			g.Users = append(g.Users, id)
		}
	}
	for _, id := range inner.UserGroups {
		if isNew(Entry(id), slices.Contains(g.UserGroups, id)) {
			g.UserGroups = append(g.UserGroups, id)
		}
	}
	for _, l := range inner.LookUps {
		if isNew(l.Entry, slices.Contains(g.Sources(), l.Entry)) {
			g.LookUps = append(g.LookUps, l)
		}
	}
}

// reference reads the name of a group that exists. It returns "" for anything else.
func (g groups) reference(v value) GroupName {
	name := v.term()
	if _, ok := g.byName[GroupName(name)]; name != "" && !ok {
		v.refuse("must name one of the groups; %s", suggest(name, g.names))
		return ""
	}
	return GroupName(name)
}

// role is [groups.reference] for any role but approving. It refuses a group whose
// members depend on the request, since such a group can only approve.
func (g groups) role(v value) GroupName {
	name := g.reference(v)
	if g.byName[name].PerRequest() {
		v.refuse("names a group whose look-up has placeholders; its members depend on the request, so it can only approve")
	}
	return name
}

// people is [groups.role] for a role that somebody must have.
func (g groups) people(v value, toDo string) GroupName {
	name := g.role(v)
	if users, ok := g.listed(name); ok && len(users) == 0 {
		v.refuse("names an empty group, so nobody could %s; add people to %s, or remove the operation", toDo, name)
	}
	return name
}

// listed returns a group's members, if the file alone says who they are.
func (g groups) listed(name GroupName) (users []UserID, ok bool) {
	group, ok := g.byName[name]
	return group.Users, ok && !g.faulty[name] && len(group.Sources()) == 0
}

// checkPlaceholders refuses an operation that cannot fill in the placeholders of its approvers' look-ups.
func (g groups) checkPlaceholders(v value, op Operation) {
	var names []GroupName
	for _, rule := range op.AllRules() {
		for _, seats := range rule.Quorum {
			names = append(names, seats.Group)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, l := range g.byName[name].LookUps {
			for _, used := range l.Placeholders {
				switch p, ok := op.Param(used); {
				case used == placeholder.Requester && op.Run.Caller:
					v.refuse("is approved by %s, whose look-up %s takes {%s}, which %s", name, l.Entry, used, onlyPipelines)
				case used != placeholder.Requester && (!ok || p.List > 0 || p.isText()):
					v.refuse("is approved by %s, whose look-up %s takes {%s}; give the operation a parameter of that name, which is neither a list nor a text", name, l.Entry, used)
				}
			}
		}
	}
}
