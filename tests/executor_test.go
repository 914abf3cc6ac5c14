package tests

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/verify"
)

const executorConfig = `
site: test-site
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST, U0ANN], supervisors: [U0REQUEST, U0ANN, U0BOB, U0CAL]}
schedules: {shut: {zone: UTC, except: [2000-01-01..2999-01-01]}, later: {zone: UTC, days: [LATER]}}
operations:
  delete: &delete
    title: Delete
    requesters: ops
    approvals: {supervisors: 2}
    reason: {pattern: 'INC-[0-9]+'}
    max_age: 1h
    pipelines: {'token:ci': [U0CAL]}
    params: {id: {min: 1, max: 9999, default: 1}}
    preview: {command: [echo, 'account {id}']}
    run: {command: [./record, delete, '{id}']}
  other: *delete
  shut: {<<: *delete, window: shut}
  later: {<<: *delete, window: later}
  cooled: {<<: *delete, cooldown: 1h}
  slow: {<<: *delete, run: {command: [./slow]}, revert: {after: 1h, command: [./record, undo]}}
  stuck: {<<: *delete, revert: {after: 1h, command: [./record-failure, stuck]}}
  retried: {<<: *delete, revert: {after: 1h, command: [./record-failure, retried], idempotent: true}}
  failing: {<<: *delete, run: {command: [./record-failure]}, revert: {after: 1s, command: [./record, undo]}}
  promote:
    title: Promote
    requesters: ops
    approvals: {supervisors: 1}
    exclude: [person]
    start_at: '{start}'
    params: {person: {user: true}, start: {time: true}}
    run: {command: [./record, promote, '{person}']}
  access:
    title: Access
    requesters: ops
    approvals: 0
    params: {env: {choices: [staging, production]}, for: {duration: {min: 1s, max: 8h}}}
    run: {command: [./record, grant, '{env}', '{for}']}
    revert: {after: '{for}', command: [./record, remove, '{env}'], supersede: true}
`

const asker, ann, annsSpare, bob, cal, intern device = "U0REQUEST", "U0ANN", "U0ANN spare", "U0BOB", "U0CAL", "U0INTERN"

var everySigner = signersOf(asker, ann, annsSpare, bob, cal, intern)

func sampleExecutor(t *testing.T) (*site, *server) {
	t.Parallel()
	s := executorHost(t, strings.Replace(executorConfig, "LATER", time.Now().UTC().AddDate(0, 0, 3).Weekday().String(), 1), everySigner)
	s.write("slow", "#!/bin/sh\necho slow >> runs.log\nwhile [ -e hold ]; do sleep 0.05; done\n")
	s.write("record-failure", recordScript+"exit 3\n")
	return s, s.startExecutor()
}

// The server here has the webhook secret, issues any challenge, and has every
// signature that anybody gave for anything but the request that it wants to run.
func TestHostileServerRunsNothing(t *testing.T) {
	s, executor := sampleExecutor(t)
	wanted := draft(t, "delete", "id", "666")
	oneShort := wanted.signedBy(asker, ann)
	borrowed := func(change edit) delivery { return oneShort.signedOtherwise(bob, "countersign", change) }
	allSigned := func(d delivery, edits ...edit) delivery { return d.with(edits...).signedBy(asker, ann, bob) }
	claimed := func(change edit) delivery { return allSigned(wanted).with(change) }
	pipeline := func(name string) delivery { return wanted.with(askedBy(name)) }
	expires := func(in time.Duration) edit { return func(p *verify.Payload) { p.Expires = time.Now().Add(in).Unix() } }
	promote := func(start time.Duration) delivery {
		return draft(t, "promote", "person", "U0ANN", "start", time.Now().Add(start).UTC().Format(time.RFC3339))
	}
	swapped, invented, byName := allSigned(wanted), allSigned(wanted), oneShort
	swapped.signatures[2].Signature = allSigned(draft(t, "delete", "id", "1")).signatures[2].Signature
	invented.approvers, byName.approvers = []string{"U0ANN", "U0CAL"}, []string{"U0ANN", "U0BOB"}

	const tooFew, unlisted, different, otherBody, misfit = "too few", "does not list", "different requests", "body differs", "does not fit"
	for name, c := range map[string]struct {
		delivery
		reason string
	}{
		"no signatures":                {wanted, "no signatures"},
		"too few":                      {oneShort, tooFew},
		"an approver only named":       {byName, tooFew},
		"one signature twice":          {oneShort.signedBy(ann), tooFew},
		"one person with two keys":     {oneShort.signedBy(annsSpare), tooFew},
		"a signer outside the group":   {oneShort.signedBy(intern), tooFew},
		"no requester":                 {wanted.signedBy(ann, bob), "requester has not signed"},
		"a requester who may not ask":  {pipeline("U0INTERN").signedBy(intern, ann, bob), "not in the group"},
		"the requester as approver":    {oneShort.signedOtherwise(asker, "countersign", func(p *verify.Payload) { p.Role = verify.RoleApprove }), "cannot approve"},
		"an excluded approver":         {promote(0).signedBy(asker, ann), "cannot approve"},
		"the server's own key":         {oneShort.signedBy("U0BOB forged"), unlisted},
		"a key under another's name":   {oneShort.signedOtherwise(annsSpare, "countersign", func(p *verify.Payload) { p.User = "U0BOB" }), unlisted},
		"another payload's signature":  {swapped, "not of its payload"},
		"another namespace":            {oneShort.signedOtherwise(bob, "git", func(*verify.Payload) {}), "not of its payload"},
		"another request":              {borrowed(func(p *verify.Payload) { p.Request = "r-aaaaaaaa" }), different},
		"another operation":            {borrowed(func(p *verify.Payload) { p.Operation = "other" }), different},
		"another value":                {borrowed(func(p *verify.Payload) { p.Params["id"] = "1" }), different},
		"another reason":               {borrowed(func(p *verify.Payload) { p.Reason = "INC-2" }), different},
		"another requester":            {borrowed(askedBy("U0ANN")), different},
		"another site":                 {borrowed(func(p *verify.Payload) { p.Site = "staging" }), "another site"},
		"the role request":             {borrowed(func(p *verify.Payload) { p.Role = verify.RoleRequest }), "wrong role"},
		"the role enroll":              {borrowed(func(p *verify.Payload) { p.Role = verify.RoleEnroll }), "wrong role"},
		"a soothing title":             {borrowed(func(p *verify.Payload) { p.Title = "A test" }), "a title"},
		"a soothing command":           {borrowed(func(p *verify.Payload) { p.Command = "true" }), "a command"},
		"a soothing preview":           {borrowed(func(p *verify.Payload) { p.Preview = "nothing" }), "a preview"},
		"a preview for only one":       {borrowed(func(p *verify.Payload) { p.Preview = "account 666" }), "without being shown a preview"},
		"a soothing name":              {borrowed(func(p *verify.Payload) { p.RequesterName = "A drill" }), "different names"},
		"a request for a preview":      {wanted.signedBy(asker).preview(), "no preview"},
		"an old signature for today":   {promote(0).with(expires(-400*24*time.Hour)).signedBy(asker, bob), "max_age"},
		"a stale signature":            {borrowed(expires(-61 * time.Minute)), "max_age"},
		"a signature for later":        {borrowed(expires(2 * time.Hour)), "too long"},
		"a body with another value":    {claimed(func(p *verify.Payload) { p.Params["id"] = "667" }), otherBody},
		"a body with another id":       {claimed(func(p *verify.Payload) { p.Request = "r-bbbbbbbb" }), otherBody},
		"a body with another op":       {claimed(func(p *verify.Payload) { p.Operation = "other" }), otherBody},
		"a body with another approver": {invented, otherBody},
		"a pipeline in the body":       {claimed(askedBy("token:ci")), otherBody},
		"an unlisted pipeline":         {pipeline("token:evil").signedBy(ann, bob), "not in the group"},
		"a pipeline's holder":          {pipeline("token:ci").signedBy(ann, cal), "cannot approve"},
		"a malformed id":               {allSigned(wanted, func(p *verify.Payload) { p.Request = "../x" }), "malformed"},
		"an unknown operation":         {allSigned(draft(t, "Delete", "id", "1")), "no operation"},
		"a value in another spelling":  {allSigned(draft(t, "delete", "id", "0666")), misfit},
		"a value left to its default":  {allSigned(draft(t, "delete", "dry_run", "yes")), misfit},
		"a parameter too many":         {allSigned(draft(t, "delete", "id", "1", "dry_run", "yes")), "declares"},
		"a reason without a ticket":    {allSigned(wanted, func(p *verify.Payload) { p.Reason = "none" }), "the reason"},
		"before start_at":              {promote(time.Hour).signedBy(asker, bob), "start_at"},
		"outside the window":           {allSigned(draft(t, "later", "id", "1")), "window"},
		"a window that never opens":    {allSigned(draft(t, "shut", "id", "1")), "30 days"},
		"a revert of what never ran":   {draft(t, "access", "env", "staging", "for", "1h").signedBy(asker).revert(), "did not run"},
	} {
		if status, says := c.post(executor, ""); status != http.StatusForbidden || !strings.Contains(says, c.reason) {
			t.Errorf("%s: %d %q, want 403 and %q", name, status, says, c.reason)
		}
	}
	honest := wanted.signedBy(asker).with(func(p *verify.Payload) { p.Preview = "account 666" }).signedBy(annsSpare, bob)
	if status, _ := honest.post(executor, strings.Repeat("A", 44)); status != http.StatusUnauthorized {
		t.Errorf("under another webhook secret: %d", status)
	}
	s.wantRuns()

	honest.gets(executor, http.StatusOK, "done: delete 666")
	honest.gets(executor, http.StatusOK, "done: delete 666")
	allSigned(wanted, func(p *verify.Payload) { p.Params["id"] = "7" }).gets(executor, http.StatusForbidden, otherBody)
	honest.revert().gets(executor, http.StatusForbidden, "granted nothing")
	draft(t, "delete", "id", "2").with(askedBy("token:ci")).signedBy(ann, bob).gets(executor, http.StatusOK, "")
	// max_age counts from a signed start, so only the database's age refuses this.
	promote(-2*time.Hour).with(expires(-72*time.Hour)).signedBy(asker, bob).gets(executor, http.StatusForbidden, "database was made")
	allSigned(draft(t, "cooled", "id", "3")).gets(executor, http.StatusOK, "")
	allSigned(draft(t, "cooled", "id", "4")).gets(executor, http.StatusForbidden, "cooldown")
	s.wantRuns("delete 666", "delete 2", "delete 3")
}

func TestExecutorClipsWhatItLogsOfARefusal(t *testing.T) {
	_, executor := sampleExecutor(t)
	const size = 10 << 10 // the id also goes in a header
	draft(t, "delete").with(func(p *verify.Payload) { p.Request = strings.Repeat("x", size) }).gets(executor, http.StatusForbidden, "refused")
	if log := executor.log(); !strings.Contains(log, "xxx") || len(log) > size/2 {
		t.Errorf("the log has %d bytes: %.300s", len(log), log)
	}
}

func TestExecutorStartsAReplayOnce(t *testing.T) {
	s, executor := sampleExecutor(t)
	quick, slow := draft(t, "delete", "id", "1").signedBy(asker, ann, bob), draft(t, "slow", "id", "1").signedBy(asker, ann, bob)
	var posts sync.WaitGroup
	for range 16 {
		posts.Go(func() {
			if status, says := quick.post(executor, ""); status != http.StatusOK && status != http.StatusBadGateway {
				t.Errorf("in parallel: %d %q", status, says)
			}
		})
	}
	posts.Wait()
	s.wantRuns("delete 1")

	second := exec.Command(executor.cmd.Path, "executor")
	second.Dir, second.Env = s.dir, executor.cmd.Env
	out, _ := second.CombinedOutput()
	wantText(t, printed(out), "another process")

	s.write("hold", "") // until the test's folder is removed
	posts.Go(func() { slow.post(executor, "") })
	s.eventually("the command to start", func() bool { return len(s.runs()) == 2 })
	slow.gets(executor, http.StatusBadGateway, "")
	executor.kill()
	posts.Wait()
	executor = s.startExecutor()
	slow.gets(executor, http.StatusBadGateway, "")
	slow.revert().gets(executor, http.StatusBadGateway, "") // the command may have outlived the crash
	quick.gets(executor, http.StatusOK, "done: delete 1")
	s.wantRuns("delete 1", "slow")
}

func TestExecutorEndsGrants(t *testing.T) {
	s, executor := sampleExecutor(t)
	grant := func(env, length string) delivery {
		d := draft(t, "access", "env", env, "for", length).signedBy(asker)
		d.gets(executor, http.StatusOK, "")
		return d
	}
	failing := draft(t, "failing", "id", "1").signedBy(asker, ann, bob)
	failing.gets(executor, http.StatusUnprocessableEntity, "exit status 3")
	failing.revert().gets(executor, http.StatusForbidden, "granted nothing")

	first, other, second := grant("production", "1h"), grant("staging", "1h"), grant("production", "2h")
	first.revert().gets(executor, http.StatusOK, "superseded by "+second.Request)
	second.revert().with(func(p *verify.Payload) { p.Params["env"] = "staging" }).gets(executor, http.StatusForbidden, "body differs")
	other.revert().gets(executor, http.StatusOK, "remove staging")
	other.revert().gets(executor, http.StatusOK, "remove staging")

	// Neither a silent server, a restart nor an edit keeps a grant in force.
	last := grant("production", "2s")
	executor.stop()
	s.write("executor.yaml", strings.NewReplacer("LATER", "mon", "./record, remove", "./record, edited").Replace(executorConfig))
	executor = s.startExecutor()
	s.eventually("the revert", func() bool { return len(s.runs()) == 6 })
	last.revert().gets(executor, http.StatusOK, "remove production")
	s.wantRuns("grant production 1h", "grant staging 1h", "grant production 2h", "remove staging", "grant production 2s", "remove production")
}

func TestAFloodDoesNotKeepAGrantInForce(t *testing.T) {
	s, executor := sampleExecutor(t)
	s.write("hold", "")
	slow := draft(t, "slow", "id", "1").signedBy(asker, ann, bob)
	draft(t, "access", "env", "staging", "for", "2s").signedBy(asker).gets(executor, http.StatusOK, "")
	var posts sync.WaitGroup
	posts.Go(func() { slow.post(executor, "") })
	s.eventually("the command to start", func() bool { return slices.Contains(s.runs(), "slow") })
	var turnedAway atomic.Bool
	for range 70 { // each waits for the run to end
		posts.Go(func() {
			if status, _ := slow.revert().post(executor, ""); status == http.StatusServiceUnavailable {
				turnedAway.Store(true)
			}
		})
	}
	s.eventually("a webhook to be turned away", turnedAway.Load)
	s.eventually("the revert", func() bool { return slices.Contains(s.runs(), "remove staging") })
	check(t, os.Remove(filepath.Join(s.dir, "hold")))
	posts.Wait()
	if runs := s.runs(); len(runs) != 4 || runs[3] != "undo" {
		t.Errorf("the commands that ran are %q", runs)
	}
}

func TestExecutorRepeatsOnlyAnIdempotentRevert(t *testing.T) {
	s, executor := sampleExecutor(t)
	for _, operation := range []string{"stuck", "retried"} {
		d := draft(t, operation, "id", "1").signedBy(asker, ann, bob)
		d.gets(executor, http.StatusOK, "")
		d.revert().gets(executor, http.StatusUnprocessableEntity, operation)
		d.revert().gets(executor, http.StatusUnprocessableEntity, operation)
	}
	s.wantRuns("delete 1", "stuck", "delete 1", "retried", "retried")
}

func TestExecutorFollowsItsSignersFile(t *testing.T) {
	s, executor := sampleExecutor(t)
	request := draft(t, "delete", "id", "1").signedBy(asker, ann, bob)
	shared := everySigner + strings.Replace(signersOf(ann), "U0ANN", "U0DAN", 1)
	for reason, file := range map[string]string{
		"does not list":   signersOf(asker, ann),
		"retired":         strings.Replace(everySigner, "U0BOB ", `U0BOB valid-before="20200101Z",`, 1),
		"repeats the key": shared,
	} {
		s.write("allowed_signers", file)
		request.gets(executor, http.StatusForbidden, reason)
	}
	check(t, os.Remove(filepath.Join(s.dir, "allowed_signers")))
	executor.wantHealth(http.StatusServiceUnavailable, "signers file")
	s.wantRuns()
	s.write("allowed_signers", everySigner)
	executor.wantHealth(http.StatusOK, "ok")
	request.gets(executor, http.StatusOK, "")

	executor.stop()
	s.write("allowed_signers", shared)
	again := exec.Command(executor.cmd.Path, "executor")
	again.Dir, again.Env = s.dir, executor.cmd.Env
	out, _ := again.CombinedOutput()
	wantText(t, printed(out), "repeats the key")
}
