package config_test

import (
	"testing"
	"time"
)

func TestSearchSettings(t *testing.T) {
	search := func(settings string) string { return with("      id: {pattern: '[0-9]+', search: " + settings + "}") }
	const good = "{command: [./find, '--for={request.requester}', '{query}'], env: [HOME]}"
	if got := parse(t, search(good)).Operations[0].Params[0].Search; len(got.Command) != 3 || got.Env[0] != "HOME" || got.Timeout != 2*time.Second {
		t.Errorf("the search is %+v", got)
	}
	refusedOnce(t, []badFile{
		{with("      id: {min: 1, max: 9, search: " + good + "}"), "id.search applies only to a pattern"},
		{with("      id: {pattern: a, list: 2, search: " + good + "}"), "does not apply to a list"},
		{with("      id: {pattern: '(', search: " + good + "}"), "not a regular expression"},
		{with("      id: {pattern: a, search: "+good+"}", "    run: {caller: true}"), "has a search, which is for people"},
		{search("./find"), "id.search must hold settings"},
		{search("{}"), "id.search.command is missing"},
		{search("{command: ./find}"), "must be a list"},
		{search("{command: [./find]}"), "add the argument '{query}'"},
		{search("{command: [./find, {query}]}"), "quotes"},
		{search("{command: [./find, '{query}', '{ids}']}"), "no placeholder but {query}"},
		{search("{command: [./find, '{query}', '{request.id}']}"), "no placeholder but {query}"},
		{search("{command: ['{query}']}"), "is the program"},
		{search("{command: [sh, -c, 'find {query}']}"), "run as code"},
		{search("{command: [./find, '{query}'], timeout: 3s}"), "must be at most 2s"},
		{search("{command: [./find, '{query}'], env: [SLACK_BOT_TOKEN]}"), "own secrets"},
	})
}
