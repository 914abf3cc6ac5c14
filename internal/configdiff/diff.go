// Package configdiff says what changed between two configurations, and which
// changes make anything easier to run. What it cannot compare counts as easier.
// The same reasoning finds faults in the rules of one configuration: see
// [Shadowed], [Gap] and [LaxerForPipeline].
//
// Its words go to Slack and the audit log, so they leave out commands and the
// addresses of databases and webhooks, which may hold credentials.
package configdiff

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// Compare lists the changes from one configuration to the next.
func Compare(before, after *config.Config) []Change {
	d := diff{before: before, after: after, changes: &[]Change{}}
	d.installation()
	d.at("verification").verification(before.Verification, after.Verification)
	number(d.at("limits.user_requests_per_minute"), before.Limits.UserRequestsPerMinute, after.Limits.UserRequestsPerMinute, more)
	number(d.at("limits.requests_per_minute"), before.Limits.RequestsPerMinute, after.Limits.RequestsPerMinute, more)
	d.at("retention.output").retention(before.Retention.Output, after.Retention.Output)
	d.at("groups").groups()
	d.at("screening.group").role(before.Screening, after.Screening)
	d.at("operations").operations()
	d.at("oidc").trusts()
	d.at("executors").executors()
	if before.Executor != nil && after.Executor != nil {
		d.executorFile(before.Executor, after.Executor)
	}
	return *d.changes
}

func (d diff) installation() {
	a, b := d.before, d.after
	text(d.at("site"), a.Site, b.Site, true)
	d.at("folder").unprinted(a.Dir != b.Dir)
	d.at("database").unprinted(a.Database != b.Database)
	text(d.at("listen"), a.Listen, b.Listen, true)
	text(d.at("metrics_listen"), a.MetricsListen, b.MetricsListen, b.MetricsListen != "")
	text(d.at("responder_url"), a.ResponderURL, b.ResponderURL, b.ResponderURL != "")
	text(d.at("public_url"), a.PublicURL, b.PublicURL, b.PublicURL != "")
	text(d.at("slack.mode"), a.Slack.Mode, b.Slack.Mode, true)
	text(d.at("slack.channel"), a.Slack.Channel, b.Slack.Channel, true)
	d.at("slack.notices").channel(a.Slack.Notices, b.Slack.Notices)
	d.at("slack.api_url").unprinted(a.Slack.APIURL != b.Slack.APIURL)
}

// channel compares a channel that defaults to slack.channel. Any change weakens,
// since another channel has other readers.
func (d diff) channel(before, after config.ChannelID) {
	if before != after {
		text(d, cmp.Or(before, d.before.Slack.Channel), cmp.Or(after, d.after.Slack.Channel), true)
	}
}

func (d diff) verification(a, b config.Verification) {
	d.at("challenge_ttl").duration(a.ChallengeTTL, b.ChallengeTTL, more)
	d.at("midnight_grace").duration(a.MidnightGrace, b.MidnightGrace, more)
	number(d.at("max_attempts"), a.MaxAttempts, b.MaxAttempts, more)
	d.at("window").duration(a.Window, b.Window, less)
	d.at("lockout").duration(a.Lockout, b.Lockout, less)
}

// retention weakens when it deletes evidence sooner. Zero deletes nothing.
func (d diff) retention(before, after time.Duration) {
	if d.optional(before > 0, after > 0, true, false) {
		d.duration(before, after, less)
	}
}

func (d diff) groups() {
	hasRole, escapable := roles(d.after), d.escapable()
	for _, name := range keysOfBoth(d.before.Groups, d.after.Groups) {
		a, had := d.before.Groups[name]
		b, has := d.after.Groups[name]
		switch at := d.at(string(name)); {
		case has && !had: // whatever gives it a role is a change of its own
			at.add(false, "added, with %s", cmp.Or(phrase.Join(members(b), ", "), "nobody"))
		case !has:
			at.add(false, "removed")
		default:
			set(at, members(a), members(b), hasRole[name], escapable[name])
			if !slices.Equal(laterCalls(a), laterCalls(b)) {
				at.add(false, "who is called later changed, to %s", cmp.Or(phrase.Join(laterCalls(b), ", "), "nobody"))
			}
		}
	}
}

func members(g config.Group) (ids []string) {
	for _, id := range g.Users {
		ids = append(ids, string(id))
	}
	for _, id := range g.UserGroups {
		ids = append(ids, string(id))
	}
	for _, l := range g.LookUps { // a changed look-up counts as a new one, since it could print anybody
		ids = append(ids, fmt.Sprintf("the look-up %s (%.8s)", l.Step.Command[0], request.LookUpKey(l)))
	}
	return ids
}

func laterCalls(g config.Group) (calls []string) {
	for _, call := range g.Later {
		if call.After == config.NeverCalled {
			calls = append(calls, string(call.Group)+" never")
		} else {
			calls = append(calls, fmt.Sprintf("%s after %s", call.Group, quantity.Duration(call.After)))
		}
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

// roles returns the groups whose members can do anything.
func roles(c *config.Config) map[config.GroupName]bool {
	used := map[config.GroupName]bool{config.Admins: true, c.Screening: true}
	for _, op := range c.Operations {
		used[op.Requesters] = true
		if b := op.BreakGlass; b != nil {
			used[b.Requesters], used[b.Reviewers] = true, true
		}
		for _, rule := range op.AllRules() {
			used[rule.RequesterIn] = true
			for _, seats := range rule.Quorum {
				used[seats.Group] = true
			}
		}
	}
	return used
}

// within reports whether the new group has nobody whom the old one lacked. A
// group that keeps its name is judged once, under groups.
func (d diff) within(after, before config.GroupName) bool {
	return after == before || len(without(members(d.after.Groups[after]), members(d.before.Groups[before]))) == 0
}

func (d diff) role(before, after config.GroupName) {
	text(d, before, after, !d.within(after, before))
}
