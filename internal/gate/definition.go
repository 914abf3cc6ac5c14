package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
)

// A digest is the SHA-256 of a value's JSON, in hex.
type digest string

func digestOf[T any](v T) digest {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // only plain data is digested
	}
	sum := sha256.Sum256(data)
	return digest(hex.EncodeToString(sum[:]))
}

func definitions(cfg *config.Config) map[config.OperationName]digest {
	all := map[config.OperationName]digest{}
	for _, op := range cfg.Operations {
		all[op.Name] = digestOf(op)
	}
	for name := range builtins {
		all[name] = "builtin"
	}
	all[Loosen] = digestOf(cfg.Screening)
	return all
}

const whyRedefined = "The operation's definition changed after the request was made, so the request is void."

func (g *Gate) redefined(r *Request) bool { return g.definitions[r.Operation] != r.Definition }

// Operation finds a configured or built-in operation, in any letter case.
func (g *Gate) Operation(name config.OperationName) (*config.Operation, error) {
	if op, ok := g.cfg.Operation(name); ok {
		return op, nil
	}
	if b, ok := builtins[config.OperationName(strings.ToLower(string(name)))]; ok {
		op := b.Operation
		if op.Name == Loosen {
			op.Requesters = g.cfg.Screening
		}
		return &op, nil
	}
	return nil, refuse(NotFound, "There is no such operation.")
}

// AdoptConfig records the configuration if it has changed, and voids the open
// requests whose operation has. A server calls it before it serves.
func (g *Gate) AdoptConfig(ctx context.Context) error {
	rules := *g.cfg
	// Replicas may differ in these, and a database URL may hold a password.
	rules.Dir, rules.Database, rules.Listen, rules.MetricsListen, rules.Slack.APIURL = "", "", "", "", ""
	return g.update(ctx, func(c *change) error {
		if now := digestOf(rules); c.site.Config != now {
			c.site.Config = now
			c.saveSite()
			c.record(server, audit.Entry{Event: audit.ConfigChanged, Detail: "configuration " + string(now), Params: g.describeConfig()})
		}
		for _, r := range c.live(everyone) {
			if r.State.Open() && g.redefined(r) {
				c.void(r, whyRedefined)
			}
		}
		return nil
	})
}

// describeConfig tells an auditor who could do what from then on.
func (g *Gate) describeConfig() map[string]string {
	facts := map[string]string{
		"site": g.cfg.Site, "channel": string(g.cfg.Slack.Channel), "responder_url": g.cfg.ResponderURL,
		"screening": string(g.cfg.Screening), "verification": fmt.Sprintf("%+v", g.cfg.Verification),
	}
	for name, group := range g.cfg.Groups {
		facts["group."+string(name)] = fmt.Sprintf("users %v, user groups %v", group.Users, group.UserGroups)
	}
	for _, op := range g.cfg.Operations {
		facts["operation."+string(op.Name)] = fmt.Sprintf("requesters %s, %d approvals from %q, definition %.16s",
			op.Requesters, op.Approvals, op.Approvers, g.definitions[op.Name])
	}
	return facts
}

func (g *Gate) allGroups() []config.GroupName { return slices.Sorted(maps.Keys(g.cfg.Groups)) }
