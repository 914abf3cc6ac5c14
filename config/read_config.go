package config

import (
	"regexp"
	"slices"
	"time"
)

const (
	maxSiteLength = 64
	maxGroups     = 1000
	maxOperations = 500
	maxRate       = 1_000_000_000
)

var channelID = regexp.MustCompile(`^[CG][A-Z0-9]{2,20}$`)

func readConfig(root value, files included, dir string) *Config {
	s := files.addTo(root.section("site", "database", "listen", "metrics_listen", "responder_url", "public_url",
		"slack", "groups", "screening", "verification", "limits", "retention", "schedules", "operations", "executors", "oidc", "include"))
	verification := s.optional("verification").section("challenge_ttl", "midnight_grace", "max_attempts", "window", "lockout", "confirm")
	c := &Config{
		Dir:           dir,
		Included:      files.paths,
		Site:          s.required("site", "acme-prod").text(maxSiteLength),
		Database:      s.required("database", "countersign.db").database(dir),
		Listen:        s.optional("listen").listenAddress("127.0.0.1:8080"),
		MetricsListen: s.optional("metrics_listen").listenAddress(""),
		ResponderURL:  s.optional("responder_url").webAddress(maxResponderURLLength),
		PublicURL:     s.optional("public_url").publicURL(),
		Slack:         readSlack(s.required("slack", "{mode: socket, channel: C0123456789}")),
		Verification:  readVerification(verification),
		Limits:        readLimits(s.optional("limits")),
		Retention:     Retention{Output: s.optional("retention").section("output").optional("output").duration(0, time.Hour, 10*year)},
	}
	if c.ResponderURL == "" && c.PublicURL != "" {
		c.ResponderURL = c.PublicURL + responderPath
	}
	if collide(c.Listen, c.MetricsListen) {
		s.optional("metrics_listen").refuse("must differ from listen, which is public; choose another port")
	}
	vars := newVariables()
	known := readGroups(s.required("groups", "{admins: [U0123456789]}"), vars.readGroup)
	if _, ok := known.byName[Admins]; !ok && !s.optional("groups").absent() {
		s.optional("groups").refuse("has no admins, who enrol and unlock people; add them, such as admins: [U0123456789]")
	}
	c.Groups = known.byName
	c.Screening = known.role(s.optional("screening").section("group").required("group", "admins"))

	byLink, unreachable := confirmsByLink(verification.optional("confirm")), s.optional("public_url").absent()
	if byLink && unreachable {
		verification.optional("confirm").refuse(linkNeedsServer)
	}
	schedules := readSchedules(s.optional("schedules"))
	executors := readExecutors(s.optional("executors"), vars)
	c.Executors = executors.byName
	for _, e := range s.optional("operations").named(maxOperations) {
		s := e.section(operationSettings...)
		s.required("run", "{command: [./program]}")
		op := readOperation(e, s, known, schedules, vars)
		op.Executor = executors.of(s, c)
		if confirm := s.optional("confirm"); confirm.absent() {
			op.ConfirmByLink = byLink && !op.Run.Caller
		} else if op.ConfirmByLink && unreachable {
			confirm.refuse(linkNeedsServer)
		}
		if unreachable && (slices.ContainsFunc(op.Params, Param.isText) || op.PreviewsWhole()) {
			e.refuse("has a long text or a whole preview, which devices fetch from this server; set public_url")
		}
		c.Operations = append(c.Operations, op)
	}
	vars.refuseSharedSecrets()
	executors.refuseReusedSecrets(c.Operations)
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

const linkNeedsServer = "is link, which needs public_url, so that devices can reach this server; set that, or choose code"

func readVerification(s section) Verification {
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
