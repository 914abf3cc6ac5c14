// Package describe puts the parts of a policy into words.
package describe

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

// Quorum returns "1 of finance and 1 of security", or "no approval".
func Quorum(quorum config.Quorum) string {
	var parts []string
	for _, seats := range quorum {
		if seats.Count > 0 {
			parts = append(parts, fmt.Sprintf("%d of %s", seats.Count, seats.Group))
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "no approval")
}

// Groups returns "finance and security".
func Groups(quorum config.Quorum) string {
	var names []string
	for _, seats := range quorum {
		names = append(names, string(seats.Group))
	}
	return strings.Join(names, " and ")
}

// When returns "if amount is at most 500.00", or "otherwise" for a rule that matches every request.
func When(op *config.Operation, rule config.Rule) string {
	var parts []string
	if rule.RequesterIn != "" {
		parts = append(parts, "the requester is in "+string(rule.RequesterIn))
	}
	for _, c := range rule.When {
		switch p, _ := op.Param(c.Param); {
		case len(c.Values) > 0:
			parts = append(parts, c.Param+" is "+strings.Join(c.Values, " or "))
		case c.Pattern != "":
			parts = append(parts, c.Param+" matches "+c.Pattern)
		case p.List > 0:
			parts = append(parts, "the number of "+c.Param+" is "+Range(config.Param{}, c.Min, c.Max))
		default:
			parts = append(parts, c.Param+" is "+Range(p, c.Min, c.Max))
		}
	}
	if rule.During != nil {
		parts = append(parts, "it starts during "+rule.During.Name)
	}
	if len(parts) == 0 {
		return "otherwise"
	}
	return "if " + strings.Join(parts, " and ")
}

// Cancellation says what becomes of a request that starts under another rule than its own, or under none.
func Cancellation(rule *config.Rule, certain bool) string {
	words := "no rule allows it"
	if rule != nil {
		if words = "the rules ask for " + Quorum(rule.Quorum); rule.Delay > 0 {
			words += ", with a veto window of " + Duration(rule.Delay)
		}
	}
	if words += ", so it would be cancelled"; !certain {
		words += " unless those who approve it meet that too"
	}
	return words
}

// Range spells bounds that are in the units of p.
func Range(p config.Param, least, most int64) string {
	spell := func(n int64) string {
		if p.Kind == config.DurationParam {
			return quantity.Duration(time.Duration(n))
		}
		if p.Kind == config.TextParam {
			return quantity.Bytes(int(n))
		}
		return quantity.Decimal(n, p.Decimals)
	}
	switch {
	case most == math.MaxInt64:
		return "at least " + spell(least)
	case least == 0:
		return "at most " + spell(most)
	}
	return spell(least) + " to " + spell(most)
}

// Hours returns "09:00 to 16:00".
func Hours(s *config.Schedule) string {
	clock := func(d time.Duration) string { return fmt.Sprintf("%02d:%02d", d/time.Hour, d%time.Hour/time.Minute) }
	return clock(s.From) + " to " + clock(s.To)
}

// Duration returns "1d12h", for people to read. [quantity.Duration], which also spells
// the values that they sign, returns "36h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < day:
		return quantity.Duration(d)
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dd%s", d/day, quantity.Duration(d%day))
}

// Sources names a group's user groups and look-ups.
func Sources(sources []config.Entry) string {
	var userGroups, lookUps []config.Entry
	for _, source := range sources {
		if source.IsUserGroup() {
			userGroups = append(userGroups, source)
		} else {
			lookUps = append(lookUps, source)
		}
	}
	var kinds []string
	if userGroups != nil {
		kinds = append(kinds, "Slack user groups ("+phrase.Join(userGroups, ", ")+")")
	}
	if lookUps != nil {
		kinds = append(kinds, "look-ups ("+phrase.Join(lookUps, ", ")+")")
	}
	return strings.Join(kinds, " and ")
}
