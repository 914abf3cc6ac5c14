package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A grant for any time but 2h waits while the file "hold" exists.
const grantConfig = `
site: test-site
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST]}
operations:
  access:
    title: Access
    requesters: ops
    approvals: 0
    params: {for: {duration: {min: 1s, max: 8h}}}
    run: {command: [./grant, '{for}']}
    revert: {after: '{for}', command: [./remove], supersede: true}
`

func grantHost(t *testing.T) *site {
	t.Parallel()
	s := executorHost(t, grantConfig, everySigner)
	s.write("grant", "#!/bin/sh\necho grant $1 >> runs.log\nwhile [ -e hold ] && [ $1 != 2h ]; do sleep 0.05; done\n")
	s.write("remove", "#!/bin/sh\necho remove >> runs.log\n")
	return s
}

func (s *site) awaitRun(line string) {
	s.t.Helper()
	s.eventually(line, func() bool { return slices.Contains(s.runs(), line) })
}

func TestARunThatMayHaveOutlivedACrashKeepsItsRevert(t *testing.T) {
	s := grantHost(t)
	s.write("hold", "")
	executor, lost := s.startExecutor(), draft(t, "access", "for", "1h").signedBy(asker)
	var post sync.WaitGroup
	post.Go(func() { lost.post(executor, "") })
	s.awaitRun("grant 1h")
	executor.kill()
	post.Wait()
	executor = s.startExecutor()
	draft(t, "access", "for", "2h").signedBy(asker).gets(executor, http.StatusOK, "")
	lost.revert().gets(executor, http.StatusBadGateway, "") // and not "superseded"
}

func TestARequestThatWaitedForItsTurnIsCheckedAgain(t *testing.T) {
	s := grantHost(t)
	s.write("hold", "")
	executor, first := s.startExecutor(), draft(t, "access", "for", "1h").signedBy(asker)
	second := draft(t, "access", "for", "2h").signedBy(asker)
	var posts sync.WaitGroup
	posts.Go(func() { first.post(executor, "") })
	s.awaitRun("grant 1h")
	posts.Go(func() {
		if status, says := second.post(executor, ""); status != http.StatusForbidden {
			t.Errorf("with a key that is no longer listed: %d %q", status, says)
		}
	})
	s.eventually("it to wait", func() bool { return strings.Contains(executor.log(), second.Request) })
	s.write("allowed_signers", signersOf(ann))
	check(t, os.Remove(filepath.Join(s.dir, "hold")))
	posts.Wait()
	s.wantRuns("grant 1h")
}
