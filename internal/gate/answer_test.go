package gate_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

func instant(text string) time.Time { return must(time.Parse(time.RFC3339Nano, text)) }

func TestMidnightAndGrace(t *testing.T) {
	w := newWorld(t)
	// An ordinary day, and both ends of the days of 23 and of 25 hours.
	for _, text := range []string{
		"2025-06-11T00:00:00-07:00", "2025-11-02T00:00:00-07:00", "2025-11-03T00:00:00-08:00",
		"2026-03-08T00:00:00-08:00", "2026-03-09T00:00:00-07:00",
	} {
		midnight := instant(text)
		before, after := midnight.Add(-time.Hour), midnight.Add(time.Hour)
		for _, c := range []struct {
			offset       time.Duration
			password     time.Time
			right, grace bool
		}{
			{-1, before, true, false},
			{-1, after, false, false},
			{0, after, true, false},
			{0, before, true, true},
			{5*time.Minute - 1, before, true, true},
			{5 * time.Minute, before, false, false},
			{5 * time.Minute, after, true, false},
		} {
			w.clock.Set(midnight.Add(c.offset))
			prompt := w.ask(rae, draft("pair", "1"))
			err := w.enter(rae, prompt, gatetest.Code(t, gatetest.Device(rae), prompt.Challenge, c.password))
			what := fmt.Sprintf("%s%+v", text, c)
			equal(w, what+" refused", gate.KindOf(err) == gate.WrongCode, !c.right)
			if c.right {
				verified := w.entries(audit.Verified)
				equal(w, what+" request", verified[len(verified)-1].Request, string(prompt.Ticket.Request))
				equal(w, what+" grace", verified[len(verified)-1].Grace, c.grace)
			}
		}
	}
}

func TestGraceCanBeTurnedOff(t *testing.T) {
	w := newWorld(t, func(cfg *config.Config) { cfg.Verification.MidnightGrace = 0 })
	w.clock.Set(instant("2025-06-11T00:00:00-07:00").Add(-1))
	prompt := w.ask(rae, draft("solo", "1"))
	code := w.code(rae, prompt)
	w.clock.Advance(1)
	w.refused(w.enter(rae, prompt, code), gate.WrongCode)
	w.ok(w.answer(rae, prompt))
}

func TestDurationsKeepTheirLengthAcrossClockChanges(t *testing.T) {
	for name, text := range map[string]string{"repeated hour": "2025-11-02T01:58:00-07:00", "skipped hour": "2026-03-08T01:58:00-08:00"} {
		t.Run(name, func(t *testing.T) {
			w, begin := newWorld(t), instant(text)
			w.clock.Set(begin)
			pending := w.submit(rae, draft("pair", "1"))
			early, late := w.challenge(sam, pending), w.challenge(sue, pending)
			w.lockOut(ray, w.ask(ray, draft("solo", "1")))

			w.clock.Set(begin.Add(5*time.Minute - 1))
			w.ok(w.answer(sam, early))
			w.clock.Advance(1)
			w.refused(w.answer(sue, late), gate.StaleChallenge)

			w.clock.Set(begin.Add(15*time.Minute - 1))
			w.refusedUntil(w.tryAsk(ray, draft("solo", "2")), gate.Locked, begin.Add(15*time.Minute))
			w.clock.Advance(1)
			w.submit(ray, draft("solo", "2"))

			w.pass(45*time.Minute - 1)
			w.wantState(pending, request.Pending)
			w.pass(1)
			w.wantState(pending, request.Expired)
		})
	}
}

func TestAChallengeStaysWhileItHasAMinuteLeft(t *testing.T) {
	w := newWorld(t)
	first := w.ask(rae, draft("solo", "1"))
	w.clock.Advance(4 * time.Minute)
	equal(w, "asking again", w.ask(rae, draft("solo", "1")).Challenge, first.Challenge)
	w.clock.Advance(1)
	second := w.challenge(rae, first.Ticket.Request)
	equal(w, "replaced", second.Challenge != first.Challenge, true)
	w.refused(w.answer(rae, first), gate.StaleChallenge)
	equal(w, "tries charged", w.person(rae).Attempts.Wrong, 0)
	w.refused(w.enter(rae, second, w.code(rae, first)), gate.WrongCode)
	w.ok(w.answer(rae, second))
}

func TestACodeCountsOnceForOnePersonAndRequest(t *testing.T) {
	w := newWorld(t)
	one, two := w.ask(ada, draft("pair", "1")), w.ask(ada, draft("pair", "2"))
	w.refused(w.enter(ada, two, w.code(ada, one)), gate.WrongCode)
	w.refused(w.enter(ada, one, w.code(rae, one)), gate.WrongCode)
	w.refused(w.enter(rae, one, w.code(ada, one)), gate.NotFound)
	w.ok(w.answer(ada, one))
	w.refused(w.answer(ada, one), gate.Forbidden) // not in another role either

	sams, sues := w.challenge(sam, one.Ticket.Request), w.challenge(sue, one.Ticket.Request)
	w.refused(w.enter(sue, sams, w.code(sam, sams)), gate.StaleChallenge)
	w.refused(w.enter(sue, sues, w.code(sam, sams)), gate.WrongCode)
	equal(w, "tries charged to somebody else", w.person(sam).Attempts.Wrong, 0)
	w.ok(w.answer(sam, sams))
	w.refused(w.answer(sam, sams), gate.Conflict)
}

func TestWhatIsNoCodeCostsNoTry(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("solo", "1"))
	for _, typed := range []string{"06102", "99999"} {
		w.failsWith(w.enter(rae, prompt, typed), gate.ErrPasswordTyped)
	}
	for _, typed := range []string{"", "1234567", "123456789", "hunter22"} {
		w.refused(w.enter(rae, prompt, typed), gate.Invalid)
	}
	equal(w, "tries charged", w.person(rae).Attempts.Wrong, 0)
	code := w.code(rae, prompt)
	w.ok(w.enter(rae, prompt, " "+code[:4]+"-"+code[4:]))
}

func TestSecretsAreNotKept(t *testing.T) {
	w := newWorld(t)
	token := must(w.host.CreateToken(ctx, "ci", []config.OperationName{"solo"}, []gate.UserID{rae}, 0)).Reveal()
	const password = "06102"
	prompt := w.ask(rae, draft("pair", "1"))
	right, wrong := w.code(rae, prompt), w.code("thief", prompt)
	said := []error{w.enter(rae, prompt, wrong), w.enter(rae, prompt, right), w.tryAsk(rae, draft("solo", token))}
	for _, text := range []string{"it is " + password + ".", "use " + token} {
		equal(w, "safe to repeat", w.Policy().SafeToRepeat(text, w.Now()), false)
		inReason := draft("solo", "1")
		inReason.Reason = text
		said = append(said, w.refusal(w.tryAsk(rae, inReason), gate.Invalid), w.refusal(w.host.Settle(ctx, "r-aaaaaaaa", "failed", text), gate.Invalid))
		w.ok(w.Deny(ctx, as(sam), w.submit(ray, draft("pair", "1")), text)) // a bad note blocks no stop
		w.ok(w.Freeze(ctx, as(ada), text))
		w.ok(w.host.Unfreeze(ctx))
	}
	equal(w, "another number is safe to repeat", w.Policy().SafeToRepeat("ticket 06103", w.Now()), true)
	said = append(said, w.tryAsk(rae, builtin("solo", password, "1")), w.tryAsk(rae, draft(password, "1")), w.Cancel(ctx, as(rae), password))

	kept := fmt.Sprint(said) + string(must(os.ReadFile(w.cfg.Database))) + string(must(os.ReadFile(w.cfg.Database+"-wal")))
	for _, text := range []string{token, right, wrong} {
		equal(w, "a code or token is kept", strings.Contains(kept, text), false)
	}
	equal(w, "the password is kept", verify.PasswordAt(noon).In(kept), false)
}

func (w *world) long(device gate.UserID, p gate.Prompt) string {
	return gatetest.LongAnswer(w.t, gatetest.Device(device), p.Challenge, w.Now())
}

func TestTheSameWrongAnswerCostsOneTry(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("solo", "1"))
	code, long := w.code("thief", prompt), w.long("thief", prompt)
	first := w.enter(rae, prompt, code)
	equal(w, "the reply to a repeat", w.replica(0).enter(rae, prompt, code[:4]+" "+code[4:]).Error(), first.Error())
	for _, typed := range []string{long, long, code} {
		w.refused(w.enter(rae, prompt, typed), gate.WrongCode)
	}
	equal(w, "tries charged", w.person(rae).Attempts.Wrong, 2)
	equal(w, "entries", len(w.entries(audit.WrongCode)), 2)
	w.clock.Advance(5 * time.Minute)
	w.refused(w.enter(rae, w.challenge(rae, prompt.Ticket.Request), code), gate.WrongCode)
	equal(w, "tries charged with another challenge", w.person(rae).Attempts.Wrong, 3)
}

func TestALongAnswerPinsTheSigningKey(t *testing.T) {
	w := newWorld(t)
	prompt := w.ask(rae, draft("solo", "1"))
	long := w.long(rae, prompt)
	w.refused(w.enter(rae, prompt, long[:len(long)-9]), gate.Invalid)
	w.ok(w.enter(rae, prompt, long))
	p := w.person(rae)
	equal(w, "tries charged", p.Attempts.Wrong, 0)
	equal(w, "the key's type", strings.HasPrefix(p.Devices[0].SigningKey, "ssh-ed25519 "), true)

	p.Devices[0].SigningKey = verify.SigningKey{}.String()
	w.ok(w.db.Update(ctx, func(tx gate.Tx) error { return tx.SavePerson(p) }))
	prompt = w.ask(rae, draft("pair", "1"))
	w.refused(w.enter(rae, prompt, w.long(rae, prompt)), gate.Conflict)
	w.wantState(prompt.Ticket.Request, request.Unverified)

	prompt = w.ask(sam, enrolment("spare"))
	w.ok(w.enter(sam, prompt, w.long("spare", prompt)))
	w.ok(w.approve(sam, prompt.Ticket.Request))
	w.work()
	devices := w.person(sam).Devices
	equal(w, "only the new key has signed", devices[0].SigningKey == "" && devices[1].SigningKey != "", true)
}
