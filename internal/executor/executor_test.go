package executor

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
)

// tick is the resolution of the ledger's due times.
const tick = time.Millisecond

func TestARepeatIsAnsweredFromTheRecord(t *testing.T) {
	h := newHost(t)
	sent, unsent := h.sign("access", "staging", "1h"), h.sign("access", "production", "1h")
	h.want(sent, runner.Succeeded)
	h.advance(h.cfg.Load().Operations["access"].MaxAge + time.Hour)
	h.restart()
	h.wantRefusal(unsent, "max_age")
	if result := h.want(sent, runner.Succeeded); !strings.Contains(string(result.Output), "done: grant staging") {
		t.Errorf("the repeat's output is %q", result.Output)
	}
	sent.Reason = "INC-2"
	h.wantRefusal(sent, "body differs")
	h.wantRuns("grant staging", "remove staging")
}

func TestACooldownCountsFromTheEndOfTheRun(t *testing.T) {
	h := newHost(t)
	h.during(h.sign("cooled", "staging", "8h"), func() { h.advance(time.Minute) })
	h.advance(time.Hour - tick)
	next := h.sign("cooled", "production", "8h")
	h.wantRefusal(next, "cooldown")
	h.wantRefusal(h.sign("cooled", "production", "8h"), "cooldown") // A refusal does not count as the last run.
	h.advance(tick)
	h.restart()
	h.wantRefusal(next, "cooldown") // Its people were told that it did not run.
	h.want(h.sign("cooled", "production", "8h"), runner.Succeeded)
	h.wantRuns("grant staging", "grant production")
}

func TestAFailedRunLeavesNoGrantAndNoCooldown(t *testing.T) {
	h := newHost(t)
	failed := h.sign("cooled", "staging", "1h")
	h.failing(func() { h.want(failed, runner.Failed) })
	h.want(h.sign("cooled", "production", "8h"), runner.Succeeded)
	h.wantRefusal(revertOf(failed), "granted nothing")
	h.advance(time.Hour)
	h.wantRuns("grant staging", "grant production")
}

func TestAGrantIsRevertedOnceWhenDue(t *testing.T) {
	h := newHost(t)
	grant := h.sign("access", "staging", "1h")
	h.want(grant, runner.Succeeded)
	h.write("executor.yaml", strings.ReplaceAll(sampleConfig, "remove", "edited"))
	h.restart()
	h.advance(time.Hour - tick)
	h.wantRuns("grant staging")
	h.advance(tick)
	h.wantRuns("remove staging")
	h.advance(time.Hour)
	h.want(revertOf(grant), runner.Succeeded)
	h.wantRuns()
}

func TestAnIdempotentRevertIsRetriedUntilItSucceeds(t *testing.T) {
	h := newHost(t)
	h.want(h.sign("retried", "staging", "1h"), runner.Succeeded)
	h.wantRuns("grant staging")
	h.failing(func() {
		for range 2 {
			h.advance(time.Hour)
			h.advance(retryAfter - tick)
			h.wantRuns("remove staging")
		}
	})
	h.advance(tick)
	h.wantRuns("remove staging")
	h.advance(time.Hour)
	h.wantRuns()
}

func TestAnyOtherFailedRevertIsRetriedWhenTheServerAsks(t *testing.T) {
	h := newHost(t)
	grant := h.sign("access", "staging", "1h")
	h.want(grant, runner.Succeeded)
	h.failing(func() {
		h.advance(time.Hour)
		h.advance(time.Hour)
		h.wantRuns("grant staging", "remove staging")
		h.want(revertOf(grant), runner.Failed)
		h.wantRuns("remove staging")
	})
	h.advance(retryAfter - tick)
	if result := h.want(revertOf(grant), runner.Failed); !strings.HasPrefix(result.Summary, "not tried again") {
		t.Errorf("a retry that came too soon says %q", result.Summary)
	}
	h.wantHealth(grant.Request)
	h.advance(tick)
	h.want(revertOf(grant), runner.Succeeded)
	h.wantRuns("remove staging")
	h.wantHealth("")
}

func TestARevertThatMayHaveWorkedIsLeftToAnOperator(t *testing.T) {
	h := newHost(t)
	grant := h.sign("access", "staging", "1h")
	h.want(grant, runner.Succeeded)
	h.crashDuring(revertOf(grant))
	h.wantHealth("") // Its command may still be running.
	h.advance(time.Hour)
	h.want(revertOf(grant), runner.Unknown)
	h.wantRuns("grant staging", "remove staging")
	h.wantHealth(grant.Request)
	h.write("executor.yaml", sampleConfig+"settled: ["+grant.Request+"]")
	h.restart()
	h.wantHealth("")
}

func TestALaterGrantTakesOverAFailedRevert(t *testing.T) {
	h := newHost(t)
	stuck := h.sign("access", "staging", "1h")
	h.want(stuck, runner.Succeeded)
	h.failing(func() { h.advance(time.Hour) })
	h.want(h.sign("access", "staging", "1h"), runner.Succeeded)
	h.wantHealth("")
	h.advance(retryAfter)
	h.want(revertOf(stuck), runner.Succeeded)
	h.wantRuns("grant staging", "remove staging", "grant staging")
}

func TestALostDatabaseLetsNothingRunAgain(t *testing.T) {
	h := newHost(t)
	ran, waiting := h.sign("cooled", "staging", "8h"), h.sign("access", "production", "8h")
	h.want(ran, runner.Succeeded)
	h.restart() // A restart must not move the time at which the database was made.
	h.advance(time.Hour)
	h.restart()
	h.want(waiting, runner.Succeeded)

	h.remove("executor.db")
	h.remove("executor.db-wal")
	h.wantHealth("deleted")
	if _, err := h.send(h.sign("access", "staging", "8h")); err == nil {
		t.Error("a request started, which a restart would forget")
	}
	h.restart()
	h.wantHealth("")
	h.wantRefusal(ran, "before this executor's database was made")
	h.want(h.sign("cooled", "staging", "8h"), runner.Succeeded)
	// A closed window is a lesser reason, and would suggest that the request never ran.
	h.cfg.Load().Operations["access"].Window = &config.Schedule{Zone: "UTC", Days: []time.Weekday{h.now().Add(72 * time.Hour).Weekday()}, To: time.Hour}
	h.wantRefusal(waiting, "before this executor's database was made")
	h.wantRuns("grant staging", "grant production", "grant staging")
}

// A hostile server chooses the moment of an early revert, and so can choose one at which it fails.
func TestAFailedEarlyRevertLeavesTheDueOne(t *testing.T) {
	h := newHost(t)
	grant := h.sign("access", "staging", "1h")
	h.want(grant, runner.Succeeded)
	h.failing(func() { h.want(revertOf(grant), runner.Failed) })
	h.want(revertOf(grant), runner.Failed) // It is too soon for another try.
	h.advance(time.Hour - tick)
	h.wantRuns("grant staging", "remove staging")
	h.advance(tick)
	h.wantRuns("remove staging")
	h.want(revertOf(grant), runner.Succeeded)
}

func TestOnlyASuccessfulGrantOfTheSameThingSupersedes(t *testing.T) {
	h := newHost(t)
	first, second := h.sign("access", "production", "1h"), h.sign("access", "production", "2h")
	for _, grant := range []runner.Body{first, h.sign("access", "staging", "1h"), second} {
		h.want(grant, runner.Succeeded)
	}
	h.failing(func() { h.want(h.sign("access", "production", "8h"), runner.Failed) })
	if result := h.want(revertOf(first), runner.Succeeded); result.Summary != "superseded by "+second.Request {
		t.Errorf("the first grant's revert says %q", result.Summary)
	}
	h.wantRuns("grant production", "grant staging", "grant production", "grant production")
	h.advance(time.Hour)
	h.wantRuns("remove staging")
	h.advance(time.Hour)
	h.wantRuns("remove production")
}

// A revert that overtook its run would leave the grant in force, and on record as reverted.
func TestALostRunIsRevertedOnceItMustHaveEnded(t *testing.T) {
	h := newHost(t)
	lost := h.sign("access", "staging", "1m")
	h.crashDuring(lost)
	h.want(lost, runner.Unknown)
	h.advance(runTimeout + runner.TimeToReport - tick)
	h.want(revertOf(lost), runner.Unknown)
	h.wantRuns("grant staging")
	h.advance(tick)
	h.wantRuns("remove staging")
}

func TestALostRunIsSupersededOnlyOnceItMustHaveEnded(t *testing.T) {
	h := newHost(t)
	lost := h.sign("access", "staging", "1h")
	h.crashDuring(lost)
	h.advance(runTimeout + runner.TimeToReport - tick)
	h.want(h.sign("access", "staging", "2h"), runner.Succeeded)
	if r, err := h.db.find(lost.Request); err != nil || r.Due.IsZero() {
		t.Fatalf("the run may still grant, but its revert is gone (error %v)", err)
	}
	h.advance(tick)
	h.want(h.sign("access", "staging", "2h"), runner.Succeeded)
	h.advance(time.Hour)
	h.wantRuns("grant staging", "grant staging", "grant staging")
}

func TestARevertThatAShutdownKeptWaitingRunsAfterIt(t *testing.T) {
	h := newHost(t)
	h.during(h.sign("access", "staging", "1s"), func() {
		h.elapsed.Add(int64(time.Second))
		h.startDueReverts() // The revert waits for the run to end.
		h.killCommands()
	})
	h.reverts.Wait()
	h.wantRuns("grant staging")
	h.restart()
	h.advance(0)
	h.wantRuns("remove staging")
}

// A server can ask for one try after another, so that one is always under way.
func TestAnotherTryDoesNotHideAFailedRevert(t *testing.T) {
	h := newHost(t)
	grant := h.sign("retried", "staging", "1h")
	h.want(grant, runner.Succeeded)
	h.failing(func() { h.advance(time.Hour) })
	h.during(revertOf(grant), func() {
		if h.health() == nil {
			t.Error("it is healthy during the second try")
		}
	})
	h.wantHealth("")
}

func TestAGrantThatWasEndedByHandIsNotRevertedAgain(t *testing.T) {
	h := newHost(t)
	once, retried, standing := h.sign("access", "staging", "1h"), h.sign("retried", "staging", "1h"), h.sign("access", "production", "8h")
	for _, grant := range []runner.Body{once, retried, standing} {
		h.want(grant, runner.Succeeded)
	}
	h.failing(func() { h.advance(time.Hour) })
	h.wantRuns("grant staging", "grant staging", "grant production", "remove staging", "remove staging")
	h.write("executor.yaml", sampleConfig+"settled: ["+once.Request+", "+retried.Request+", "+standing.Request+"]")
	h.restart()
	h.advance(time.Hour)
	h.wantRuns()
	h.wantRefusal(revertOf(once), "settled")
	h.wantRefusal(revertOf(retried), "settled")
	h.advance(6 * time.Hour) // Listing a grant does not prevent its first try.
	h.wantRuns("remove production")
}
