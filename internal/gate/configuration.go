package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// Operation finds a configured or built-in operation, in any letter case.
func (g *Gate) Operation(name config.OperationName) (*config.Operation, error) {
	if op, ok := g.cfg.Operation(name); ok {
		return op, nil
	}
	if b, ok := builtins[config.OperationName(strings.ToLower(string(name)))]; ok {
		if b.Name == Loosen {
			b.Requesters = g.cfg.Screening
		}
		return &b.Operation, nil
	}
	return nil, refuse(NotFound, "There is no such operation.")
}

// rules is the configuration without what replicas may differ in, such as a
// database URL, which may hold a password.
func (g *Gate) rules() *config.Config {
	rules := *g.cfg
	rules.Dir, rules.Database, rules.Listen, rules.MetricsListen, rules.Slack.APIURL = "", "", "", "", ""
	return &rules
}

// WouldSupersede reports whether AdoptConfig would make other servers step aside.
func (g *Gate) WouldSupersede(ctx context.Context) (bool, error) {
	return fetch(ctx, g, func(tx *readTx) (bool, error) {
		return tx.site().Config != "" && tx.site().Config != digestOf(g.rules()), nil
	})
}

// AdoptConfig makes this gate's configuration the database's, and voids the open
// requests whose operation has changed. A server calls it before it serves.
func (g *Gate) AdoptConfig(ctx context.Context) error {
	rules := g.rules()
	now := digestOf(rules)
	g.adopted.Store(&now)
	// A commit that failed may have been saved, and have superseded every server.
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	return databaseBackoff.Do(ctx, func() (again bool, err error) {
		err = g.writeAnyway(ctx, func(tx *writeTx) error {
			if last := tx.site().Config; last != now {
				tx.site().Config = now
				tx.saveSite()
				tx.recordConfig(rules, last == "")
			}
			for _, r := range tx.open(everyone) {
				if g.redefined(r) {
					tx.void(r, explain(r, request.Redefined).Message)
				}
			}
			return nil
		})
		return passing(err), err
	})
}

// recordConfig logs a new configuration, and announces how it differs from the
// last, which is kept encrypted since a webhook's address may hold a secret.
func (tx *writeTx) recordConfig(rules *config.Config, first bool) {
	const place = "configuration"
	entry := audit.Entry{Event: audit.ConfigChanged, Detail: "configuration " + string(tx.site().Config), Params: tx.describeConfig()}
	stored, err := tx.db.Configuration()
	tx.fail(err)
	var public []string
	if last := decrypt[config.Config](tx.Gate, place, stored); last != nil {
		for _, change := range configdiff.Compare(last, rules) {
			entry.Changes = append(entry.Changes, change.String())
			if isPrivate(change, last) || isPrivate(change, rules) {
				change.Words = "changed"
			}
			public = append(public, change.String())
		}
	} else if !first {
		public = []string{"It cannot be compared with the last, which is from before a rekey or an upgrade."}
	}
	tx.fail(tx.db.SaveConfiguration(encrypt(tx.Gate, place, rules)))
	if announced := tx.record(server, entry); len(public) > 0 {
		announced.Changes, announced.Params = public, nil
		tx.queue(outbox.Message{Kind: outbox.Event, Entry: announced})
	}
}

// isPrivate reports whether a change could show values of an operation that has its own channel.
func isPrivate(change configdiff.Change, cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Operations, func(op config.Operation) bool {
		return op.Channel != "" && strings.HasPrefix(change.Setting+".", "operations."+string(op.Name)+".")
	})
}

// describeConfig tells an auditor who could do what from then on.
func (g *Gate) describeConfig() map[string]string {
	facts := map[string]string{
		"site": g.cfg.Site, "channel": string(g.cfg.Slack.Channel), "responder_url": g.cfg.ResponderURL, "public_url": g.cfg.PublicURL,
		"screening": string(g.cfg.Screening), "verification": fmt.Sprintf("%+v", g.cfg.Verification),
	}
	for name, group := range g.cfg.Groups {
		facts["group."+string(name)] = fmt.Sprintf("users %v, user groups %v", group.Users, group.UserGroups)
	}
	for _, op := range g.cfg.Operations {
		var rules []string
		for _, rule := range op.AllRules() {
			rules = append(rules, describe.Quorum(rule.Quorum)+" "+describe.When(&op, rule))
		}
		facts["operation."+string(op.Name)] = fmt.Sprintf("requesters %s, %s, definition %.18s", op.Requesters, strings.Join(rules, "; "), g.definitions[op.Name])
	}
	for _, t := range g.cfg.OIDC {
		facts[TrustPrefix+t.Name] = fmt.Sprintf("issuer %s, audience %s, claims %s, operations %v, actors %s, allow_unmapped %v",
			t.Issuer, t.Audience, marshal(t.Claims), t.Operations, marshal(t.Actors), t.AllowUnmapped)
	}
	return facts
}

func (g *Gate) allGroups() []config.GroupName { return slices.Sorted(maps.Keys(g.cfg.Groups)) }
