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

// Shared returns the configuration without what replicas may differ in, such as a
// database URL, which may hold a password.
func (p *Policy) Shared() *config.Config {
	shared := *p.Config
	shared.Dir, shared.Database, shared.Listen, shared.MetricsListen, shared.Slack.APIURL = "", "", "", "", ""
	return &shared
}

// Describe tells an auditor who could do what from then on. Its forms are stored in
// the log and read by [ReadRecord], so a new fact takes a new key.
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
		var params []string
		for _, param := range op.Params {
			params = append(params, param.Name+":"+string(param.Kind))
		}
		facts["params."+string(op.Name)], facts["terms."+string(op.Name)] = strings.Join(params, " "), describeTerms(&op)
	}
	for _, t := range p.OIDC {
		facts[TrustPrefix+t.Name] = fmt.Sprintf("issuer %s, audience %s, claims %s, operations %v, actors %s, allow_unmapped %v",
			t.Issuer, t.Audience, request.Marshal(t.Claims), t.Operations, request.Marshal(t.Actors), t.AllowUnmapped)
	}
	return facts
}

// describeTerms says what else bears on who can let an operation start.
func describeTerms(op *config.Operation) string {
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if op.Run.Caller {
		say("Only a pipeline can ask.")
	}
	if glass := op.BreakGlass; glass != nil {
		say("Members of %s may break glass, which %s reviews within %s.", glass.Requesters, glass.Reviewers, describe.Duration(glass.ReviewWithin))
	}
	for _, name := range op.Exclude {
		say("Whoever is named as %s cannot approve.", name)
	}
	if op.Signed {
		say("Answers must be signed.")
	}
	if op.Executor != nil {
		say("The executor %s runs it, and has groups of its own.", op.Executor.Name)
	}
	for i, rule := range op.AllRules() {
		if rule.Delay > 0 && len(op.Rules) > 1 {
			say("Rule %d has a veto window of %s.", i+1, describe.Duration(rule.Delay))
		} else if rule.Delay > 0 {
			say("It has a veto window of %s.", describe.Duration(rule.Delay))
		}
	}
	if op.Window != nil {
		say("It starts only within its window.")
	}
	return strings.Join(sentences, " ")
}
