package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// dailyCheckpoint makes the checkpoint due, and saves it as it reads in the channel.
func (s *site) dailyCheckpoint(file string) {
	s.t.Helper()
	s.inStore(func(tx gate.Tx) error {
		site, err := tx.Installation()
		check(s.t, err)
		site.Posted.At = site.Posted.At.Add(-24 * time.Hour)
		return tx.SaveInstallation(site)
	})
	s.write(file, s.bystander.sees(saysAuditCheckpoint).String())
}

func TestEvidenceLeavesTheDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{})
	s.sim.SetUser(slacksim.User{ID: s.super1.id, Name: "ada", RealName: "ada"})
	s.start()
	key := strings.TrimSpace(s.cli("audit", "key"))
	s.write("before.jsonl", s.cli("audit", "export"))
	id := s.approved(`account_deletion account_id=4521 reason="erasure ticket 88"`)
	s.requester.hears(id, "Succeeded")

	approval := s.logged(audit.Approved)[0]
	if approval.Actor != "U0SUPER1" || approval.Name != "ada" || approval.Group != "supervisors" || approval.Device != s.super1.key.Public().Fingerprint() {
		t.Fatalf("the approval is logged as %+v", approval)
	}

	s.bystander.wantMessages(approvals, saysAuditCheckpoint, 0)
	s.dailyCheckpoint("from-slack.txt")
	wantText(t, printed(s.cli("audit", "verify", "--checkpoint", "from-slack.txt")), "agrees with 1 checkpoint")
	s.cli("audit", "verify", "--file", "before.jsonl")
	s.cliFails(1, "audit", "verify", "--file", "before.jsonl", "--checkpoint", "from-slack.txt")

	// An auditor has a receipt and the public key, and nothing else.
	receipt := s.cli("audit", "receipt", id)
	verify := func(receipt string) (printed, error) {
		cmd := s.command("audit", "verify", "--file", "-", "--public-key", key)
		cmd.Dir, cmd.Env, cmd.Stdin = t.TempDir(), []string{"GORACE=atexit_sleep_ms=0"}, strings.NewReader(receipt)
		out, err := cmd.CombinedOutput()
		return printed(out), err
	}
	story, err := verify(receipt)
	check(t, err)
	wantText(t, story, "asked to run account_deletion", "erasure ticket 88", `U0SUPER1 ("ada", of supervisors) approved it`, "It succeeded.")
	if story, err := verify(strings.Replace(receipt, "ticket 88", "ticket 89", 1)); err == nil {
		t.Fatalf("an edited receipt verifies:\n%s", story)
	}
}
