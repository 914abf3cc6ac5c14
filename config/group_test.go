package config_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

func withGroups(groups string, settings ...string) string {
	return strings.Replace(with(settings...), "  ops:", groups+"\n  ops:", 1)
}

func TestNestedGroupsAreCalledAtTheirEarliestTime(t *testing.T) {
	c := parse(t, withGroups(`  all: [U0ANN, {group: second, call_after: 15m}, {group: board, call_after: Never}, ops]
  second: [U0ANN, U0BOB, {group: third, call_after: 5m}]
  third: [S0TEAM, U0REQUEST, {command: [./rota]}]
  board: [U0BOB, U0CEO, {group: third, call_after: never}]`))
	all := c.Groups["all"]
	if want := []config.UserID{"U0ANN", "U0BOB", "U0REQUEST", "U0CEO"}; !slices.Equal(all.Users, want) || !slices.Equal(all.Sources(), []config.Entry{"S0TEAM", "groups.third[2]"}) {
		t.Errorf("the entries are %v and %v", all.Users, all.Sources())
	}
	third := config.Call{Group: "second", After: 20 * time.Minute}
	want := map[config.Entry]config.Call{
		"U0BOB": {Group: "second", After: 15 * time.Minute}, "S0TEAM": third, "groups.third[2]": third, "U0CEO": {Group: "board", After: config.NeverCalled},
	}
	if !maps.Equal(all.Later, want) {
		t.Errorf("the later calls are %v, want %v", all.Later, want)
	}
}

func TestBadNestingAndLookUps(t *testing.T) {
	const own, onlyApproves = "  own: [nested]\n  nested: [{command: [./owners, '{id}']}]", "so it can only approve"
	approvedBy := func(placeholder string) string {
		return withGroups("  own: [{command: [./owners, '"+placeholder+"']}]", "    approvers: own")
	}
	refusedOnce(t, []badFile{
		{withGroups("  a: [b]\n  b: [{group: c, call_after: 1m}]\n  c: [a]"), "groups.c[0] makes a cycle: a → b → c → a"},
		{withGroups("  a: [a]"), "cycle: a → a"},
		{withGroups("  a: [opz]"), "did you mean ops?"},
		{withGroups("  a: [ops, ops]"), "already in this group"},
		{with("  admins: [U0ADMIN, ops]"), "only this list may appoint admins"},
		{with("  admins: [U0ADMIN, {command: [./x]}]"), "only this list may appoint admins"},
		{withGroups("  a: [{command: [./x], call_after: 1m}]"), "applies only to a nested group"},
		{withGroups("  a: [{group: ops, command: [./x]}]"), "an entry of its own"},
		{withGroups("  a: [{group: ops, call_after: soon}]"), "must be a duration"},
		{withGroups("  a: [{command: [./x], timeout: 1m}]"), "at most 30s"},
		{withGroups("  a: [{command: [sh, -c, 'echo {id}']}]"), "run as code"},
		{withGroups("  a: [{command: [./x, '{request.id}']}]"), "takes only parameters"},
		{withGroups("  a: [{command: [./x], env: [SLACK_BOT_TOKEN]}]"), "secrets"},
		{withGroups(own, "    requesters: own"), onlyApproves},
		{withGroups(own, "screening: {group: own}"), onlyApproves},
		{withGroups(own, "    break_glass: {requesters: own, reviewers: admins}"), onlyApproves},
		{withGroups(own, "    break_glass: {requesters: ops, reviewers: own}"), onlyApproves},
		{withGroups(own, "    rules: [{requester_in: own}]"), onlyApproves},
		{approvedBy("{service}"), "takes {service}; give the operation a parameter"},
		{approvedBy("{ids}"), "neither a list nor a text"},
	})
}
