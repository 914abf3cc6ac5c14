package doctor_test

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// cases spoil an installation, and return what the doctor must then say.
type cases map[string]func(*clinic) []string

func (all cases) run(t *testing.T) {
	for name, spoil := range all {
		t.Run(name, func(t *testing.T) {
			c := newClinic(t, slacksim.Options{})
			c.want(spoil(c)...)
		})
	}
}

var (
	healthy         []string
	withoutPeople   = []string{"skipped groups", "skipped devices", "skipped quorum", "skipped leavers"}
	withoutDatabase = []string{"skipped freeze", "skipped outbox", "skipped requests", "skipped tokens", "skipped devices", "skipped quorum", "skipped leavers"}
	newDatabase     = []string{"warning database: never been used", "warning devices: no device: U0ADA (u0ada), U0BEN (u0ben), U0CAL",
		"failure quorum: no admin", "failure quorum: only 0 of leads"}
)

func TestHealthyInstallationPassesEveryCheck(t *testing.T) {
	var checks []string
	for _, f := range newClinic(t, slacksim.Options{}).want().Findings {
		checks = append(checks, string(f.Check))
	}
	const want = "bot-token scopes clock transport public-url channel database master-key freeze outbox requests tokens groups devices quorum leavers steps"
	if got := strings.Join(checks, " "); got != want {
		t.Errorf("the checks are %q, want %q", got, want)
	}
}

func TestTokens(t *testing.T) {
	useToken := func(c *clinic, token string) {
		c.sim.BotToken = token
		c.setSecret("SLACK_BOT_TOKEN", token)
	}
	cases{
		"no bot token": func(c *clinic) []string {
			c.setSecret("SLACK_BOT_TOKEN", "")
			return append([]string{"failure bot-token: is not set", "skipped scopes", "skipped clock", "skipped channel"}, withoutPeople...)
		},
		"swapped": func(c *clinic) []string {
			c.setSecret("SLACK_BOT_TOKEN", c.sim.AppToken)
			c.setSecret("SLACK_APP_TOKEN", c.sim.BotToken)
			return append([]string{"failure bot-token: not_allowed_token_type; fix: copy the Bot User", "skipped scopes",
				"failure transport: not_allowed_token_type; fix: make an app-level token", "skipped channel"}, withoutPeople...)
		},
		"Slack cannot be reached": func(c *clinic) []string {
			c.sim.Close()
			return append([]string{"failure bot-token: HTTPS_PROXY", "skipped scopes", "skipped clock", "failure transport: HTTPS_PROXY", "skipped channel"}, withoutPeople...)
		},
		"rotating": func(c *clinic) []string {
			useToken(c, "xoxe.xoxb-sample")
			return []string{"failure bot-token: rotates"}
		},
		"a person's": func(c *clinic) []string {
			useToken(c, "xoxp-sample")
			return []string{"failure bot-token: a person's token"}
		},
		"no app token": func(c *clinic) []string {
			c.setSecret("SLACK_APP_TOKEN", "")
			return []string{"failure transport: SLACK_APP_TOKEN is not set"}
		},
		"wrong app token": func(c *clinic) []string {
			c.setSecret("SLACK_APP_TOKEN", "xapp-sample")
			return []string{"failure transport: invalid_auth"}
		},
		"Socket Mode is off": func(c *clinic) []string {
			c.sim.SetSocketMode(false)
			return []string{"failure transport: Socket Mode is turned off"}
		},
		"the sockets' host is cut off": func(c *clinic) []string {
			firewall := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
			c.t.Cleanup(firewall.Close)
			c.sim.MoveSockets(firewall.URL)
			return []string{"failure transport: cannot reach " + firewall.Listener.Addr().String()}
		},
		"HTTP needs no app token": func(c *clinic) []string {
			c.edit("socket", "http")
			c.setSecret("SLACK_APP_TOKEN", "")
			return healthy
		},
		"no signing secret": func(c *clinic) []string {
			c.edit("socket", "http")
			c.setSecret("SLACK_SIGNING_SECRET", "")
			return []string{"failure transport: SLACK_SIGNING_SECRET is not set"}
		},
		"a token for a signing secret": func(c *clinic) []string {
			c.edit("socket", "http")
			c.setSecret("SLACK_SIGNING_SECRET", c.sim.AppToken)
			return []string{"failure transport: holds a token"}
		},
	}.run(t)
}

func TestScopes(t *testing.T) {
	for scope, want := range map[string][]string{
		"chat:write":      {"failure scopes: lacks chat:write"},
		"channels:read":   {"warning scopes: lacks channels:read", "skipped channel: channels:read"},
		"usergroups:read": {"failure scopes: lacks usergroups:read", "failure groups: S0LEADS: missing_scope", "skipped quorum: wipe"},
		"users:read": {"failure scopes: lacks users:read", "failure groups: groups.admins", "failure groups: groups.leads", "failure groups: groups.ops",
			"skipped devices", "skipped quorum", "skipped leavers"},
	} {
		t.Run(scope, func(t *testing.T) {
			newClinic(t, slacksim.Options{Scopes: slices.DeleteFunc(deploy.Scopes(), func(s string) bool { return s == scope })}).want(want...)
		})
	}
	newClinic(t, slacksim.Options{Scopes: append(deploy.Scopes(), "im:history")}).want("warning scopes: more than Countersign needs: im:history")
	newClinic(t, slacksim.Options{Scopes: []string{}}).want("warning scopes: listed no scopes", "skipped channel",
		"failure groups", "failure groups", "failure groups", "skipped devices", "skipped quorum", "skipped leavers")
}

func TestClock(t *testing.T) {
	c := newClinic(t, slacksim.Options{})
	for skew, want := range map[time.Duration][]string{
		3 * time.Second:   nil,
		-3 * time.Second:  nil,
		50 * time.Second:  {"warning clock: behind Slack's"},
		-50 * time.Second: {"warning clock: ahead of Slack's"},
		6 * time.Minute:   {"failure clock: behind Slack's"},
		-6 * time.Minute:  {"failure clock: ahead of Slack's"},
	} {
		c.sim.SetSkew(skew)
		c.want(want...)
	}
}

func TestChannel(t *testing.T) {
	cases{
		"unknown": func(c *clinic) []string {
			c.edit("C0APPROVALS", "CREPLACEME")
			return []string{"failure channel: CREPLACEME does not exist"}
		},
		"not joined": func(c *clinic) []string {
			c.sim.Leave("C0APPROVALS", slacksim.BotUserID)
			return []string{"failure channel: not in #approvals (C0APPROVALS); fix: type /invite @countersign"}
		},
		"archived and shared": func(c *clinic) []string {
			c.sim.SetChannel(slacksim.Channel{ID: "C0APPROVALS", Private: true, Archived: true, Shared: true})
			return []string{"failure channel: is archived", "warning channel: another organisation"}
		},
		"each of the others, once": func(c *clinic) []string {
			c.edit("mode: socket", "mode: socket, notices: C0NOTICES")
			c.text += "    channel: C0PRIVATE\n  again: {title: T, requesters: ops, approvals: 0, channel: C0PRIVATE, run: {command: [go]}}\n"
			return []string{"failure channel: into slack.notices", "failure channel: into operations.wipe.channel"}
		},
		"Slack stumbles": func(c *clinic) []string {
			c.sim.Fail("conversations.info", "internal_error", 1)
			return []string{"failure channel: the trouble is at Slack"}
		},
	}.run(t)
}

func TestPeople(t *testing.T) {
	cases{
		"accounts that can do nothing": func(c *clinic) []string {
			c.edit("[U0CAL]", "[U0CAL, U0DDD, U0EEE, U0FFF, U0GGG, U0HHH]")
			for _, user := range []slacksim.User{{ID: "U0DDD", Kind: slacksim.Guest}, {ID: "U0EEE", Kind: slacksim.Bot}, {ID: "U0FFF", Deactivated: true}, {ID: "U0GGG", Kind: slacksim.Outsider}} {
				c.sim.SetUser(user)
			}
			return []string{"warning groups: U0DDD (u0ddd) is a guest", "warning groups: U0EEE (u0eee) is a bot", "warning groups: U0FFF (u0fff) is deactivated",
				"warning groups: U0GGG (u0ggg) is from another", "warning groups: does not know U0HHH"}
		},
		"a guest's device does not count": func(c *clinic) []string {
			c.sim.SetUser(slacksim.User{ID: "U0BEN", Kind: slacksim.Guest})
			return []string{"warning groups: groups.admins", "warning groups: groups.leads", "warning quorum: only one admin", "failure quorum: wipe needs 2 approvals, but only 1"}
		},
		"no such user group": func(c *clinic) []string {
			c.edit("S0LEADS", "S0TYPO")
			return []string{"failure groups: S0TYPO does not exist", "failure quorum: only 0 of leads"}
		},
		"empty user group": func(c *clinic) []string {
			c.sim.SetGroup("S0LEADS")
			return []string{"warning groups: S0LEADS is empty", "failure quorum: only 0 of leads"}
		},
		"a user group that could be empty or missing": func(c *clinic) []string {
			c.edit("S0LEADS", "S0TYPO")
			c.sim.Fail("usergroups.users.list", "internal_error", 1)
			return []string{"failure groups: cannot check whether the user group S0TYPO is empty or missing", "failure quorum: only 0 of leads"}
		},
		"user group that is not listed": func(c *clinic) []string {
			c.sim.UnlistGroup("S0LEADS")
			return []string{"failure groups: S0LEADS has members, but", "failure quorum: only 0 of leads"}
		},
		"free plan": func(c *clinic) []string {
			c.sim.Fail("usergroups.list", "plan_upgrade_required", 1)
			return []string{"failure groups: a paid plan", "skipped quorum: wipe"}
		},
		"a rate limit is waited out": func(c *clinic) []string {
			c.sim.Fail("users.info", slacksim.RateLimited, 1)
			c.sim.Fail("usergroups.list", slacksim.RateLimited, 1)
			return healthy
		},
		"no device, and only one": func(c *clinic) []string {
			c.changePerson("U0CAL", func(p *gate.Person) { p.Devices = nil })
			c.changePerson("U0BEN", func(p *gate.Person) { p.Devices = p.Devices[:1] })
			return []string{"warning devices: no device: U0CAL (u0cal);", "warning devices: only one device: U0BEN (u0ben);", "warning quorum: nobody in ops"}
		},
		"a weak key": func(c *clinic) []string {
			c.changePerson("U0BEN", func(p *gate.Person) { _, p.Devices[1] = gatetest.WeakDevice() })
			return []string{"failure devices: anybody can compute a key that is enrolled for U0BEN", "warning devices: only one device: U0BEN"}
		},
		"suspended": func(c *clinic) []string {
			c.changePerson("U0BEN", func(p *gate.Person) { p.Suspended = true })
			return []string{"warning devices: suspended: U0BEN", "warning quorum: only one admin", "failure quorum: only 1 of leads"}
		},
		"locked for a while": func(c *clinic) []string {
			c.changePerson("U0BEN", func(p *gate.Person) { p.Attempts.LockedUntil = time.Now().Add(time.Hour) })
			return []string{"warning devices: locked out: U0BEN"}
		},
		"a requester is needed as an approver": func(c *clinic) []string {
			c.edit("[U0CAL]", "[U0CAL, U0ADA]")
			return []string{"warning quorum: by U0ADA (u0ada) would have too few"}
		},
		"one rule needs somebody twice": func(c *clinic) []string {
			c.text += "    rules: [{requester_in: ops}]\n  both: {title: T, requesters: ops, run: {command: [go]}, rules: [{approvals: {leads: 2, admins: 1}}]}\n"
			return []string{"failure quorum: both (otherwise) needs 3 approvals, but only 2 of leads and admins"}
		},
		"nobody else could review": func(c *clinic) []string {
			c.sim.SetGroup("S0REVIEW", "U0CAL")
			c.edit("  ops:", "  review: [S0REVIEW]\n  ops:")
			c.text += "    break_glass: {requesters: ops, reviewers: review}\n"
			return []string{"warning quorum: breaking glass on wipe by U0CAL"}
		},
		"a pipeline needs no requester": func(c *clinic) []string {
			c.edit("    requesters: ops\n", "")
			c.edit("command: [go, version]", "caller: true")
			return healthy
		},
	}.run(t)
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	c := newClinic(t, slacksim.Options{})
	c.sim.SetUser(slacksim.User{ID: "U0CAL", RealName: "Cal\x1b[2K\nok", Kind: slacksim.Guest})
	if text := c.want("warning groups: U0CAL", "warning quorum").String(); strings.Contains(text, "\x1b") || strings.Contains(text, "\nok)") {
		t.Errorf("the name is printed raw: %q", text)
	}
}

func TestDatabase(t *testing.T) {
	cases{
		"new": func(c *clinic) []string {
			check(c.t, os.Remove(c.file()))
			return newDatabase
		},
		"no folder": func(c *clinic) []string {
			c.edit("countersign.db", "missing/countersign.db")
			return append([]string{"failure database: folder"}, withoutDatabase...)
		},
		"not a database": func(c *clinic) []string {
			check(c.t, os.WriteFile(c.file(), []byte(sampleConfig), 0o600))
			return append([]string{"failure database: not a database"}, withoutDatabase...)
		},
		"newer": func(c *clinic) []string {
			db, err := sql.Open("sqlite", c.file())
			check(c.t, err)
			defer db.Close()
			_, err = db.Exec(`INSERT INTO countersign_schema (version_id, is_applied) VALUES (9999, 1)`)
			check(c.t, err)
			return append([]string{"failure database: run the version that last used it"}, withoutDatabase...)
		},
		"no master key": func(c *clinic) []string {
			c.setSecret(secret.MasterKeyVar, "")
			return []string{"failure master-key: is not set"}
		},
		"wrong master key": func(c *clinic) []string {
			c.setSecret(secret.MasterKeyVar, strings.Repeat("6b", 32))
			return []string{"failure master-key: another master key"}
		},
		"retired": func(c *clinic) []string {
			c.changeSite(func(site *gate.Installation) { site.Retired = true })
			return []string{"failure database: retired"}
		},
		"a frozen backup": func(c *clinic) []string {
			c.changeSite(func(site *gate.Installation) {
				site.Backup, site.Freeze = true, &gate.Freeze{By: "U0ADA", Since: time.Unix(0, 0)}
			})
			return []string{"warning database: is a backup", "warning freeze: U0ADA froze all new runs at 1970-01-01T00:00:00Z"}
		},
		"stuck outbox": func(c *clinic) []string {
			c.update(func(tx gate.Tx) error {
				return tx.AddMessage("old", outbox.Message{Kind: outbox.Checkpoint}, time.Now().Add(-90*time.Minute))
			})
			return []string{"warning outbox: has waited for 1h3"}
		},
		"unknown outcome": func(c *clinic) []string {
			c.addRequest(request.Unknown, time.Now())
			return []string{"warning requests: /countersign settle R1"}
		},
		"overdue": func(c *clinic) []string {
			c.addRequest(request.Running, time.Now().Add(-time.Hour))
			return []string{"warning requests: overdue for 1 request"}
		},
		"running": func(c *clinic) []string {
			c.addRequest(request.Running, time.Now().Add(time.Hour))
			return healthy
		},
	}.run(t)
}

func TestPostgreSQL(t *testing.T) {
	server := pgtest.Start(t, "fsync = off")
	c := newClinic(t, slacksim.Options{})
	c.setSecret("PGPASSWORD", "a sample password")
	c.edit("countersign.db", server.Database(t))
	c.want(newDatabase...)
	c.enrol()
	c.want()
	check(t, server.Stop())
	c.want(append([]string{"failure database: that PostgreSQL is up"}, withoutDatabase...)...)
}

func TestSteps(t *testing.T) {
	const webhook = "webhook: https://hooks.example.com/wipe"
	cases{
		"programs": func(c *clinic) []string {
			check(c.t, os.WriteFile(filepath.Join(c.dir, "notes.txt"), nil, 0o600))
			c.edit("run: {command: [go, version]}", "preview: {command: [./missing]}\n    run: {command: [./notes.txt], env: [SAMPLE_UNSET]}\n    revert: {after: 1h, command: [not-in-path]}")
			return []string{"failure steps: wipe.preview: the program ./missing does not exist", "failure steps: wipe.run: the program ./notes.txt is not an executable",
				"warning steps: SAMPLE_UNSET is not set", "failure steps: wipe.revert: the program not-in-path is not in PATH"}
		},
		"no webhook secret": func(c *clinic) []string {
			c.edit("command: [go, version]", webhook)
			return []string{"failure steps: COUNTERSIGN_WEBHOOK_SECRET is not set"}
		},
		"short webhook secret": func(c *clinic) []string {
			c.edit("command: [go, version]", webhook)
			c.setSecret("COUNTERSIGN_WEBHOOK_SECRET", "c2hvcnQ=")
			return []string{"failure steps: at least 24 random bytes"}
		},
	}.run(t)
}

func TestPublicURL(t *testing.T) {
	serve := func(preflight int, sends bool, want ...string) func(*clinic) []string {
		return func(c *clinic) []string {
			mux := http.NewServeMux()
			server := httptest.NewServer(mux)
			c.t.Cleanup(server.Close)
			page, err := responder.For(map[bool]string{true: server.URL}[sends])
			check(c.t, err)
			mux.Handle("/respond", page)
			mux.HandleFunc(responder.AnswersPath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(preflight) })
			c.edit("groups:", "public_url: "+server.URL+"/\ngroups:")
			return want
		}
	}
	cases{
		"in order":                  serve(http.StatusNoContent, true),
		"the proxy lacks the route": serve(http.StatusNotFound, true, "warning public-url: the status is 404"),
		"the page is for no server": serve(http.StatusNoContent, false, "warning public-url: respond --page --server"),
	}.run(t)
}
