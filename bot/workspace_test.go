package bot

import (
	"testing"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/directory"
)

func TestStanding(t *testing.T) {
	type app = slack.AuthTestResponse
	alone, grid, organisation := app{TeamID: "T1"}, app{TeamID: "T1", EnterpriseID: "E1"}, app{EnterpriseID: "E1"}
	of := func(id string) slack.EnterpriseUser { return slack.EnterpriseUser{EnterpriseID: id} }
	for name, c := range map[string]struct {
		self app
		user slack.User
		want directory.Status
	}{
		"member":                   {alone, slack.User{TeamID: "T1"}, directory.FullMember},
		"another workspace":        {alone, slack.User{TeamID: "T2"}, directory.Outsider},
		"stranger":                 {alone, slack.User{TeamID: "T1", IsStranger: true}, directory.Outsider},
		"Slackbot":                 {alone, slack.User{TeamID: "T1", ID: "USLACKBOT"}, directory.Bot},
		"colleague":                {grid, slack.User{TeamID: "T2", Enterprise: of("E1")}, directory.FullMember},
		"colleague's guest":        {grid, slack.User{TeamID: "T2", Enterprise: of("E1"), IsRestricted: true}, directory.Guest},
		"another organisation":     {grid, slack.User{TeamID: "T2", Enterprise: of("E2")}, directory.Outsider},
		"no workspace either side": {organisation, slack.User{Enterprise: of("E2")}, directory.Outsider},
	} {
		if got := statusOf(&c.user, &c.self); got != c.want {
			t.Errorf("%s is %s, want %s", name, got, c.want)
		}
	}
}
