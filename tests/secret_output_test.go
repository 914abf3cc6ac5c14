package tests

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func TestASecretOutputIsShownOnce(t *testing.T) {
	s, _, _ := publicSite(t, textOperations)
	const password = "correct-horse-7731"
	s.write("password", password)
	reset := func() (string, slacksim.Message) {
		id := s.requester.ask("reset reason=locked-out")
		s.super1.approve(id)
		return id, s.requester.hears(id, "Succeeded", "You can see it once")
	}
	unseen, _ := reset()
	s.amend(unseen, func(r *request.Request) { r.Secret.Until = time.Now() })
	wantAbsent(t, s.requester.hears(unseen, "Nobody saw it, and it is deleted"), "Show once")

	id, outcome := reset()
	s.admin.slash("status " + id)
	s.wantNowhere(id, password)
	s.requester.click(outcome, "Show once")
	s.requester.modal(password, "cannot show it again")
	wantAbsent(t, s.requester.hears(id, "It was shown"), "Show once")
	s.requester.clickStale(outcome, "Show once")
	s.allSent()
	written := s.everythingWritten()
	if places := written.placesOf(password); len(places) != 1 || strings.Count(written["Slack"], password) != 1 {
		t.Errorf("the password is in %q, and should be only in one dialog", places)
	}
	if shown := s.logged(audit.OutputShown); len(shown) != 1 || s.logged(audit.Succeeded)[0].OutputSHA256 != "" {
		t.Errorf("the log has the showings %+v, or a digest of the output", shown)
	}
}

func TestATokenGetsASecretOutputOnce(t *testing.T) {
	s, publicURL, _ := publicSite(t, textOperations)
	s.write("password", "correct-horse-7731")
	token := s.token("reset")
	run := s.runAs(token, "reset")
	s.super1.approve(run.id)
	run.exits(0)
	wantText(t, run.printed(), "correct-horse-7731")
	s.super2.hears(run.id, "The pipeline fetched it")

	call, err := http.NewRequest(http.MethodGet, publicURL+api.Path+"/"+run.id, nil)
	check(t, err)
	call.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(call)
	check(t, err)
	defer resp.Body.Close()
	var again api.Request
	check(t, json.NewDecoder(resp.Body).Decode(&again))
	wantText(t, printed(again.Outcome.Missed()), "was given once")
	s.wantNowhere(run.id, "correct-horse-7731")
}

func TestAnAgentSendsALongTextAndGetsASecretOutputOnce(t *testing.T) {
	s, publicURL, _ := publicSite(t, textOperations)
	const password = "correct-horse-7731"
	s.write("password", password)
	server := s.command("mcp")
	server.Env = append(server.Env, "COUNTERSIGN_URL="+publicURL, "COUNTERSIGN_TOKEN="+s.token("sql_fix,reset"))
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	check(t, err)
	defer agent.Close()
	call := func(tool string, args map[string]string) <-chan printed {
		answer := make(chan printed, 1)
		go func() {
			if result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args}); err != nil {
				answer <- printed(err.Error())
			} else {
				answer <- printed(result.Content[0].(*mcp.TextContent).Text)
			}
		}()
		return answer
	}
	approve := func(reason string) (id string) {
		id = regexp.MustCompile(`\br-\w{8,}`).FindString(s.super1.sees(reason, saysWaitingForApproval).String())
		s.super1.approve(id)
		return id
	}

	sql := "  [\"1h 30m\", “3.0”]\n" + longSQL() + " \n"
	answer := call("sql_fix", map[string]string{"sql": sql, "reason": "INC-204"})
	approve("INC-204")
	wantText(t, <-answer, `"status":"succeeded"`)
	s.wantApplied(sql)

	reset := map[string]string{"reason": "locked out"}
	answer = call("reset", reset)
	id := approve("locked out")
	wantText(t, <-answer, `"status":"succeeded"`, password, "is secret, and is given only this once")
	for _, again := range []printed{<-call("reset", reset), <-call("_wait", map[string]string{"id": id})} {
		wantText(t, again, "was given once")
		wantAbsent(t, again, password, "only this once")
	}
	s.wantNowhere(id, password)
}
