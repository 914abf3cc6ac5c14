package gate_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
)

func TestOneBucketAcrossRequestsAndRestarts(t *testing.T) {
	w := newWorld(t)
	review, own := w.challenge(ada, w.submit(rae, draft("pair", "1"))), w.ask(ada, draft("solo", "1"))
	equal(w, "first reply", w.refusal(w.guess(ada, review), gate.WrongCode).Message, "Wrong code. 2 tries left.")
	w.submit(ada, draft("pair", "2")) // a right code does not refill
	equal(w, "second reply", w.refusal(w.guess(ada, own), gate.WrongCode).Message, "Wrong code. 1 try left.")
	w.mail()
	w.restart(0)
	w.refusedUntil(w.guess(ada, review), gate.Locked, noon.Add(15*time.Minute))
	w.wantMail("person.locked", "person.locked UABE", "person.locked UADA")
	w.restart(0)
	w.refused(w.answer(ada, own), gate.Locked)
	w.refused(w.MayAsk(ctx, ada, operation(w.Policy(), "solo")), gate.Locked)

	w.refused(w.tryAsk(rae, builtin(policy.Unlock, policy.PersonParam, string(ada))), gate.Forbidden)
	w.perform(abe, builtin(policy.Unlock, policy.PersonParam, string(ada)))
	w.refused(w.answer(ada, own), gate.StaleChallenge)
	w.lockOut(ada, w.challenge(ada, own.Ticket.Request)) // with a full bucket
	w.ok(w.host.Unlock(ctx, ada))
	w.refused(w.host.Unlock(ctx, ada), gate.Conflict)
	w.ok(w.approve(ada, review.Ticket.Request))
}

func TestATryComesBackAfterTheWindow(t *testing.T) {
	for wait, want := range map[time.Duration]gate.RefusalKind{5*time.Minute - time.Millisecond: gate.Locked, 5 * time.Minute: gate.WrongCode} {
		t.Run(wait.String(), func(t *testing.T) {
			w := newWorld(t)
			prompt := w.ask(rae, draft("solo", "1"))
			w.refused(w.guess(rae, prompt), gate.WrongCode)
			w.refused(w.guess(rae, prompt), gate.WrongCode)
			w.clock.Advance(wait)
			w.refused(w.guess(rae, w.challenge(rae, prompt.Ticket.Request)), want)
		})
	}
}

func TestOfAHundredParallelGuessesThreeAreChecked(t *testing.T) {
	w := newWorld(t)
	replicas := []*world{w, w.replica(0)}
	prompt := w.ask(rae, draft("solo", "1"))
	replies := make([]gate.RefusalKind, 100)
	var guesses sync.WaitGroup
	for i := range replies {
		guesses.Go(func() { replies[i] = gate.KindOf(replicas[i%2].guess(rae, prompt)) })
	}
	guesses.Wait()
	equal(w, "codes checked", len(w.entries(audit.WrongCode)), 3)
	equal(w, "locks", len(w.entries(audit.Locked)), 1)
	others := slices.DeleteFunc(replies, func(kind gate.RefusalKind) bool { return kind == gate.Locked })
	equal(w, "other replies", fmt.Sprint(others), "[wrong_code wrong_code]")
}

// guessPatiently never empties the bucket.
func (w *world) guessPatiently(user gate.UserID, times int) (last error) {
	for range times {
		w.clock.Advance(5 * time.Minute)
		last = w.guess(user, w.ask(user, draft("solo", "1")))
	}
	return last
}

func TestTwentyWrongCodesNeedAnAdmin(t *testing.T) {
	w := newWorld(t)
	w.refused(w.guessPatiently(rae, 19), gate.WrongCode)
	w.propose(rae, "thief") // a right code, but from a key that anybody can make
	w.refusedUntil(w.guessPatiently(rae, 1), gate.Locked, time.Time{})
	w.pass(1000 * time.Hour)
	w.refused(w.tryAsk(rae, draft("solo", "1")), gate.Locked)
	w.ok(w.host.Unlock(ctx, rae))
	w.refused(w.guessPatiently(rae, 1), gate.WrongCode)
	w.submit(rae, draft("solo", "1"))
	equal(w, "the count after an enrolled device's code", w.person(rae).Attempts.Wrong, 0)
}

func TestARepeatedDeliveryActsOnce(t *testing.T) {
	w := newWorld(t)
	command := gate.Actor{User: rae, Event: "command"}
	prompt := must(w.Ask(ctx, command, draft("solo", "1")))
	click, wrong := gate.Actor{User: rae, Event: "click"}, w.code("thief", prompt)
	w.refused(errOf(w.Answer(ctx, click, prompt.Ticket, wrong)), gate.WrongCode)
	w.refused(errOf(w.replica(0).Answer(ctx, click, prompt.Ticket, wrong)), gate.Repeated)
	equal(w, "tries charged", w.person(rae).Attempts.Wrong, 1)
	w.ok(w.answer(rae, prompt))
	w.refused(errOf(w.Ask(ctx, command, draft("solo", "1"))), gate.Repeated)
	equal(w, "requests", len(w.entries(audit.Requested)), 1)
}

func TestAFloodOfRefusalsIsSummarised(t *testing.T) {
	w := newWorld(t)
	for range 30 {
		w.refused(w.tryAsk(bystander, draft("solo", "1")), gate.Forbidden)
	}
	w.refused(w.tryAsk(sam, draft("solo", "1")), gate.Forbidden)
	equal(w, "entries", len(w.entries(audit.Refused)), 21)
	w.pass(time.Hour - 1)
	equal(w, "early summaries", len(w.entries(audit.RefusalsSummed)), 0)
	w.pass(1)
	w.pass(2 * time.Hour)
	summaries := w.entries(audit.RefusalsSummed)
	equal(w, "summaries", len(summaries), 1)
	equal(w, "the summary", summaries[0].Detail, "10 more refusals in the hour from 2025-06-10T19:00:00Z")
	w.refused(w.tryAsk(bystander, draft("solo", "1")), gate.Forbidden)
	equal(w, "entries in the next hour", len(w.entries(audit.Refused)), 22)
}
