package tests

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/verify"
)

// withAddresses is a workspace whose app may see addresses.
func withAddresses() slacksim.Options {
	return slacksim.Options{Scopes: append(deploy.Scopes(), directory.AddressScope)}
}

// addressRecipe is the manual's operation, with the sample site's groups and command.
func addressRecipe(t *testing.T) string {
	recipe := codeBlocks(manualSection(t, "operations.md", "Act on the requester's own account"), "yaml")[0]
	return strings.NewReplacer("operations:\n", "", "engineers", "ops", "security", "supervisors", "./console", "./record").Replace(recipe)
}

func TestTheRequestersAddressReachesTheCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{operations: addressRecipe(t), sim: withAddresses()})
	s.sim.SetUser(slacksim.User{ID: s.requester.id, Email: "Rae.O'Neil@Example.com"})
	s.sim.SetUser(slacksim.User{ID: s.admin.id, Email: slacksim.NoEmail})
	s.start()
	const address = "rae.o'neil@example.com"

	wantText(t, s.requester.slash("console_access role=viewer email=boss@example.com reason=audit"), "Leave out email")
	wantText(t, s.requester.slash("console_access oops"), `console_access role=… reason=`)
	wantText(t, s.admin.slash("console_access"), "needs your e-mail address")
	wantText(t, s.cliFails(2, "admin", "token", "create", "ci", "--operation", "console_access", "--holder", "U0ADMIN"), "a pipeline cannot ask")

	s.requester.slash("console_access")
	s.requester.modal("will carry your e-mail address")
	s.requester.submit(slacksim.Form{"role": "viewer", "Reason": "audit"})
	if _, signed := s.requester.challenge(); signed.Params["email"] != address {
		t.Errorf("the requester signs %v", signed.Params)
	}
	id := s.requester.answer()
	s.super1.click(s.super1.sees(id, address, saysWaitingForApproval), "Deny")
	s.super1.modal("Deny this request")
	s.super1.submit(slacksim.Form{})

	s.requester.click(s.requester.hears(id, "Denied"), "Ask again")
	s.requester.modal("will carry your e-mail address")
	s.requester.submit(slacksim.Form{})
	id = s.requester.answer()
	s.super1.approve(id)
	s.requester.hears(id, "done:")
	s.wantRuns("add " + address + " viewer")

	explain := []string{"config", "explain", "console_access", "role=viewer", "--as", "U0REQUESTER", "--member", "U0SUPER1=supervisors", "--approver", "U0SUPER1"}
	wantText(t, printed(s.cli(explain...)), `"add" "requester@example.com"`, "--email")
	wantText(t, printed(s.cli(append(explain, "--email", "Ray@example.com")...)), `"add" "ray@example.com"`)
	wantText(t, s.cliFails(1, append(explain, "email=ray@example.com")...), "Leave out email")
	wantText(t, s.cliFails(1, "config", "explain", "console_access", "role=viewer", "--pipeline"), "a pipeline cannot ask")
}

func TestAMissingScopeForAddressesIsNamed(t *testing.T) {
	s := servedSite(t, siteOptions{operations: addressRecipe(t)})
	s.excused = append(s.excused, slacksim.MissingScope)
	wantText(t, s.requester.slash("console_access role=viewer reason=audit"), directory.AddressScope)
	wantText(t, s.cliFails(1, "doctor"), "the bot lacks "+directory.AddressScope)
	wantText(t, s.cliFails(1, "admin", "invite", "u0newcomer@example.com"), "lacks the scope "+directory.AddressScope)
}

func TestAnExecutorPassesOnTheSignedAddress(t *testing.T) {
	t.Parallel()
	s := executorHost(t, `{site: test-site, listen: "127.0.0.1:0", signers: allowed_signers, database: executor.db, groups: {ops: [U0REQUEST, U0ANN]},
  operations: {join: {title: Join, requesters: ops, approvals: {ops: 1}, params: {email: {requester: email}}, run: {command: [./record, '{email}']}}}}`, signersOf(asker, ann))
	executor := s.startExecutor()
	draft(t, "join", "email", "nobody").signedBy(asker, ann).gets(executor, http.StatusForbidden, "email")
	draft(t, "join", "email", "rae@example.com").signedBy(asker, ann).gets(executor, http.StatusOK, "")
	s.wantRuns("rae@example.com")
}

func TestSixtyPeopleAreInvitedFromAListOfAddresses(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{sim: withAddresses(), edit: func(text string) string { return strings.Replace(text, "ops: [", "ops: [U0HIRE59, ", 1) }})
	var hires []*person
	list := "\ufeff" // as a spreadsheet saves it
	for n := range 60 {
		hires = append(hires, s.addPerson(slacksim.User{ID: slacksim.UserID(fmt.Sprintf("U0HIRE%02d", n)), Email: fmt.Sprintf("hire%d@example.com", n)}))
		list += fmt.Sprintf("Hire%d@Example.com\r\n", n)
	}
	s.start()

	s.write("people.txt", list+"typo@example.com\nu0guest@example.com\n")
	wantText(t, s.cliFails(2, "admin", "invite", "--file", "people.txt"), "typo@example.com: no active", "U0GUEST is a guest")
	if record := hires[0].record(); record != nil && record.Invitation != nil {
		t.Error("somebody was invited from a faulty list")
	}

	s.write("people.txt", list+",,\r\n\"hire0@example.com\",\r\n") // an empty row, and somebody again
	s.followPage("people.md", "Enrol people", 1)
	merge, err := os.ReadFile(filepath.Join(s.dir, "invitations.csv"))
	check(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(merge))).ReadAll()
	if check(t, err); len(rows) != 61 || strings.Join(rows[0], ",") != "user,link,expires,email" {
		t.Fatalf("the CSV is:\n%s", merge)
	}
	for n, row := range rows[1:] {
		if row[0] != string(hires[n].id) || row[3] != fmt.Sprintf("hire%d@example.com", n) {
			t.Errorf("row %d is for %s at %s", n+1, row[0], row[3])
		}
	}

	last := hires[59]
	invitation, err := verify.ParseInvitation(rows[60][1])
	check(t, err)
	last.ask(strings.TrimPrefix(invitation.Line(last.key.Public()), "/countersign "))
	last.hears(saysWasEnrolled)
	id := last.ask(deletionOf("4521"))
	s.super1.approve(id)
	last.hears(id, "done:")
	s.wantRuns("delete 4521")
}
