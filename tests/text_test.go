package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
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
	s, publicURL, _ := publicSite(t, textOperations)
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
	// textsOf discards whatever comes with a spent challenge, so this reads the server's own reply.
	resp, err := http.Post(publicURL+responder.StatusPath, "application/json", strings.NewReader(fmt.Sprintf(`{"challenge": %q}`, challenge.String())))
	check(t, err)
	defer resp.Body.Close()
	var status api.Status
	if check(t, json.NewDecoder(resp.Body).Decode(&status)); status.State != request.Succeeded || len(status.Texts) > 0 {
		t.Errorf("a spent challenge gets %+v", status)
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
