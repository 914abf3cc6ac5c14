package config_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/countersign-bot/countersign/config"
)

// loadWith loads a main file in a folder whose name looks like a pattern, beside teams/a.yaml and a few others.
func loadWith(t *testing.T, main, team string) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"[x]/c.yaml": {Data: []byte(main)}, "[x]/teams/a.yaml": {Data: []byte(team)}, "[x]/teams/.#a.yaml": {Data: []byte("{")},
		"[x]/teams/b.yaml": {Data: []byte("groups: {b: []}")}, "shared.yaml": {Data: []byte("schedules: {office: {zone: UTC}}")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return config.Load("[x]/c.yaml")
}

func TestAnOperationMeansTheSameInAnyFile(t *testing.T) {
	main, operations, _ := strings.Cut(with("    window: office"), "operations:")
	split, err := loadWith(t, main+"include: [teams/*.yaml, ./teams/a.yaml, ../shared.yaml]", "\ufeffx-note: 1\r\noperations:"+operations)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := config.Parse("c.yaml", []byte(main+"  b: []\nschedules: {office: {zone: UTC}}\noperations:"+operations), "[x]")
	if err != nil {
		t.Fatal(err)
	}
	if whole.Included = split.Included; len(split.Included) != 3 || !reflect.DeepEqual(split, whole) {
		t.Errorf("got  %+v\nwant %+v", split, whole)
	}
}

func TestIncludeRefusals(t *testing.T) {
	const all = "[teams/*.yaml]"
	for _, c := range []struct{ include, team, complaint string }{
		{"teams/*.yaml", "", "[x]/c.yaml:17: include must be a list"},
		{"[teams/*.yml]", "", "[x]/c.yaml:17: include[0] matches no file"},
		{"[teams]", "", "include[0] takes in [x]/teams: "},
		{"['teams/[']", "", "include[0] is not a valid pattern"},
		{"['**/*.yaml']", "", "include[0] cannot use **"},
		{"[/teams/a.yaml]", "", "include[0] must be a path from this file's folder"},
		{all, "# soon", "teams/a.yaml:1: the file has no settings; remove it"},
		{all, "groups: {", "teams/a.yaml:1: not valid YAML"},
		{all, "[groups]", "teams/a.yaml:1: the file must hold settings"},
		{all, "groups: {}\n# xoxb-123456", "teams/a.yaml:2: this line holds a secret"},
		{all, "site: other", "teams/a.yaml:1: site belongs in [x]/c.yaml"},
		{all, "include: [b.yaml]", "teams/a.yaml:1: include belongs in [x]/c.yaml"},
		{all, "operation: {}", "teams/a.yaml:1: operation is not a setting; did you mean operations?"},
		{all, "groups: {<<: {admins: [U0EVE]}}", "teams/a.yaml:1: groups.admins belongs in [x]/c.yaml"},
		{all, "groups: {ops: [U0EVE]}", "teams/a.yaml:1: groups.ops is already defined at [x]/c.yaml:6"},
		{all, "\ngroups: {b: []}", "teams/b.yaml:1: groups.b is already defined at [x]/teams/a.yaml:2"},
		{all, "schedules:\n  office: {zone: Mars}", "teams/a.yaml:2: schedules.office.zone must be"},
		{all, "operations: {x: {title: X, requesters: ops, run: {command: [x]}, rules: [{during: day, approvals: 0}]}}",
			"teams/a.yaml:1: operations.x.rules[0].during must name one of the schedules"},
	} {
		_, err := loadWith(t, with("include: "+c.include), c.team)
		if err == nil || !strings.Contains(err.Error(), c.complaint) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got  %v\nwant only %q", err, c.complaint)
		}
	}
}
