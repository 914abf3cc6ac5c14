package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const teamFile = `groups:
  TEAM_leads: [LEAD]
operations:
  TEAM_restart:
    title: Restart the service of TEAM
    requesters: ops
    approvals: {TEAM_leads: 1}
    run: {command: [./record, TEAM]}
`

func TestTwelveTeamsEachOwnAFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{}.lenient())
	check(t, os.Mkdir(filepath.Join(s.dir, "teams"), 0o700))
	own := func(file, team string, lead *person) {
		s.write("teams/"+file+".yaml", strings.NewReplacer("TEAM", team, "LEAD", string(lead.id)).Replace(teamFile))
	}
	for i := range 12 {
		own(fmt.Sprint("team", i+1), fmt.Sprint("team", i+1), []*person{s.super1, s.super2}[i%2])
	}
	s.configure(withSettings("include: [teams/*.yaml]"))
	srv := s.start()
	first, last := s.requester.ask("team1_restart reason=slow"), s.requester.ask("team12_restart reason=slow")
	s.super1.pressRefused(s.super1.sees(last, "Waiting for approval"), "Approve", "team12_leads")

	// One team's mistake keeps another's change out too.
	own("team12", "team12", s.bystander)
	own("copy", "team3", s.super1)
	srv.reload("keeping the old one")
	wantText(t, printed(srv.log()), "teams/team3.yaml:4: operations.team3_restart is already defined at teams/copy.yaml:4")
	s.super2.approve(last)
	s.requester.hears(last, "Succeeded")

	// A request outlasts its operation's move to another file.
	check(t, os.Rename(filepath.Join(s.dir, "teams/team1.yaml"), filepath.Join(s.dir, "teams/copy.yaml")))
	srv.reload("reloaded the configuration")
	s.bystander.sees("configuration changed", "groups.team12_leads")
	s.super1.approve(first)
	s.requester.hears(first, "Succeeded")
	s.wantRuns("team12", "team1")
	wantText(t, printed(s.cli("audit", "export")), "operation.team7_restart", "group.team7_leads")
}
