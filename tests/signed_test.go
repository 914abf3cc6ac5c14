package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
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

// The two files are the manual's, with a list, a preview and a revert added.
func TestSignedOperationFromSlackToExecutor(t *testing.T) {
	t.Parallel()
	examples := codeBlocks(manualSection(t, "signed.md", ""), "yaml")
	local := strings.NewReplacer("account_deletion", "purge", "acme-prod", "test-site", "8090", "0", "U0REQUEST", "U0REQUESTER", "U0APPROVE", "U0SUPER1",
		"./delete-account", "./record", "{1,12}'", "{1,12}', list: true")
	const preview = "    preview: {command: [echo, \"Zoë's <b>\", '{account_id}']}\n"
	host := executorHost(t, local.Replace(examples[1])+preview+"    revert: {after: 1h, command: [./record, undo, '{account_id}']}\n", everySigner)
	executor := host.startExecutor()
	operation := regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(local.Replace(examples[0]), "  $1")
	operation = strings.Replace(operation, "https://executor.example.com", executor.url, 1) + preview + "    revert: {after: 1s, webhook: '" + executor.url + "'}\n"
	s := newSite(t, siteOptions{operations: operation, env: []string{"COUNTERSIGN_WEBHOOK_SECRET=" + executorSecret}})
	s.start()
	var lines []string
	for _, p := range []*person{s.requester, s.super1} {
		lines = append(lines, signers.Line(p.id, p.key.SigningKey().String())+"\n")
	}
	host.write("allowed_signers", lines[0])
	s.requester.slash("purge account_id=1 reason=erasure")
	refused := s.requester.sign()
	s.super1.click(s.super1.sees(refused, saysWaitingForApproval), "Approve")
	s.super1.sign()
	for _, p := range []*person{s.requester, s.super1, s.admin, s.admin2} {
		wantAbsent(t, p.hears(refused, "Refused by the executor", "signature 2", "recorded the approval of @u0super1"), "Approved by", "HTTP 403")
	}
	host.write("allowed_signers", strings.Join(lines, ""))

	s.requester.slash("purge account_id=4521,4522 reason=erasure")
	id := s.requester.sign()
	s.super1.click(s.super1.sees(id, saysWaitingForApproval), "Approve")
	s.super1.sign()
	s.eventually("the revert", func() bool { return len(host.runs()) == 2 && len(s.logged(audit.Reverted)) == 1 })
	host.wantRuns("4521 4522", "undo 4521 4522")
	s.requester.ask("account_deletion account_id=7 reason=erasure") // with a code

	draft := s.cli("admin", "signers")
	wantText(t, printed(draft), append(lines, "# U0SUPER2: ")...)
	s.write("allowed_signers", draft)
	s.write("export.jsonl", s.cli("audit", "export"))
	var report audit.Report
	check(t, json.Unmarshal([]byte(s.cli("audit", "verify", "--file=export.jsonl", "--signers=allowed_signers", "--json")), &report))
	if a := report.Answers; a.Signed != 4 || a.Unsigned != 1 {
		t.Errorf("the answers are %+v", a)
	}

	t.Run("OpenSSH accepts the receipt", func(t *testing.T) {
		for _, program := range []string{"ssh-keygen", "jq"} {
			_, err := exec.LookPath(program)
			prereq.Found(t, err)
		}
		follow := func() (printed, error) {
			shell := exec.Command("sh", "-ec", strings.ReplaceAll(codeBlocks(manualSection(t, "signed.md", "Check an approval"), "sh")[0], "REQUEST-ID", id))
			shell.Dir, shell.Env = s.dir, s.command().Env
			shell.Env = append(shell.Env, "PATH="+filepath.Dir(s.program)+string(os.PathListSeparator)+os.Getenv("PATH"))
			out, err := shell.CombinedOutput()
			return printed(out), err
		}
		out, err := follow()
		wantText(t, out, `Good "countersign" signature for U0SUPER1`)
		check(t, err)
		wantText(t, printed(s.cli("audit", "verify", "--file=receipt.jsonl", "--signers=allowed_signers")), "approved it with a signature", "Verified 2 signatures")
		s.write("allowed_signers", strings.Replace(draft, "U0SUPER1", "U0SUPER2", 1))
		if out, err := follow(); err == nil {
			t.Errorf("with the key under another's name: %s", out)
		}
	})
	t.Run("each release verifies the export", func(t *testing.T) {
		forEachRelease(t, firstRelease, func(t *testing.T, r release) {
			s.using(r.binary(t), func() { wantText(t, printed(s.cli("audit", "verify", "--file=export.jsonl")), "Verified") })
		})
	})
}
