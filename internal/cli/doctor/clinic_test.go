package doctor_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/doctor"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

const sampleConfig = `
site: test-site
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS, api_url: "API_URL"}
groups:
  admins: [U0ADA, U0BEN]
  ops: [U0CAL]
  leads: [S0LEADS]
operations:
  wipe:
    title: Wipe
    requesters: ops
    approvers: leads
    approvals: 2
    run: {command: [go, version]}
`

var everybody = []gate.UserID{"U0ADA", "U0BEN", "U0CAL"}

// A clinic is an installation with nothing wrong, until a test spoils it.
type clinic struct {
	t      *testing.T
	sim    *slacksim.Sim
	dir    string
	text   string
	hidden []string // every secret that was ever set
}

func newClinic(t *testing.T, options slacksim.Options) *clinic {
	sim, err := slacksim.Start(options)
	check(t, err)
	t.Cleanup(sim.Close)
	c := &clinic{t: t, sim: sim, dir: t.TempDir(), text: strings.Replace(sampleConfig, "API_URL", sim.APIURL(), 1)}
	for _, variable := range append(sim.Env(), secret.MasterKeyVar+"="+strings.Repeat("5a", 32), "COUNTERSIGN_WEBHOOK_SECRET=") {
		name, value, _ := strings.Cut(variable, "=")
		c.setSecret(name, value)
	}
	sim.SetChannel(slacksim.Channel{ID: "C0APPROVALS", Name: "approvals"})
	sim.Join("C0APPROVALS", slacksim.BotUserID)
	sim.SetGroup("S0LEADS", "U0ADA", "U0BEN")
	for _, id := range everybody {
		sim.SetUser(slacksim.User{ID: id})
	}
	c.enrol()
	return c
}

func (c *clinic) setSecret(name, value string) {
	c.t.Setenv(name, value)
	c.t.Setenv(name+"_FILE", "")
	if value != "" {
		c.hidden = append(c.hidden, value)
	}
}

func (c *clinic) edit(old, replacement string) {
	c.t.Helper()
	if !strings.Contains(c.text, old) {
		c.t.Fatalf("the configuration has no %q", old)
	}
	c.text = strings.Replace(c.text, old, replacement, 1)
}

func (c *clinic) config() *config.Config {
	c.t.Helper()
	cfg, err := config.Parse("countersign.yaml", []byte(c.text), c.dir)
	check(c.t, err)
	return cfg
}

// enrol gives everybody two devices.
func (c *clinic) enrol() {
	db, err := store.Open(c.t.Context(), c.config().Database)
	check(c.t, err)
	defer db.Close()
	master, err := secret.MasterKeyFromEnv()
	check(c.t, err)
	g, err := gate.Open(c.t.Context(), gate.Options{Config: c.config(), Store: db, MasterKey: master})
	check(c.t, err)
	for _, id := range everybody {
		for _, device := range []gate.UserID{id + " phone", id + " laptop"} {
			check(c.t, g.Host("test").Enroll(c.t.Context(), id, gatetest.Device(device).Public().String()))
		}
	}
}

func (c *clinic) update(fn func(gate.Tx) error) {
	db, err := store.Open(c.t.Context(), c.config().Database)
	check(c.t, err)
	defer db.Close()
	check(c.t, db.Update(c.t.Context(), fn))
}

func (c *clinic) changeSite(change func(*gate.Installation)) {
	c.update(func(tx gate.Tx) error {
		site, err := tx.Installation()
		check(c.t, err)
		change(&site)
		return tx.SaveInstallation(site)
	})
}

func (c *clinic) changePerson(id gate.UserID, change func(*gate.Person)) {
	c.update(func(tx gate.Tx) error {
		p, err := tx.Person(id)
		check(c.t, err)
		change(p)
		return tx.SavePerson(p)
	})
}

func (c *clinic) addRequest(state request.State, expires time.Time) {
	c.update(func(tx gate.Tx) error {
		return tx.SaveRequest(&request.Request{ID: "R1", Terms: request.Terms{Requester: "U0CAL"}, State: state, Created: expires.Add(-time.Hour), Expires: expires})
	})
}

func (c *clinic) file() string { return filepath.Join(c.dir, "countersign.db") }

// want examines the installation. Each line is "status check: part of the
// message", and together they are all the findings that are not ok.
func (c *clinic) want(lines ...string) *doctor.Report {
	c.t.Helper()
	before, errBefore := os.ReadFile(c.file())
	report := doctor.Examine(c.t.Context(), c.config())
	if after, err := os.ReadFile(c.file()); !slices.Equal(before, after) || (err == nil) != (errBefore == nil) {
		c.t.Error("the database file has changed")
	}
	c.wantDiscretion(report)

	var got []string
	counts := map[doctor.Status]int{}
	for _, f := range report.Findings {
		counts[f.Status]++
		if (f.Fix != "") != (f.Status == doctor.Warning || f.Status == doctor.Failure) {
			c.t.Errorf("exactly the warnings and failures must name a fix: %+v", f)
		}
		if f.Status != doctor.OK {
			got = append(got, string(f.Status)+" "+string(f.Check)+": "+f.Message+"; fix: "+f.Fix)
		}
	}
	matches := func(finding, line string) bool {
		head, part, _ := strings.Cut(line, ": ")
		return strings.HasPrefix(finding, head+": ") && strings.Contains(finding, part)
	}
	if !slices.EqualFunc(got, lines, matches) || report.Failures != counts[doctor.Failure] || report.Warnings != counts[doctor.Warning] {
		c.t.Errorf("got\n%s\nwant\n%s", report, strings.Join(lines, "\n"))
	}
	return report
}

func (c *clinic) wantDiscretion(report *doctor.Report) {
	c.t.Helper()
	asJSON, err := json.Marshal(report)
	check(c.t, err)
	for _, hidden := range append(c.hidden, "/link/") { // a socket's address is a credential too
		if strings.Contains(report.String()+string(asJSON), hidden) {
			c.t.Errorf("the report holds the secret %q", hidden)
		}
	}
	reads := []string{"auth.test", "apps.connections.open", "conversations.info", "users.info", "users.list", "usergroups.list", "usergroups.users.list"}
	for _, record := range c.sim.Traffic() {
		if !slices.Contains(reads, record.Name) {
			c.t.Errorf("%s was called", record.Name)
		}
	}
	if violations := c.sim.Violations(slacksim.MissingScope); len(violations) > 0 || c.sim.Connections() > 0 {
		c.t.Errorf("Slack saw %d sockets, and would object to %v", c.sim.Connections(), violations)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
