package tests

import (
	"fmt"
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
	s := servedSite(t, siteOptions{operations: supervised("deploy", "run: {caller: true}") + trusting(issuer), env: []string{"COUNTERSIGN_KEY_PASSPHRASE=some sample words"}})
	wantText(t, printed(s.cli("admin", "people")), "token:oidc.shop")
	var run pipelineRun
	var key string
	s.using(r.binary(t), func() {
		run = s.runAs(issuer.Token(nil), "deploy", "--", "true")
		key = publicKeyText.FindString(s.cli("key", "new", "--key", "device.key"))
	})
	s.cli("admin", "enroll", string(s.super1.id), key)

	card := s.super2.sees(run.id, "acme/shop", "For @u0super2")
	s.super2.click(card, "Approve")
	s.super2.sees("You cannot approve your own request")
	s.super1.click(card, "Approve")
	s.using(r.binary(t), func() { s.super1.answerWithKeyFile() })
	run.exits(0)
}

func TestAJobWaitsThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	forEachRelease(t, signingRelease, func(t *testing.T, from release) {
		issuer := issuertest.New(t, time.Now)
		s := &upgrade{site: newSite(t, siteOptions{program: from.binary(t), operations: supervised("deploy", "run: {caller: true}") + trusting(issuer)}.lenient())}
		s.openProxy()
		s.serve()
		token := func() string { return issuer.Token(issuertest.Claims{"check_run_id": "51"}) }
		waiting := s.runAs(token(), "deploy", "--idempotency-key=key", "--", "true")
		s.stopAll()
		s.program = binary(t)
		s.serve()
		if again := s.runAs(token(), "deploy", "--idempotency-key=key", "--", "true"); again.id != waiting.id {
			t.Errorf("the key made %s, and then %s", waiting.id, again.id)
		} else {
			check(t, again.process.Kill())
		}
		s.super1.approve(waiting.id)
		waiting.exits(0)
	})
}

func trusting(issuer *issuertest.Issuer) string {
	return fmt.Sprintf("oidc: {shop: {issuer: '%s', audience: '%s', claims: {repository_id: 42}, operations: [deploy], actors: {77: U0SUPER2}}}\n",
		issuer.URL, issuertest.Audience)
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
