package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

const (
	preparing = "Before anything goes wrong"
	aDeletion = "account_deletion account_id=1 reason=erasure"
)

func TestRunbookForPeople(t *testing.T) {
	s := servedSite(t, siteOptions{})

	s.follow("Freeze", 0, "ID", s.requester.ask(aDeletion))
	s.bystander.sees("Cancelled", "by host:")
	s.bystander.sees("The freeze was ended by host:")

	// A lost device, revoked by its owner, by an admin and on the host.
	id := s.requester.ask(aDeletion)
	s.requester.slash("devices")
	s.requester.click(s.requester.sees("Devices of"), "revoke")
	s.bystander.sees(id, "Cancelled", "revoked")
	wantText(t, s.admin.slash("devices @u0super2"), s.super2.fingerprint())
	s.admin.ask("revoke @u0super2 " + s.super2.fingerprint())
	s.super2.hears(s.super2.fingerprint(), "was revoked by @u0admin")
	lost := s.admin2.fingerprint()
	wantText(t, s.follow("A lost device", 0, "USER", "U0ADMIN2", "FINGERPRINT", lost), lost, "Revoked")
	s.bystander.sees(lost, "was revoked by host:")

	// A stolen account.
	id = s.super1.ask(aDeletion)
	wantText(t, s.follow("A stolen account", 0, "USER", "U0SUPER1"), id, s.super1.fingerprint())
	s.bystander.sees("@u0super1 was suspended by host:")
	s.bystander.sees(id, "Cancelled")
	s.admin.ask("restore @u0super1")
	s.super1.hears("was restored")

	// The last admin with a device freezes, is locked out and suspends themselves.
	s.admin.slash("freeze")
	s.admin.slash("unfreeze")
	for range 3 {
		s.admin.key = newKey()
		code, _ := s.admin.challenge()
		s.admin.submit(slacksim.Form{"Code": code})
	}
	s.admin.slash("suspend")
	s.admin.click(s.admin.sees("suspend it here"), "Suspend my account")
	s.follow("No admin can answer", 0, "USER", "U0ADMIN", "KEY", s.admin.key.Public().String())
	for _, news := range []string{"was enrolled for @u0admin", "@u0admin was restored", "@u0admin was unlocked"} {
		s.bystander.sees(news + " by host:")
	}
	wantText(t, s.cliFails(1, "admin", "restore", "U0ADMIN"), "not suspended")
	id = s.admin.ask(aDeletion)
	s.super1.approve(id)
	s.admin.hears(id, "Succeeded")
	s.wantRuns("delete 1")
}

func TestRunbookForTheMasterKey(t *testing.T) {
	const replacing = "A lost or leaked master key"
	s := servedSite(t, siteOptions{})
	s.dailyCheckpoint("from-slack.txt")
	s.follow(preparing, 0)
	s.bystander.sees("A backup of the database was taken by host:")
	open := s.requester.ask(aDeletion)

	rekey := func() {
		t.Helper()
		s.follow(replacing, 0)
		saved := filepath.Join(s.dir, "master-2.key")
		key, err := os.ReadFile(saved)
		check(t, err)
		check(t, os.Remove(saved))
		s.masterKey = strings.TrimSpace(string(key))
	}
	s.stopAll()
	rekey()
	s.start()
	s.bystander.sees("The master key was replaced by host:", strings.TrimSpace(s.cli("audit", "key")))
	s.bystander.sees(open, "Cancelled", "master key")
	s.requester.hears(s.approved(aDeletion), "Succeeded")

	// The backup belongs to a key that is gone.
	s.stopAll()
	wantText(t, s.follow("Restore a backup", 0, "countersign admin void", ""), "Verified")
	wantText(t, s.cliFails(1, "admin", "void"), "another master key")
	rekey()
	s.start()
	s.requester.hears(s.approved(aDeletion), "Succeeded")
	s.wantRuns("delete 1", "delete 1")
}

func TestRunbookForABackup(t *testing.T) {
	s := servedSite(t, siteOptions{operations: grantOf("day", "after: 24h"), files: undoFiles})
	grant, open := s.approved("day reason=incident"), s.requester.ask(aDeletion)
	s.requester.hears(grant, "Succeeded")
	s.allSent()
	s.follow(preparing, 0)

	s.super1.approve(open)
	s.requester.hears(open, "Succeeded")
	s.cli("admin", "suspend", "U0SUPER2")
	s.dailyCheckpoint("later.txt")
	s.running()[0].kill() // which leaves a -wal file

	s.follow("Restore a backup", 0)
	s.start()
	s.bystander.sees("restored from a backup", "suspension or freeze made since")
	s.bystander.sees(open, "Outcome not known here", "does not know what happened")
	s.bystander.sees(grant, saysRevertFailed, "since the backup")
	wantText(t, s.super2.slash("status"), saysNotLocked)
	s.cliFails(1, "audit", "verify", "--checkpoint", "later.txt")
	s.wantRuns("grant", "delete 1")
}

func TestRunbookForPostgreSQL(t *testing.T) {
	const restoring = "Restore on PostgreSQL"
	t.Parallel()
	postgres := pgtest.Start(t, "fsync = off")
	s := newSite(t, siteOptions{database: postgres.Database(t)})
	s.start()
	s.write("audit.pub", s.cli("audit", "key"))
	open := s.requester.ask(aDeletion)
	s.allSent()
	s.follow(restoring, 0, "URL", "'"+s.opt.database+"'")
	s.super1.approve(open)
	s.requester.hears(open, "Succeeded")

	s.stopAll()
	s.opt.database = postgres.Database(t)
	s.configure(nil)
	wantText(t, s.follow(restoring, 1, "NEW_URL", "'"+s.opt.database+"'"), "request.unknown "+open)
	s.start()
	s.bystander.sees("restored from a backup by host:")
	s.bystander.sees(open, "Outcome not known here", "does not know what happened")
	s.wantRuns("delete 1")
}
