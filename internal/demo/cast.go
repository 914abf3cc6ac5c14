package demo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

const bystander slacksim.UserID = "U0SAMPLEBYSTANDER"

var sampleNames = strings.Fields("Ada Ben Cleo Dev Eli Fay Gus Hana Ivo Jun Kai Lea Max Nia Oto Pia Rhea Sam Tao Uma")

// cast picks sample people for a file, and returns its groups with only them in.
// A role is a combination of groups. Each keeps as many people as one request can
// need, but no more than the file lists, so a policy that is short of people shows it.
func cast(file *config.Config) (map[config.GroupName]config.Group, []profile) {
	roles := map[slacksim.UserID][]config.GroupName{}
	entries := map[slacksim.UserID]config.Entry{} // that a sample person stands for
	sources := map[config.Entry][]config.GroupName{}
	for _, name := range slices.Sorted(maps.Keys(file.Groups)) {
		for _, id := range file.Groups[name].Users {
			roles[id] = append(roles[id], name)
		}
		for _, source := range file.Groups[name].Sources() {
			sources[source] = append(sources[source], name)
		}
	}
	for source, role := range sources { // only Slack, or a command that is not run here, knows who is in these
		role, stem := withRequesters(file, role), string(source)
		if !source.IsUserGroup() {
			stem = strings.ToUpper(string(request.DigestOf(source)[:8]))
		}
		for n := range peopleNeeded(file, role) {
			id := slacksim.UserID(fmt.Sprintf("U%.16sN%d", stem, n))
			roles[id], entries[id] = role, source
		}
	}

	groups, taken := map[config.GroupName]config.Group{}, map[string]int{}
	for name := range file.Groups {
		groups[name] = config.Group{Later: map[config.Entry]config.Call{}}
	}
	var people []profile
	add := func(id slacksim.UserID, role string) {
		name := sampleNames[len(people)%len(sampleNames)]
		if round := len(people) / len(sampleNames); round > 0 {
			name += fmt.Sprint(round + 1)
		}
		people = append(people, profile{id, strings.ToLower(name), name, cmp.Or(role, "bystander")})
	}
	named := namedPeople(file)
	ids := slices.Concat(slices.Collect(maps.Keys(roles)), named)
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		role := phrase.Join(roles[id], ", ")
		if taken[role]++; id == bystander || taken[role] > peopleNeeded(file, roles[id]) && !slices.Contains(named, id) {
			continue
		}
		add(id, role)
		for _, name := range roles[id] {
			groups[name] = config.Group{Users: append(groups[name].Users, id), Later: groups[name].Later}
			if call, later := file.Groups[name].Later[cmp.Or(entries[id], config.Entry(id))]; later {
				groups[name].Later[config.Entry(id)] = call
			}
		}
	}
	add(bystander, "")
	return groups, people
}

// withRequesters assumes that whoever may break glass, or has a rule of their own, may also ask.
func withRequesters(file *config.Config, role []config.GroupName) []config.GroupName {
	for _, op := range file.Operations {
		singledOut := op.BreakGlass != nil && slices.Contains(role, op.BreakGlass.Requesters) ||
			slices.ContainsFunc(op.Rules, func(r config.Rule) bool { return slices.Contains(role, r.RequesterIn) })
		if singledOut && op.Requesters != "" && !slices.Contains(role, op.Requesters) {
			role = append(role, op.Requesters)
		}
	}
	return role
}

// peopleNeeded is the most people of one role who can have a part in one request.
func peopleNeeded(file *config.Config, role []config.GroupName) int {
	most := 1
	count := func(parts ...config.Seats) {
		people := 0
		for _, part := range parts {
			if slices.Contains(role, part.Group) {
				people += part.Count
			}
		}
		most = max(most, people)
	}
	for _, op := range file.Operations {
		for _, rule := range op.AllRules() {
			count(append(config.Quorum{{Group: op.Requesters, Count: 1}}, rule.Quorum...)...)
		}
		if glass := op.BreakGlass; glass != nil {
			count(config.Seats{Group: glass.Requesters, Count: 1}, config.Seats{Group: glass.Reviewers, Count: 1})
		}
	}
	return most
}

// namedPeople are those whom a default or a rule singles out.
func namedPeople(file *config.Config) (ids []slacksim.UserID) {
	for _, op := range file.Operations {
		for _, p := range op.Params {
			values := p.Items(p.Default)
			for _, rule := range op.Rules {
				for _, condition := range rule.When {
					if condition.Param == p.Name {
						values = append(values, condition.Values...)
					}
				}
			}
			for _, value := range values {
				if p.Kind == config.UserParam && value != "" {
					ids = append(ids, slacksim.UserID(value))
				}
			}
		}
	}
	return ids
}
