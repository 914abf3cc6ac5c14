package policy

import (
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// TrustPrefix starts the name under which a trust's jobs ask. No stored token's name has a dot.
const TrustPrefix = "oidc."

// Rules returns the configuration without what replicas may differ in, such as a
// database URL, which may hold a password.
func (p *Policy) Rules() *config.Config {
	rules := *p.Config
	rules.Dir, rules.Database, rules.Listen, rules.MetricsListen, rules.Slack.APIURL = "", "", "", "", ""
	return &rules
}

// Describe tells an auditor who could do what from then on.
func (p *Policy) Describe() map[string]string {
	facts := map[string]string{
		"site": p.Site, "channel": string(p.Slack.Channel), "responder_url": p.ResponderURL, "public_url": p.PublicURL,
		"screening": string(p.Screening), "verification": fmt.Sprintf("%+v", p.Verification),
	}
	for name, group := range p.Groups {
		facts["group."+string(name)] = fmt.Sprintf("users %v, user groups %v", group.Users, group.UserGroups)
		for _, l := range group.LookUps {
			facts["group."+string(name)] += fmt.Sprintf(", look-up %s %.16s", l.Entry, request.LookUpKey(l))
		}
	}
	for _, op := range p.Operations {
		var rules []string
		for _, rule := range op.AllRules() {
			rules = append(rules, describe.Quorum(rule.Quorum)+" "+describe.When(&op, rule))
		}
		facts["operation."+string(op.Name)] = fmt.Sprintf("requesters %s, %s, definition %.18s", op.Requesters, strings.Join(rules, "; "), p.definitions[op.Name])
		if op.ConfirmByLink {
			facts["operation."+string(op.Name)] += ", confirm link"
		}
	}
	for _, t := range p.OIDC {
		facts[TrustPrefix+t.Name] = fmt.Sprintf("issuer %s, audience %s, claims %s, operations %v, actors %s, allow_unmapped %v",
			t.Issuer, t.Audience, request.Marshal(t.Claims), t.Operations, request.Marshal(t.Actors), t.AllowUnmapped)
	}
	return facts
}
