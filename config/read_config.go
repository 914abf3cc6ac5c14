package config

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/secret"
)

const (
	maxSiteLength = 64
	maxGroups     = 1000
	maxOperations = 500
	maxRate       = 1_000_000_000
)

var (
	channelID = regexp.MustCompile(`^[CG][A-Z0-9]{2,20}$`)
	memberID  = regexp.MustCompile(`^[UWS][A-Z0-9]{2,20}$`)
)

func readConfig(root value, dir string) *Config {
	s := root.section("site", "database", "listen", "metrics_listen", "responder_url", "public_url",
		"slack", "groups", "screening", "verification", "limits", "retention", "schedules", "operations", "oidc")
	c := &Config{
		Dir:           dir,
		Site:          s.required("site", "acme-prod").text(maxSiteLength),
		Database:      s.required("database", "countersign.db").database(dir),
		Listen:        s.optional("listen").listenAddress("127.0.0.1:8080"),
		MetricsListen: s.optional("metrics_listen").listenAddress(""),
		ResponderURL:  s.optional("responder_url").webAddress(maxResponderURLLength),
		PublicURL:     s.optional("public_url").publicURL(),
		Slack:         readSlack(s.required("slack", "{mode: socket, channel: C0123456789}")),
		Verification:  readVerification(s.optional("verification")),
		Limits:        readLimits(s.optional("limits")),
		Retention:     Retention{Output: s.optional("retention").section("output").optional("output").duration(0, time.Hour, 10*year)},
	}
	if c.ResponderURL == "" && c.PublicURL != "" {
		c.ResponderURL = c.PublicURL + responderPath
	}
	if collide(c.Listen, c.MetricsListen) {
		s.optional("metrics_listen").refuse("must differ from listen, which is public; choose another port")
	}
	known := readGroups(s.required("groups", "{admins: [U0123456789]}"), readGroup)
	if _, ok := known.byName[Admins]; !ok && !s.optional("groups").absent() {
		s.optional("groups").refuse("has no admins, who enrol and unlock people; add them, such as admins: [U0123456789]")
	}
	c.Groups = known.byName
	c.Screening = known.reference(s.optional("screening").section("group").required("group", "admins"))

	schedules := readSchedules(s.optional("schedules"))
	vars := &variables{signing: map[string]bool{secret.WebhookVar: true}}
	for _, e := range s.optional("operations").named(maxOperations) {
		s := e.section(operationSettings...)
		s.required("run", "{command: [./program]}")
		c.Operations = append(c.Operations, readOperation(e, s, known, schedules, vars))
	}
	vars.refuseSharedSecrets()
	for _, e := range s.optional("oidc").named(maxTrusts) {
		c.OIDC = append(c.OIDC, readTrust(e, c))
	}
	return c
}

func readSlack(v value) Slack {
	s := v.section("mode", "channel", "notices", "api_url")
	return Slack{
		Mode:    oneOf(s.required("mode", "socket"), SocketMode, SocketMode, HTTPMode),
		Channel: s.required("channel", "C0123456789").channel(),
		Notices: s.optional("notices").channel(),
		APIURL:  s.optional("api_url").apiURL(),
	}
}

func (v value) channel() ChannelID {
	return ChannelID(v.matching(channelID, "a channel's id, such as C0123456789, not its name; Slack shows it at the foot of the channel's details"))
}

func readVerification(v value) Verification {
	s := v.section("challenge_ttl", "midnight_grace", "max_attempts", "window", "lockout")
	return Verification{
		ChallengeTTL:  s.optional("challenge_ttl").duration(5*time.Minute, time.Second, time.Hour),
		MidnightGrace: s.optional("midnight_grace").duration(5*time.Minute, 0, 15*time.Minute),
		MaxAttempts:   integer(s.optional("max_attempts"), 3, 1, 20),
		Window:        s.optional("window").duration(5*time.Minute, time.Second, 30*day),
		Lockout:       s.optional("lockout").duration(15*time.Minute, time.Second, 30*day),
	}
}

func readLimits(v value) Limits {
	s := v.section("user_requests_per_minute", "requests_per_minute")
	return Limits{
		UserRequestsPerMinute: integer(s.optional("user_requests_per_minute"), 5, 1, maxRate),
		RequestsPerMinute:     integer(s.optional("requests_per_minute"), 100, 1, maxRate),
	}
}

// groups is the file's groups while it is being read.
type groups struct {
	byName map[GroupName]Group
	names  []string
	// faulty groups have had their complaint, and their size proves nothing.
	faulty map[GroupName]bool
}

func readGroups(v value, read func(GroupName, value) Group) groups {
	g := groups{byName: map[GroupName]Group{}, faulty: map[GroupName]bool{}}
	for _, e := range v.named(maxGroups) {
		name, before := GroupName(e.key), len(v.problems.list)
		g.byName[name] = read(name, e.value)
		g.faulty[name] = len(v.problems.list) > before
	}
	for _, name := range slices.Sorted(maps.Keys(g.byName)) {
		g.names = append(g.names, string(name))
	}
	return g
}

func readGroup(name GroupName, v value) Group {
	var group Group
	seen := map[string]bool{}
	for _, item := range v.items() {
		id := item.matching(memberID, "a Slack user id (U…, from \"Copy member ID\" in a profile) or user group id (S…), not a name")
		switch {
		case id == "":
			continue
		case seen[id]:
			item.refuse("is already in this group; remove it")
		case UserID(id).Valid():
			group.Users = append(group.Users, UserID(id))
		case name == Admins:
			item.refuse("is a user group, and whoever can edit it in Slack could appoint admins; list user ids")
		default:
			group.UserGroups = append(group.UserGroups, UserGroupID(id))
		}
		seen[id] = true
	}
	return group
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

// people is [groups.reference] for a role that somebody must have.
func (g groups) people(v value, toDo string) GroupName {
	name := g.reference(v)
	if users, ok := g.listed(name); ok && len(users) == 0 {
		v.refuse("names an empty group, so nobody could %s; add people to %s, or remove the operation", toDo, name)
	}
	return name
}

// listed returns a group's members, if the file alone says who they are.
func (g groups) listed(name GroupName) (users []UserID, ok bool) {
	group, ok := g.byName[name]
	return group.Users, ok && !g.faulty[name] && len(group.UserGroups) == 0
}
