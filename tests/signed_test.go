package tests

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/prereq"
	"github.com/countersign-bot/countersign/verify"
)

// sign types the right code, which must be refused as often as it comes, and then pastes the long answer.
func (p *person) sign() (id string) {
	t := p.site.t
	t.Helper()
	challenge, payload, err := challengeIn(p.modal("countersign respond --sign cs1."))
	check(t, err)
	challenge, err = p.site.withTexts(challenge)
	check(t, err)
	code, err := codeFor(p.key, challenge)
	check(t, err)
	for _, typed := range []string{code, "00000001", "00000002", "00000003"} {
		wantText(t, p.submit(slacksim.Form{"Code": typed}), "takes the long answer")
	}
	long, err := p.key.Sign(challenge, verify.PasswordAt(time.Now()))
	check(t, err)
	wantText(t, p.submit(slacksim.Form{"Code": long.Reveal()}), saysCodeAccepted)
	p.closeModals()
	return payload.Request
}

// signedSite follows the manual's three files, with more operations in the shared one. The
// executor's host alone has the programs, and lists the keys of the requester, the admin and super1.
func signedSite(t *testing.T, more string) (s, host *site, executor *server) {
	examples := codeBlocks(manualSection(t, "signed.md", ""), "yaml")
	local := strings.NewReplacer("account_deletion", "purge", "acme-prod", "test-site", "8090", "0", "U0REQUEST", "U0REQUESTER, U0ADMIN", "U0APPROVE", "U0SUPER1")
	shared := local.Replace(examples[0]) + more
	// The executor's address is not known yet, so the server starts without it.
	s = servedSite(t, siteOptions{files: map[string]string{"prod.yaml": shared}, env: []string{"PROD_EXECUTOR_SECRET=" + executorSecret}}.lenient())
	host = executorHost(t, local.Replace(examples[2]), linesOf(s.requester, s.admin, s.super1))
	host.write("prod.yaml", shared)
	host.write("describe", "#!/bin/sh\necho \"Zoë's <b> $1\"\n")
	host.write("delete-account", recordScript)
	host.write("undo", "#!/bin/sh\necho undo >> runs.log\n[ ! -e broken ]\n")
	executor = host.startExecutor()
	const sampleURL = "https://executor.example.com"
	wantText(t, printed(examples[1]), sampleURL) // An address that is not replaced would be called.
	s.configure(withSettings("public_url: https://gate.example.com\n" + strings.Replace(examples[1], sampleURL, executor.url, 1)))
	s.restart()
	return s, host, executor
}

func linesOf(people ...*person) (file string) {
	for _, p := range people {
		file += signers.Line(p.id, p.key.SigningKey().String()) + "\n"
	}
	return file
}

// signed asks as p, and has super1 approve.
func (p *person) signed(command string) (id string) {
	p.site.t.Helper()
	p.slash(command)
	id = p.sign()
	p.site.super1.click(p.site.super1.sees(id, "[Approve]"), "Approve")
	p.site.super1.sign()
	return id
}

const grantAtExecutor = `
  access:
    executor: prod
    title: Access
    requesters: ops
    approvals: {supervisors: 1}
    run: {command: [./record, grant]}
    revert: {after: 1h, command: [./undo], supersede: true}
`

func TestGrantsAtANamedExecutor(t *testing.T) {
	s, host, executor := signedSite(t, grantAtExecutor)
	first := s.requester.signed("access reason=incident")
	s.requester.hears(first, "Succeeded", "done: grant")
	second := s.admin.signed("access reason=longer")
	s.requester.sees(first, "Superseded by "+second)

	host.write("broken", "")
	s.admin.ask("revert " + second)
	failed := s.admin.sees(second, saysRevertFailed, "exit status 1")
	executor.wantHealth(http.StatusServiceUnavailable, second)
	retry := func() {
		s.admin.click(failed, "Retry the revert")
		s.admin.answer()
	}
	retry()
	s.admin.sees(second, saysRevertFailed, "not tried again, since the last try failed less than 30s ago")
	host.wantRuns("grant", "grant", "undo")

	check(t, os.Remove(filepath.Join(host.dir, "broken")))
	time.Sleep(30 * time.Second) // The executor's own clock sets the pause.
	retry()
	s.admin.hears(second, "Reverted")
	host.wantRuns("grant", "grant", "undo", "undo")
	executor.wantHealth(http.StatusOK, "ok")
}

func TestATextAndAPrivatePreviewThroughAnExecutor(t *testing.T) {
	s, host, _ := signedSite(t, `
  sql_fix:
    executor: prod
    title: Fix data
    requesters: ops
    approvals: {supervisors: 1}
    pipelines: {'token:ci': [U0SUPER2]}
    params: {sql: {text: {max: 64KiB}}}
    preview: {command: [./describe, Private], show: private}
    run: {command: [dd, of=applied.sql, status=none], stdin: '{sql}'}
`)
	s.write("fix.sql", longSQL())
	run := s.runAs(s.token("sql_fix"), "sql_fix", "--file", "sql=fix.sql")
	if preview := s.super1.previewOnDevice(run.id); preview != "Zoë's <b> Private" {
		t.Fatalf("the approver's device gets the preview %q", preview)
	}
	s.super1.sign()
	run.exits(0)
	host.wantApplied(longSQL())
	s.wantNowhere(run.id, "<b> Private")
}

func TestSignedOperationFromSlackToExecutor(t *testing.T) {
	s, host, _ := signedSite(t, "")
	host.write("allowed_signers", linesOf(s.super1))
	s.requester.slash("purge account_id=1 reason=erasure")
	s.requester.hears(s.requester.sign(), "The preview failed", "does not list the key", "nothing was run")

	host.write("allowed_signers", linesOf(s.requester))
	refused := s.requester.signed("purge account_id=1 reason=erasure")
	for _, p := range []*person{s.requester, s.super1, s.admin, s.admin2} {
		wantAbsent(t, p.hears(refused, "Refused by the executor", "signature 2", "recorded the approval of @u0super1"), "Approved by", "HTTP 403")
	}
	host.write("allowed_signers", linesOf(s.requester, s.super1))

	id := s.requester.signed("purge account_id=4521 reason=erasure")
	s.requester.hears(id, "Succeeded", "done: 4521")
	s.bystander.sees(id, "Zoë's <b> 4521")
	host.wantRuns("4521")
	s.requester.ask("account_deletion account_id=7 reason=erasure") // with a code

	draft := s.cli("admin", "signers")
	wantText(t, printed(draft), linesOf(s.requester), linesOf(s.super1), "# U0SUPER2: ")
	s.write("allowed_signers", draft)
	s.write("export.jsonl", s.cli("audit", "export"))
	var report audit.Report
	check(t, json.Unmarshal([]byte(s.cli("audit", "verify", "--file=export.jsonl", "--signers=allowed_signers", "--json")), &report))
	if a := report.Answers; a.Signed != 5 || a.Unsigned != 1 {
		t.Errorf("the answers are %+v", a)
	}

	t.Run("OpenSSH accepts the receipt", func(t *testing.T) {
		for _, program := range []string{"ssh-keygen", "jq"} {
			_, err := exec.LookPath(program)
			prereq.Found(t, err)
		}
		script := strings.ReplaceAll(codeBlocks(manualSection(t, "signed.md", "Check an approval"), "sh")[0], "REQUEST-ID", id)
		out, err := s.shell(script)
		wantText(t, out, `Good "countersign" signature for U0SUPER1`)
		check(t, err)
		wantText(t, printed(s.cli("audit", "verify", "--file=receipt.jsonl", "--signers=allowed_signers")), "approved it with a signature", "Verified 2 signatures")
		s.write("allowed_signers", strings.Replace(draft, "U0SUPER1", "U0SUPER2", 1))
		if out, err := s.shell(script); err == nil {
			t.Errorf("with the key under another's name: %s", out)
		}
	})
	t.Run("each release verifies the export", func(t *testing.T) {
		forEachRelease(t, firstRelease, func(t *testing.T, r release) {
			s.using(r.binary(t), func() { wantText(t, printed(s.cli("audit", "verify", "--file=export.jsonl")), "Verified") })
		})
	})
}

func TestTheSameRevertOnAnotherHostCutsNoGrantShort(t *testing.T) {
	s, _, _ := signedSite(t, `
  here: &here {title: Here, requesters: ops, approvals: 0, run: {command: [echo, grant]}, revert: {after: 1h, command: [echo, undo]}}
  there: {<<: *here, executor: prod, title: There, approvals: {supervisors: 1}}
`)
	there := s.requester.signed("there reason=incident")
	s.requester.hears(there, "Succeeded")
	here := s.requester.ask("here reason=incident")
	s.requester.hears(here, "Succeeded")
	s.requester.ask("revert " + here)
	s.requester.hears(here, "Reverted")
	if cut := s.logged(audit.CutShort); len(cut) > 0 {
		t.Errorf("the executor's grant is still in force, but the log has %+v", cut)
	}
}

func TestARevertThatTheExecutorHadDoneCutsNoLaterGrantShort(t *testing.T) {
	s, host, _ := signedSite(t, strings.Replace(grantAtExecutor, "after: 1h, command: [./undo], supersede: true", "after: '{for}', command: [./undo]", 1)+
		"    params: {for: {duration: {min: 1s, max: 8h}}}\n")
	first := s.requester.signed("access for=1s reason=incident")
	s.requester.hears(first, "Reverted")
	second := s.requester.signed("access for=8h reason=incident")
	s.requester.hears(second, "Succeeded")
	// This is how the first would stand if the server had not reached the executor when it was due.
	s.amend(first, func(r *request.Request) { r.Grant.State, r.Grant.Due = request.GrantActive, time.Now() })
	s.eventually("the server's revert", func() bool { return len(s.logged(audit.Reverted)) == 2 })
	host.wantRuns("grant", "undo", "grant")
	if cut := s.logged(audit.CutShort); len(cut) > 0 {
		t.Errorf("the later grant is still in force, but the log has %+v", cut)
	}
}
