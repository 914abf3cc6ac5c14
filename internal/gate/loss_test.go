package gate_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

// lagBehind returns what puts the database back as it is now, under the running servers.
func (w *world) lagBehind() (failOver func()) {
	db, snapshot := must(sql.Open("sqlite", w.cfg.Database)), filepath.Join(w.t.TempDir(), "standby.db")
	db.SetMaxOpenConns(1)
	w.t.Cleanup(func() { _ = db.Close() })
	must(db.Exec(`VACUUM INTO $1`, snapshot))
	return func() {
		must(db.Exec(`ATTACH $1 AS standby`, snapshot))
		for _, table := range strings.Fields("singletons people requests messages positions audit_entries audit_checkpoints") {
			must(db.Exec(`DELETE FROM ` + table + `; INSERT INTO ` + table + ` SELECT * FROM standby.` + table))
		}
	}
}

func TestNothingStartsOnADatabaseThatLostCommits(t *testing.T) {
	for event, commit := range map[audit.Event]func(w *world, id request.ID){
		audit.Denied:    func(w *world, id request.ID) { w.ok(w.Deny(ctx, as(sue), id, "")) },
		audit.Frozen:    func(w *world, _ request.ID) { w.ok(w.Freeze(ctx, as(abe), "")) },
		audit.Suspended: func(w *world, _ request.ID) { w.ok(w.SuspendOwn(ctx, as(sam))) },
		"":              func(w *world, _ request.ID) { w.work() }, // it runs
	} {
		t.Run(string(event), func(t *testing.T) {
			w := newWorld(t)
			granted, other := w.ran("lend"), w.submit(ray, draft("pair", "1"))
			id := w.approved("delete")
			w.mail()
			failOver := w.lagBehind()
			commit(w, id)
			runs := len(w.journal())
			failOver()

			w.ok(w.Deny(ctx, as(sue), other, "")) // the first transaction notices, and still takes its stop
			loss := w.entries(audit.CommitsLost)
			equal(w, "entries about the loss", len(loss), 1)
			equal(w, "the lost stops", len(loss[0].Changes), min(1, len(event)))
			equal(w, "the stop is named", strings.Contains(strings.Join(loss[0].Changes, ""), string(event)), true)
			equal(w, "its checkpoint", strings.HasPrefix(loss[0].Params["checkpoint"], "countersign-audit-v1\n"), true)
			equal(w, "alarms", strings.Count(strings.Join(w.mail(), " "), string(audit.CommitsLost)), 3)

			w.restart(0)
			w.work()
			w.refused(w.Intact(ctx), gate.Frozen)
			w.refused(w.tryAsk(rae, draft("solo", "1")), gate.Frozen)
			equal(w, "why it waits", w.status(rae, id).Cause, request.CommitsLost)
			equal(w, "commands since", len(w.journal()), runs)
			w.clock.Advance(2 * time.Hour)
			w.ok(errOf(w.Step(ctx)))
			w.wantGrant(granted, request.GrantReverted)

			w.ok(gate.VoidUnfinished(ctx, w.options(), "root"))
			w.ok(w.Intact(ctx))
			w.perform(rae, draft("solo", "2"))
			report := read(w, func(db gate.Reader) (audit.Report, error) {
				return audit.Verify(db, audit.Options{Key: w.entries(audit.LogCreated)[0].Key})
			})
			equal(w, "losses that a verification reports", len(report.Losses), 1)
		})
	}
}

func TestAServerNoticesTheLossOfAnothersCommit(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delayed")
	failOver := w.lagBehind()
	w.ok(w.replica(0).host.Cancel(ctx, id))
	w.work()
	failOver()
	w.pass(10 * time.Minute)
	equal(w, "why it waits", w.status(rae, id).Cause, request.CommitsLost)
	w.wantStarts("run", 0)
}

func TestTimeInWhichNobodyCouldObjectDoesNotCount(t *testing.T) {
	w := newWorld(t, editOperation("delayed", func(op *config.Operation) { op.Delay = time.Minute }))
	opt := w.options()
	opt.Reachable = func() bool { return true }
	w.Gate = must(gate.Open(ctx, opt))
	reachableFor := func(d time.Duration) {
		for end := w.Now().Add(d); w.Now().Before(end); {
			w.ok(w.NoteReachable(ctx))
			w.pass(2 * time.Second)
		}
	}
	id := w.approved("delayed")
	w.pass(time.Minute) // no server has ever been heard from
	equal(w, "the first new start", w.status(rae, id).Until, w.Now().Add(time.Minute))
	reachableFor(20 * time.Second)
	w.pass(5 * time.Minute) // the start comes before any server has said that it is back
	equal(w, "the new start", w.status(rae, id).Until, w.Now().Add(42*time.Second))

	reachableFor(38 * time.Second)
	w.clock.Advance(time.Second) // it is now three seconds since a server was heard from
	w.ok(w.NoteReachable(ctx))
	equal(w, "the least that is left after an outage", w.status(rae, id).Until, w.Now().Add(30*time.Second))
	reachableFor(28 * time.Second)
	w.wantStarts("run", 0)
	reachableFor(2 * time.Second)
	w.wantState(id, request.Succeeded)
}

func TestALossIsNoticedAcrossAReload(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delete")
	failOver := w.lagBehind()
	w.ok(w.Deny(ctx, as(sue), id, ""))
	failOver()

	old, opt := w.Gate, w.options()
	opt.Replaces = old
	w.Gate = must(gate.Open(ctx, opt))
	w.work()
	w.wantStarts("run", 0)
	must(old.Step(ctx))
	equal(w, "entries about the loss", len(w.entries(audit.CommitsLost)), 1)
}

func TestARevertThatMayHaveBeenLostIsNotRepeated(t *testing.T) {
	for when, revert := range map[string]func(w *world, id request.ID){
		"due":   func(w *world, _ request.ID) { w.pass(time.Hour) },
		"early": func(w *world, id request.ID) { w.perform(rae, earlyRevert(id)) },
	} {
		t.Run(when, func(t *testing.T) {
			w := newWorld(t)
			id := w.ran("grant")
			w.pass(time.Hour)
			untouched := w.submit(ray, draft("grant", "2"))
			w.ok(w.approve(sam, untouched))
			w.work()
			failOver := w.lagBehind()
			revert(w, id)
			w.wantStarts("revert", 1)
			failOver()

			w.work()
			w.pass(2 * time.Hour)
			w.wantGrant(id, request.GrantStuck)
			w.wantGrant(untouched, request.GrantReverted)
			w.wantStarts("revert", 2)
		})
	}
}

func TestAdminsCanStopPeopleAfterALoss(t *testing.T) {
	w := newWorld(t)
	w.ok(w.SuspendOwn(ctx, as(bystander)))
	failOver := w.lagBehind()
	w.ok(w.SuspendOwn(ctx, as(sam)))
	failOver()

	w.perform(abe, builtin(policy.Suspend, policy.PersonParam, string(sam)))
	w.perform(abe, builtin(policy.Revoke, policy.PersonParam, string(sue), policy.FingerprintParam, fingerprint(sue)))
	w.perform(abe, builtin(policy.Offboard, policy.PersonParam, string(ray)))
	w.refused(w.tryAsk(abe, builtin(policy.Restore, policy.PersonParam, string(bystander))), gate.Frozen)
}

func TestClocksThatDifferDoNotProlongAVetoWindowForEver(t *testing.T) {
	w := newWorld(t, editOperation("delayed", func(op *config.Operation) { op.Delay = time.Minute }))
	serverAt := func(skew time.Duration) *gate.Gate {
		opt := w.options()
		opt.Reachable, opt.Now = func() bool { return true }, func() time.Time { return w.clock.Now().Add(skew) }
		return must(gate.Open(ctx, opt))
	}
	behind, ahead := serverAt(0), serverAt(3*time.Second)
	id := w.approved("delayed")
	for range 70 {
		w.clock.Advance(time.Second)
		for _, g := range []*gate.Gate{behind, ahead} {
			w.ok(g.NoteReachable(ctx))
			must(g.Step(ctx))
		}
	}
	w.wantState(id, request.Succeeded)
}
