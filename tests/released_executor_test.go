package tests

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
)

// releasedExecutorConfig must stay a file that every released executor accepts.
const releasedExecutorConfig = `
site: test-site
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUESTER, U0ADMIN], supervisors: [U0SUPER1]}
operations:
  access:
    title: Access` + accessTerms + `
    run: {command: [./record, grant, '{hosts}', '{for}']}
    revert: {after: '{for}', command: [./record, remove, '{hosts}'], supersede: true}
`

// accessTerms are the settings on which the server and the executor must agree.
const accessTerms = `
    requesters: ops
    approvals: {supervisors: 1}
    params:
      hosts: {pattern: 'db[0-9]', list: true}
      team: {pattern: '[a-z]+', default: dbas}
      for: {duration: {min: 15m, max: 8h}}
    preview: {command: [echo, "Zoë's <b>", '{hosts}']}`

// The present executor must take the same two files as the released ones do.
func TestAReleasedExecutorServesThePresentServer(t *testing.T) {
	t.Parallel()
	forEachRelease(t, signingRelease, func(t *testing.T, r release) { serveWithoutAName(t, r.binary(t)) })
	t.Run("present", func(t *testing.T) { serveWithoutAName(t, binary(t)) })
}

func serveWithoutAName(t *testing.T, executor string) {
	host := executorHost(t, releasedExecutorConfig, everySigner)
	host.program = executor
	webhook := "webhook: '" + host.startExecutor().url + "'"
	// Only the server's file has a search, of which a released executor knows nothing.
	searching := strings.Replace(accessTerms, "default: dbas", "default: dbas, search: {command: [echo, '{query}']}", 1)
	s := servedSite(t, siteOptions{
		operations: "  access:\n    title: Access\n    signed: true" + searching + "\n    run: {" + webhook + "}\n    revert: {after: '{for}', supersede: true, " + webhook + "}\n",
		env:        []string{"COUNTERSIGN_WEBHOOK_SECRET=" + executorSecret},
	}.lenient())
	host.write("allowed_signers", linesOf(s.requester, s.admin, s.super1))

	first := s.requester.signed("access hosts=db1,db2 for=90m reason=incident")
	s.requester.hears(first, "Succeeded", "done: grant")
	// A webhook is told who asks, so only the executor knows that these two grants are the same.
	second := s.admin.signed("access hosts=db1,db2 for=2h reason=incident")
	s.admin.hears(second, "Succeeded")
	s.requester.ask("revert " + first)
	s.requester.hears(first, "Superseded by "+second)
	if reverted := s.logged(audit.Reverted); len(reverted) > 0 {
		t.Errorf("the access is still open, but the log has %+v", reverted)
	}
	s.admin.ask("revert " + second)
	s.admin.hears(second, "Reverted")
	host.wantRuns("grant db1 db2 1h30m", "grant db1 db2 2h", "remove db1 db2")
}

func TestTheSecondReleasesExecutorDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	host := &site{t: t, dir: t.TempDir(), program: binary(t)}
	check(t, os.CopyFS(host.dir, os.DirFS("testdata/second-release-executor")))
	host.write("record", recordScript)
	executor := host.startExecutor()
	host.awaitRun("remove db1") // which fell due long ago

	// These deliveries bear no signature, so only the records can answer them.
	superseded, standing := draft(t, "access", "host", "db1", "for", "1h"), draft(t, "access", "host", "db1", "for", "2h")
	superseded.Request, superseded.approvers = "r-superseded", []string{ann.user()}
	standing.Request, standing.approvers = "r-standing", []string{ann.user()}
	standing.gets(executor, http.StatusOK, "done: grant db1 2h")
	standing.revert().gets(executor, http.StatusOK, "done: remove db1")
	superseded.revert().gets(executor, http.StatusOK, "superseded by r-standing")

	draft(t, "access", "host", "db2", "for", "1h").signedBy(asker, ann).gets(executor, http.StatusOK, "")
	host.wantRuns("remove db1", "grant db2 1h")
}
