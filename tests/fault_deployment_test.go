//go:build unix

package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// drillOperations ends with verification settings so long that no wrong code is forgotten, and no challenge expires.
const drillOperations = `
  one: {title: One approval, approvals: 1, ` + drillTerms + `}
  two: {title: Two approvals, approvals: 2, ` + drillTerms + `}
  brief: {title: Soon to expire, approvals: 1, expires: 3s, ` + drillTerms + `}
  grant: {title: A grant, approvals: 1, ` + drillTerms + `, ` + drillRevert + `}
  sticky: {title: A grant that stays, approvals: 1, ` + drillTerms + `,
    revert: {after: 1s, command: [./refuse, '{story}'], timeout: 5s}}
  ruled: {title: By size, requesters: ops, params: {size: {min: 1, max: 9}, ` + drillParams + `}, ` + drillRun + `,
    rules: [{when: {size: {max: 5}}, approvals: {supervisors: 1}, delay: 1s}, {approvals: {supervisors: 1, admins: 1}}]}
  linked: {title: Confirmed by a link, approvals: 1, confirm: link, ` + drillTerms + `}
  urgent: {title: Urgent, approvals: 1, ` + drillTerms + `, break_glass: {requesters: ops, reviewers: supervisors, review_within: 24h}}
  owned: {title: For its owner to approve, requesters: ops, approvals: {owner: 1}, params: {` + drillParams + `}, ` + drillRun + `}
  lease: {title: A grant that supersedes, requesters: ops, approvals: {supervisors: 1}, params: {for: {duration: {min: 1s, max: 8h}}, ` + drillParams + `},
    ` + drillRun + `, revert: {after: '{for}', command: [./undo, '{story}'], idempotent: true, supersede: true, timeout: 5s}}
  text: {title: With a long text, requesters: ops, approvals: {supervisors: 1}, params: {sql: {label: SQL, text: true}, ` + drillParams + `},
    run: {command: [./work, '{story}', '{seconds}', '{status}'], stdin: '{sql}', timeout: 5s}}
  fickle: {title: Often redefined, requesters: ops, approvals: {supervisors: 1}, params: {` + drillParams + `},
    run: {command: [./work, '{story}', '{seconds}', '{status}', 'EDITION'], timeout: 5s}}
verification: {challenge_ttl: 1h, max_attempts: 3, window: 24h, lockout: 24h}
public_url: https://countersign.example.com
executors: {prod: {url: 'http://ADDRESS/', secret: PROD_EXECUTOR_SECRET}}
include: [prod.yaml]
`

const drillExecutor = `
site: test-site
name: prod
secret: PROD_EXECUTOR_SECRET
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [%s], supervisors: [%s]}
include: [prod.yaml]
`

// drillSigned is the policy that the servers and the executor share.
const drillSigned = `
operations:
  signed: {title: Signed, executor: prod, approvals: 1, ` + drillTerms + `,
    preview: {command: [./describe, '{story}'], timeout: 5s}, revert: {after: 1s, command: [./undo, '{story}'], timeout: 5s}}
`

const (
	drillParams = `story: {pattern: '[0-9]+'}, seconds: {pattern: '[0-9]'}, status: {pattern: '[01]'}`
	drillRun    = `run: {command: [./work, '{story}', '{seconds}', '{status}'], timeout: 5s}`
	drillTerms  = `requesters: ops, approvers: supervisors, params: {` + drillParams + `}, ` + drillRun
	drillRevert = `revert: {after: 1s, command: [./undo, '{story}'], idempotent: true, timeout: 5s}`
)

// drillScripts write to the journal. The look-up and the preview each print from a file that their story writes.
var drillScripts = map[string]string{
	"work": `#!/bin/sh
echo "$COUNTERSIGN_REQUEST_ID start $1 $PPID ${4:-0}" >> runs.log
cat > "input-$COUNTERSIGN_REQUEST_ID"
[ "$2" = 0 ] || sleep "$2"
echo "$COUNTERSIGN_REQUEST_ID exit $3" >> runs.log
exit "$3"
`,
	"undo":   "#!/bin/sh\necho \"$COUNTERSIGN_REQUEST_ID undone $1\" >> runs.log\n",
	"refuse": "#!/bin/sh\nexit 1\n",
	"describe": `#!/bin/sh
echo "$COUNTERSIGN_REQUEST_ID previewed $1" >> runs.log
cat "affected-$1"
`,
	"owner": `#!/bin/sh
read -r owner status < "owner-$1"
echo "$owner"
[ "$status" = 0 ] || echo "$COUNTERSIGN_REQUEST_ID unanswered $1" >> runs.log
exit "$status"
`,
}

// A replica is a place for a server, which is replaced when it dies. It has its own proxies to Slack and to the database.
type replica struct {
	*server
	file            string
	slack, database *hangingProxy // the second is nil on SQLite
}

// An executorProcess is replaced when it dies. Its proxy gives it an address that stays the same.
type executorProcess struct {
	*server
	host  *site
	proxy *hangingProxy
}

func (d *drill) deploy(replicas int) {
	t, slack := d.t, d.behindProxy("http")
	d.write("prod.yaml", drillSigned)
	d.write("allowed_signers", linesOf(slices.Concat(d.requesters, d.approvers)...))
	d.write("executor.yaml", fmt.Sprintf(drillExecutor, idsOf(d.requesters), idsOf(d.approvers)))
	d.executor = executorProcess{host: &site{t: t, dir: d.dir, program: d.program}, proxy: newHangingProxy(t, "")}
	d.launchExecutor()

	d.opt.operations = strings.ReplaceAll(drillOperations, "ADDRESS", d.executor.proxy.Addr().String())
	for i := range replicas {
		r := &replica{file: fmt.Sprintf("replica-%d.yaml", i), slack: newHangingProxy(t, slack.listensAt)}
		if d.postgres != nil {
			r.database = newHangingProxy(t, d.postgres.Addr())
		}
		d.replicas = append(d.replicas, r)
	}
	d.revise()
	for _, r := range d.replicas {
		d.launchReplica(r)
	}
}

func idsOf(people []*person) string {
	var ids []string
	for _, p := range people {
		ids = append(ids, string(p.id))
	}
	return strings.Join(ids, ", ")
}

// revise writes a configuration that supersedes the last. It voids no request, unless the edition has changed.
func (d *drill) revise() {
	d.revision++
	d.writeConfiguration()
}

// writeConfiguration writes the host commands' file, and each replica's.
func (d *drill) writeConfiguration() {
	d.configure(strings.NewReplacer(
		"ops: [U0REQUESTER", fmt.Sprintf("owner: [{command: [./owner, '{story}']}]\n  ops: [U0HIRE%d, %s", d.revision, idsOf(d.requesters)),
		"EDITION", strconv.Itoa(d.edition),
		"One approval", fmt.Sprint("One approval in revision ", d.revision),
	).Replace)
	file, err := os.ReadFile(filepath.Join(d.dir, "countersign.yaml"))
	check(d.t, err)
	for _, r := range d.replicas {
		text := string(file)
		if r.database != nil {
			text = strings.Replace(text, d.postgres.Addr(), r.database.Addr().String(), 1)
		}
		d.write(r.file, text)
	}
}

func (d *drill) launchReplica(r *replica) {
	cmd := d.command("serve", "--log-level=debug", "--config="+r.file)
	cmd.Env = append(cmd.Env, proxyVariable("http", r.slack.Addr().String()))
	srv := d.supervise(cmd)
	d.route()
	d.mu.Lock()
	defer d.mu.Unlock()
	r.server = srv
}

func (d *drill) launchExecutor() {
	srv := d.executor.host.startExecutor()
	d.executor.proxy.leadTo(strings.TrimPrefix(srv.url, "http://"))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.executor.server = srv
}

func (d *drill) replaceKilled() {
	for _, r := range d.replicas {
		if !r.alive() {
			d.launchReplica(r)
		}
	}
	if !d.executor.alive() {
		d.launchExecutor()
	}
	d.route() // a replaced server may have finished draining
}

// killRunner does nothing unless pid is that of a live replica or of the executor.
func (d *drill) killRunner(pid int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.executor.cmd.Process.Pid == pid {
		d.executor.kill()
	}
	for _, r := range d.replicas {
		if r.cmd.Process.Pid == pid && r.alive() {
			r.kill()
			d.aimed++
		}
	}
}

// anyURL picks a replica at random, as a load balancer would. The stories' goroutines may call it.
func (d *drill) anyURL() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.replicas[rand.IntN(len(d.replicas))].url
}
