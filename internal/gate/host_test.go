package gate_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func TestRekey(t *testing.T) {
	w := newWorld(t)
	granted, scheduled := w.ran("grant"), w.approved("delete")
	opt := w.options()
	accept := func(audit.Reader, string) error { return nil }
	w.refused(gate.Rekey(ctx, opt, "root", accept), gate.Conflict)
	opt.MasterKey = secret.New([32]byte{2})
	w.failsWith(errOf(gate.Open(ctx, opt)), gate.ErrWrongMasterKey)
	forged := errors.New("the log does not verify")
	w.failsWith(gate.Rekey(ctx, opt, "root", func(audit.Reader, string) error { return forged }), forged)
	w.ok(w.Ready(ctx))

	w.ok(gate.Rekey(ctx, opt, "root", accept))
	w.failsWith(w.Ready(ctx), gate.ErrWrongMasterKey)
	w.failsWith(w.tryAsk(rae, draft("solo", "1")), gate.ErrWrongMasterKey)
	w.wantState(scheduled, request.Cancelled)
	equal(w, "the previous key", w.entries(audit.KeyChanged)[0].PreviousKey, w.entries(audit.LogCreated)[0].Key)
	w.Gate = must(gate.Open(ctx, opt))
	w.wantState(w.ran("delete"), request.Succeeded) // devices still work
	w.pass(2 * time.Hour)
	w.wantGrant(granted, request.GrantReverted)
}

func TestABackupStartsNothingAgain(t *testing.T) {
	for name, restore := range map[string]func(*world){
		"marked": func(w *world) {
			w.ok(w.db.Update(ctx, func(tx gate.Tx) error {
				site := must(tx.Installation())
				site.Backup = true
				return tx.SaveInstallation(site)
			}))
			w.restart(0)
		},
		"made by other tools": func(w *world) { w.ok(gate.VoidUnfinished(ctx, w.options(), "root")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			once, idempotent, running := w.ran("grant"), w.ran("lend"), w.approved("delete")
			w.faults.Plan(gatetest.Unacknowledged)
			w.failingStep()
			scheduled, pending := w.approved("delayed"), w.submit(ray, draft("pair", "1"))
			w.ok(w.host.RecordBackup(ctx))
			restore(w)
			w.wantState(scheduled, request.Unknown)
			w.wantState(pending, request.Unknown)
			w.wantState(running, request.Unknown)
			w.pass(2 * time.Hour)
			w.wantGrant(once, request.GrantStuck)
			w.wantGrant(idempotent, request.GrantReverted)
			w.wantStarts("run", 2)
			w.wantStarts("revert", 1)

			later := w.submit(ray, draft("pair", "2"))
			w.restart(0)
			w.wantState(later, request.Pending)
		})
	}
}

func TestAMovedDatabaseRunsNothing(t *testing.T) {
	w := newWorld(t)
	w.approved("delete")
	copied := func(context.Context) error { return nil }
	full := errors.New("the disk is full")
	w.failsWith(w.host.Move(ctx, func(context.Context) error { return full }), full)
	w.faults.Plan(gatetest.Sound, gatetest.After(func() { w.ask(ray, draft("solo", "1")) }))
	w.refused(w.host.Move(ctx, copied), gate.Conflict)
	w.ok(w.Ready(ctx))

	w.ok(w.host.Move(ctx, copied))
	for _, err := range []error{w.Ready(ctx), errOf(w.Step(ctx)), errOf(gate.Open(ctx, w.options()))} {
		equal(w, "says that it has moved", strings.Contains(fmt.Sprint(err), "has moved"), true)
	}
	w.wantStarts("run", 0)
}

func TestHostCommandsAreAuditedAndAnnounced(t *testing.T) {
	w := newWorld(t)
	w.ok(w.host.Suspend(ctx, rae))
	w.ok(w.host.Restore(ctx, rae))
	w.wantMail("person.suspended", "person.suspended UABE", "person.suspended UADA", "person.suspended URAE", "person.restored", "person.restored URAE")
	equal(w, "the actor", w.entries(audit.Restored)[0].Actor, "host:root")
	equal(w, "people", len(must(w.host.People(ctx))), len(enrolled))
}
