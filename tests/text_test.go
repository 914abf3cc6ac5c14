package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

const textOperations = `
  sql_fix:
    title: Fix data
    requesters: ops
    approvals: {supervisors: 1}
    params: {sql: {label: SQL, text: {max: 64KiB}}}
    preview: {command: [wc, -l], stdin: '{sql}', show: whole}
    run: {command: [tee, applied.sql], stdin: '{sql}'}
  erase:
    title: Erase a customer
    requesters: ops
    approvals: {supervisors: 1}
    preview: {command: [sh, customer], show: private}
    run: {command: [./record, erase]}
  batch:
    title: Erase many
    requesters: ops
    approvals: {supervisors: 1}
    preview: {command: [seq, '1000', '1099']}
    run: {command: [./record, batch]}
  reset:
    title: Reset a password
    requesters: ops
    approvals: {supervisors: 1}
    run: {command: [cat, password], output: secret}
`

func longSQL() string {
	var b strings.Builder
	for i := 1; b.Len() < 63<<10; i++ {
		fmt.Fprintf(&b, "update accounts\tset name = 'Zoë <@U0ADMIN> %d' where id = %[1]d;\n", i)
	}
	return b.String() + "-- the last line"
}

func (s *site) wantApplied(want string) {
	s.t.Helper()
	if got, err := os.ReadFile(filepath.Join(s.dir, "applied.sql")); err != nil || string(got) != want {
		s.t.Fatalf("the command got %d bytes (%v), which are not the %d that were approved: %.200q", len(got), err, len(want), got)
	}
}

func (s *site) token(operations string) string {
	return strings.TrimSpace(s.cli("admin", "token", "create", "ci", "--operation", operations, "--holder", "U0SUPER2"))
}

// wantNowhere also looks in the export, the receipt and the report.
func (s *site) wantNowhere(id string, secrets ...string) {
	s.t.Helper()
	s.allSent()
	written := s.everythingWritten()
	written.add("the evidence", s.cli("audit", "export")+s.cli("audit", "receipt", id)+s.cli("audit", "report"))
	for _, secret := range secrets {
		if places := written.placesOf(secret); len(places) > 0 {
			s.t.Errorf("%q is in %q", secret, places)
		}
	}
}

func TestATextFromTheFormReachesTheCommandAsItWasApproved(t *testing.T) {
	s, _, _ := publicSite(t, textOperations)
	const sql = "  update accounts\n\tset name = '“x”'  \nwhere id = 4521;\n"
	s.requester.slash(`sql_fix sql="select 1" reason=INC-204`)
	s.requester.modal("Slack may have changed", "3,000 characters", "countersign run --file sql=")
	wantText(t, s.requester.submit(slacksim.Form{"SQL": "select 1\nfrom\u00a0t"}), "U+00A0 on line 2")
	s.requester.submit(slacksim.Form{"SQL": strings.ReplaceAll(sql, "\n", "\r\n")})
	id := s.requester.answer()

	s.super1.click(s.super1.sees(id, "SQL (3 lines, 59 bytes)", "where id = 4521;", "Will affect (1 line, 1 byte)"), "Approve")
	_, payload := s.super1.challenge()
	if len(payload.Params) != 0 || payload.Preview != "" || len(payload.Texts) != 2 || time.Until(time.Unix(payload.Expires, 0)) < 50*time.Minute {
		t.Errorf("the payload is %+v", payload)
	}
	s.super1.answer()
	done := s.requester.hears(id, "Succeeded")
	s.wantApplied(sql)
	if logged := s.logged(audit.Requested)[0].Texts["sql"]; logged.Text != sql || logged.Digest != payload.Texts["sql"] {
		t.Errorf("the log has %+v", logged)
	}
	s.requester.click(done, "Ask again")
	s.requester.modal("with the values of")
	s.requester.submit(nil)
	s.requester.modal("Confirm your request", "SQL (3 lines, 59 bytes)")
}

func TestALongFileIsApprovedInTheTerminal(t *testing.T) {
	s, publicURL, _ := publicSite(t, textOperations)
	sql := longSQL()
	s.write("fix.sql", "\ufeff"+strings.ReplaceAll(sql, "\n", "\r\n"))
	run := s.runAs(s.token("sql_fix"), "sql_fix", "--file", "sql=fix.sql")
	card := s.super1.sees(run.id, saysWaitingForApproval, "more. A responder shows all of it.")
	wantAbsent(t, card, "the last line")
	s.super1.click(card, "Details")
	s.super1.modal("the last line")

	s.cli("key", "new", "--key", "device.key", "--no-passphrase")
	s.cli("admin", "enroll", string(s.super1.id), publicKeyText.FindString(s.cli("key", "show", "--key", "device.key")))
	s.super1.click(card, "Approve")
	respond := func(env ...string) (printed, error) {
		cmd := s.command("respond", "--send", "--key", "device.key", "--password-stdin", challengeText.FindString(s.super1.modal("cs1.").String()))
		cmd.Env, cmd.Stdin = append(cmd.Env, env...), strings.NewReader(todaysPassword())
		out, err := cmd.CombinedOutput()
		return printed(out), err
	}
	out, err := respond("COUNTERSIGN_URL=" + publicURL)
	wantText(t, out, "1 | update accounts", fmt.Sprintf("%d | -- the last line", strings.Count(sql, "\n")+1), "Preview (1 line, all shown)", "Approved "+run.id)
	check(t, err)
	run.exits(0)
	s.wantApplied(sql)
	s.write("signers", s.cli("admin", "signers"))
	wantText(t, printed(s.cli("audit", "verify", "--signers", "signers")), "1 sign")
}

func TestAPrivatePreviewIsOnlyOnTheApproversDevice(t *testing.T) {
	s, _, _ := publicSite(t, textOperations)
	const customer, moved = "Marta Quill, 14 Larch Row", "9 Sorrel Lane"
	ask := func(reason string) string {
		s.write("customer", "echo "+customer)
		id := s.requester.ask("erase reason=" + reason)
		s.super1.click(s.super1.sees(id, saysWaitingForApproval, "is private"), "Approve")
		return id
	}
	id := ask("as-shown")
	challenge, _, err := challengeIn(s.super1.modal("cs1."))
	check(t, err)
	texts, err := s.textsOf(challenge)
	if check(t, err); texts[verify.PreviewText].Text != customer {
		t.Fatalf("the approver's device gets %+v", texts)
	}
	s.super1.answer()
	s.requester.hears(id, "Succeeded")
	if texts, _ := s.textsOf(challenge); texts != nil {
		t.Errorf("a spent challenge gets %+v", texts)
	}
	s.amend(id, func(r *request.Request) {
		if r.Preview.Encrypted != nil {
			t.Error("the preview outlives its request")
		}
	})

	for script, outcome := range map[string]string{"echo " + moved: "changed", "echo " + moved + " >&2; exit 3": "exit status 3"} {
		id = ask("later")
		s.write("customer", script)
		s.super1.answer()
		s.requester.hears(id, "Cancelled", outcome)
	}
	salt, err := texts[verify.PreviewText].Salt.MarshalText()
	check(t, err)
	s.wantNowhere(id, customer, moved, string(salt), string(request.DigestOf([]byte(customer))))
	s.wantRuns("erase")
}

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
