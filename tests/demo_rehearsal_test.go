package tests

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// forbiddenAddress returns an address on loopback. The test fails if anybody connects to it.
func forbiddenAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var listening sync.WaitGroup
	listening.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			t.Error("an address of the rehearsed file was contacted")
			conn.Close()
		}
	})
	t.Cleanup(func() {
		listener.Close()
		listening.Wait()
	})
	return listener.Addr().String()
}

// Every address in the rehearsed files is ADDRESS, which stands for a [forbiddenAddress].
const rehearsedConfig = `
site: acme-prod
database: real.db
listen: ADDRESS
responder_url: http://ADDRESS/respond
slack: {mode: http, channel: C0APPROVALS, notices: C0NOTICES, api_url: "http://ADDRESS/"}
groups:
  admins: [U0ADMIN]
  staff: [U0STAFF1, U0STAFF2, U0STAFF3]
  leads: [S0LEADS]
  oncall: [{command: [RECORD, on-call]}]
operations:
  lend:
    title: Lend a role
    requesters: staff
    approvals: {leads: 2}
    channel: C0PRIVATE
    break_glass: {requesters: oncall, reviewers: leads}
    params: {to: {user: true, default: U0NAMED}, email: {requester: email}}
    preview: {command: [RECORD, --preview]}
    run: {command: [RECORD, '--to={to}', '{request.requester}', '{email}'], env: [TMPDIR]}
    revert: {after: 1s, webhook: "http://ADDRESS/take"}
  find:
    title: Find
    requesters: staff
    approvals: 0
    params: {name: {pattern: '.+', search: {command: [RECORD, '{query}']}}}
    run: {command: [RECORD, '{name}']}
  deploy:
    title: Deploy
    approvals: {admins: 1}
    params: {release: {min: 1, max: 99}}
    run: {caller: true}
`

func TestDemoRehearsesAFileAndRunsNothingOfIt(t *testing.T) {
	t.Parallel()
	address := forbiddenAddress(t)
	dir := t.TempDir()
	file, record := filepath.Join(dir, "countersign.yaml"), filepath.Join(dir, "record")
	check(t, os.WriteFile(record, []byte("#!/bin/sh\n: > \"$0.ran\"\n"), 0o700))
	check(t, os.WriteFile(file, []byte(strings.NewReplacer("ADDRESS", address, "RECORD", record).Replace(rehearsedConfig)), 0o600))
	url := startDemo(t, "--config", file)

	roles := map[string][]persona{}
	for _, p := range personaOf(t, url, "first").until("the people", func(demoState) bool { return true }).People {
		roles[p.Role] = append(roles[p.Role], personaOf(t, url, p.ID))
	}
	for role, want := range map[string]int{"admins": 1, "staff": 1, "leads": 2, "oncall, staff": 1, "bystander": 2} {
		if len(roles[role]) != want {
			t.Fatalf("%d sample people are %s, want %d", len(roles[role]), role, want)
		}
	}
	staff := roles["staff"][0]
	staff.slash("find")
	wantAbsent(t, staff.modal("Reason").Modals[0], "Type to search")
	staff.do("close", demoGesture{})
	staff.slash("lend reason=cover")
	if _, payload, err := challengeIn(staff.modal("cs1.").Modals[0]); err != nil || payload.Site == "acme-prod" {
		t.Errorf("the challenge is for the site %q (%v)", payload.Site, err)
	}
	id := roles["leads"][1].approve(roles["leads"][0].approve(staff.answer()))
	if at := staff.finds(id, "Reverted"); at.Channel != "C0PRIVATE" {
		t.Errorf("the card is in %s", at.Channel)
	}
	staff.do("rehearse-pipeline", demoGesture{Text: "deploy", Params: map[string]string{"release": "7", "reason": "weekly"}})
	roles["admins"][0].approve("weekly")
	for _, want := range []string{record + `" "--preview"]`, record + `" "--to=U0NAMED" "U0STAFF1" "u0staff1@example.com"]`, address + "/take: {", "own-command"} {
		staff.data(want, func(d sample.Data) bool {
			return slices.ContainsFunc(d.Rehearsed, func(line string) bool { return strings.Contains(line, want) })
		})
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("the file's folder holds %v", files)
	}
}

const rehearsedTexts = `
site: acme-prod
database: real.db
public_url: http://ADDRESS
slack: {mode: socket, channel: C0APPROVALS, api_url: "http://ADDRESS/"}
groups: {admins: [U0ADMIN], staff: [U0STAFF]}
operations:
  fix:
    title: Fix
    requesters: staff
    approvals: {admins: 1}
    params: {sql: {label: SQL, text: true, hint: One statement}}
    preview: {command: [cat, --preview], stdin: '{sql}', show: private}
    run: {command: [cat, --run], stdin: '{sql}', output: secret}
  post:
    title: Post
    requesters: staff
    approvals: {admins: 1}
    params: {sql: {text: {max: 64KiB}}}
    preview: {command: [cat], stdin: '{sql}', show: whole}
    run: {webhook: "http://ADDRESS/fix"}
`

func TestDemoRehearsesTextsAndSecretOutput(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "countersign.yaml")
	check(t, os.WriteFile(file, []byte(strings.ReplaceAll(rehearsedTexts, "ADDRESS", forbiddenAddress(t))), 0o600))
	url := startDemo(t, "--config", file)
	staff, admin := personaOf(t, url, "U0STAFF"), personaOf(t, url, "U0ADMIN")

	staff.slash("fix")
	staff.modal("One statement. A text of at most 16 KiB. Slack takes")
	staff.do("submit", demoGesture{Form: slacksim.Form{"SQL": "select\n1", "Reason": "trial"}})
	id := staff.answer()
	admin.finds(id, "is private")
	admin.approve(id)
	staff.click("Show once", id, "You can see it once")
	staff.modal(`would run ["cat" "--run"] with 8 bytes on its standard input`)

	const sql = "select 1;\n-- the last line"
	staff.do("close", demoGesture{})
	staff.slash("post")
	staff.modal("Reason")
	staff.do("submit", demoGesture{Form: slacksim.Form{"sql": sql, "Reason": "long one"}})
	staff.answer()
	admin.finds("long one", fmt.Sprintf(`would run ["cat"] with %d bytes`, len(sql)))
	admin.finds(admin.approve("long one"), "Succeeded")
	staff.data("the text in the webhook", func(d sample.Data) bool { return strings.Contains(d.Rehearsed[len(d.Rehearsed)-1], "-- the last line") })
}
