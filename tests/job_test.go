package tests

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/testutil/issuertest"
)

func TestTheReleasedCommandsServeATrustedJob(t *testing.T) {
	t.Parallel()
	forEachRelease(t, firstRelease, testReleasedCommandsServeAJob)
}

func testReleasedCommandsServeAJob(t *testing.T, r release) {
	issuer := issuertest.New(t, time.Now)
	trust := fmt.Sprintf("oidc: {shop: {issuer: '%s', audience: '%s', claims: {repository_id: 42}, operations: [deploy], actors: {77: U0SUPER2}}}\n",
		issuer.URL, issuertest.Audience)
	s := servedSite(t, siteOptions{operations: supervised("deploy", "run: {caller: true}") + trust, env: []string{"COUNTERSIGN_KEY_PASSPHRASE=some sample words"}})
	wantText(t, printed(s.cli("admin", "people")), "token:oidc.shop")
	var run pipelineRun
	var key string
	s.using(r.binary(t), func() {
		run = s.runAs(issuer.Token(nil), "deploy", "--", "true")
		key = regexp.MustCompile(`csk1\.[\w-]+`).FindString(s.cli("key", "new", "--key", "device.key"))
	})
	s.cli("admin", "enroll", string(s.super1.id), key)

	card := s.super2.sees(run.id, "acme/shop", "For @u0super2")
	s.super2.click(card, "Approve")
	s.super2.sees("You cannot approve your own request")
	s.super1.click(card, "Approve")
	s.using(r.binary(t), func() { (&upgrade{site: s, keyHolder: s.super1}).respond() })
	run.exits(0)
}

func TestRunForAPerson(t *testing.T) {
	s := servedSite(t, siteOptions{})
	token := strings.TrimSpace(s.cli("admin", "token", "create", "ci", "--operation", "account_deletion", "--holder", "U0ADMIN", "--expires", "90d"))
	wantText(t, printed(s.cli("admin", "token", "list")), "in use until")
	wantText(t, printed(s.cli("admin", "people")), "expires")

	mistyped := s.command("run", "account_deletion", "account_id=1", "--reason", "erasure", "--for", "U0SUPRE2")
	mistyped.Env = append(mistyped.Env, "COUNTERSIGN_URL="+s.running()[0].url, "COUNTERSIGN_TOKEN="+token)
	if out, _ := mistyped.CombinedOutput(); mistyped.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "no account with the id") {
		t.Errorf("a mistyped id gives %v: %s", mistyped.ProcessState, out)
	}

	run := s.runAs(token, "account_deletion", "account_id=1", "--for", "U0SUPER2")
	s.bystander.sees(run.id, "For @u0super2, as the pipeline claims")
	s.super1.approve(run.id)
	run.exits(0)
}
