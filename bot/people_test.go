package bot

import (
	"encoding/json"
	"testing"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
)

func TestStanding(t *testing.T) {
	type app = slack.AuthTestResponse
	alone, grid, organisation := app{TeamID: "T1"}, app{TeamID: "T1", EnterpriseID: "E1"}, app{EnterpriseID: "E1"}
	for name, c := range map[string]struct {
		self app
		user string
		want directory.Status
	}{
		"member":                   {alone, `{"team_id": "T1"}`, directory.FullMember},
		"another workspace":        {alone, `{"team_id": "T2"}`, directory.Outsider},
		"stranger":                 {alone, `{"team_id": "T1", "is_stranger": true}`, directory.Outsider},
		"Slackbot":                 {alone, `{"team_id": "T1", "id": "USLACKBOT"}`, directory.Bot},
		"app":                      {alone, `{"team_id": "T1", "is_app_user": true}`, directory.Bot},
		"single-channel guest":     {alone, `{"team_id": "T1", "is_ultra_restricted": true}`, directory.Guest},
		"colleague":                {grid, `{"team_id": "T2", "enterprise_user": {"enterprise_id": "E1"}}`, directory.FullMember},
		"colleague's guest":        {grid, `{"team_id": "T2", "enterprise_user": {"enterprise_id": "E1"}, "is_restricted": true}`, directory.Guest},
		"another organisation":     {grid, `{"team_id": "T2", "enterprise_user": {"enterprise_id": "E2"}}`, directory.Outsider},
		"no workspace either side": {organisation, `{"enterprise_user": {"enterprise_id": "E2"}}`, directory.Outsider},
	} {
		var user profile
		noError(t, json.Unmarshal([]byte(c.user), &user))
		if got := user.status(&c.self); got != c.want {
			t.Errorf("%s is %s, want %s", name, got, c.want)
		}
	}
}

func TestListsSurviveOddFieldsButNotOddAnswers(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	l.answerWith(`{"ok":true,"team_id":"T1","members":[{"id":"U1","team_id":"T1","profile":{"status_expiration":"soon"}}],
		"usergroups":[{"id":"S1","user_count":"1","users":["U1"]}]}`)
	if page, _, err := (people{l.slack}).Accounts(l.ctx, ""); err != nil || len(page) != 1 || page[0].Status != directory.FullMember {
		t.Errorf("users.list gives %v, %v", page, err)
	}
	if members, err := l.slack.Members(l.ctx, "S1", 0); err != nil || len(members) != 1 {
		t.Errorf("usergroups.list gives %v, %v", members, err)
	}
	for _, answer := range []string{`{}`, `{"ok":false}`, `<html>`, `{"ok":true,"usergroups":7}`} {
		l.answerWith(answer)
		if members, err := l.slack.Members(l.ctx, "S1", 0); err == nil {
			t.Errorf("%s was taken for the members %v", answer, members)
		}
	}
}
