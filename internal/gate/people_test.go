package gate_test

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

// What people do, and what tests expect of it.

func as(user gate.UserID) gate.Actor { return gate.Actor{User: user} }

func publicKey[T ~string](device T) string { return gatetest.Device(device).Public().String() }

func fingerprint[T ~string](device T) string {
	return string(gatetest.Device(device).Public().Fingerprint())
}

func draft(op config.OperationName, id string) policy.Draft {
	return policy.Draft{Operation: op, Params: map[string]string{"id": id}, Reason: "ticket 88"}
}

// builtin takes each parameter's name and then its value.
func builtin(op config.OperationName, params ...string) policy.Draft {
	d := policy.Draft{Operation: op, Params: map[string]string{}, Reason: "checked by hand"}
	for pair := range slices.Chunk(params, 2) {
		d.Params[pair[0]] = pair[1]
	}
	return d
}

func payload(p gate.Prompt) verify.Payload {
	return must(must(verify.ParseChallenge(p.Challenge)).Payload())
}

func (w *world) ask(user gate.UserID, d policy.Draft) gate.Prompt {
	w.t.Helper()
	prompt, err := w.Ask(ctx, as(user), d)
	w.ok(err)
	return prompt
}

func (w *world) tryAsk(user gate.UserID, d policy.Draft) error {
	return errOf(w.Ask(ctx, as(user), d))
}

func (w *world) challenge(user gate.UserID, id request.ID) gate.Prompt {
	w.t.Helper()
	prompt, err := w.Challenge(ctx, as(user), id, "")
	w.ok(err)
	return prompt
}

func (w *world) code(device gate.UserID, p gate.Prompt) string {
	return gatetest.Code(w.t, gatetest.Device(device), p.Challenge, w.Now())
}

func (w *world) enter(user gate.UserID, p gate.Prompt, code string) error {
	return errOf(w.Answer(ctx, as(user), p.Ticket, code))
}

func (w *world) answer(user gate.UserID, p gate.Prompt) error {
	return w.enter(user, p, w.code(user, p))
}

// guess answers with a device that nobody has enrolled.
func (w *world) guess(user gate.UserID, p gate.Prompt) error {
	return w.enter(user, p, w.code(gate.UserID(rand.Text()), p))
}

// submit asks and answers.
func (w *world) submit(user gate.UserID, d policy.Draft) request.ID {
	w.t.Helper()
	prompt := w.ask(user, d)
	w.ok(w.answer(user, prompt))
	return prompt.Ticket.Request
}

func (w *world) approve(user gate.UserID, id request.ID) error {
	prompt, err := w.Challenge(ctx, as(user), id, "")
	if err != nil {
		return err
	}
	return w.answer(user, prompt)
}

// approved returns a request by rae that sam has approved, and whose card shows that.
func (w *world) approved(op config.OperationName) request.ID {
	w.t.Helper()
	id := w.submit(rae, draft(op, "4521"))
	w.work()
	w.ok(w.approve(sam, id))
	w.ok(w.CardShown(ctx, w.request(id)))
	return id
}

// ran returns a request that has been approved and started.
func (w *world) ran(op config.OperationName) request.ID {
	w.t.Helper()
	id := w.approved(op)
	w.work()
	return id
}

// perform takes a built-in operation all the way.
func (w *world) perform(user gate.UserID, d policy.Draft) {
	w.t.Helper()
	id := w.submit(user, d)
	w.work()
	w.wantState(id, request.Succeeded)
}

func (w *world) lockOut(user gate.UserID, p gate.Prompt) {
	w.t.Helper()
	w.refused(w.guess(user, p), gate.WrongCode)
	w.refused(w.guess(user, p), gate.WrongCode)
	w.refused(w.guess(user, p), gate.Locked)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("unexpected error: %v", err)
	}
}

func (w *world) refused(err error, kind gate.RefusalKind) {
	w.t.Helper()
	_ = w.refusal(err, kind)
}

func (w *world) refusal(err error, kind gate.RefusalKind) *gate.Refusal {
	w.t.Helper()
	refusal, ok := errors.AsType[*gate.Refusal](err)
	if !ok || refusal.Kind != kind {
		w.t.Fatalf("got %v (%q), want a refusal of kind %q", err, gate.KindOf(err), kind)
	}
	return refusal
}

func (w *world) refusedUntil(err error, kind gate.RefusalKind, until time.Time) {
	w.t.Helper()
	equal(w, "the end of the refusal", w.refusal(err, kind).Until.UTC(), until.UTC())
}

func (w *world) failsWith(err, want error) {
	w.t.Helper()
	if !errors.Is(err, want) {
		w.t.Fatalf("got %v, want %v", err, want)
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) wantState(id request.ID, state request.State) {
	w.t.Helper()
	if r := w.request(id); r.State != state {
		w.t.Fatalf("the request is %s (ending %+v, hold %+v), want %s", r.State, r.Result, r.Hold, state)
	}
}

func (w *world) wantGrant(id request.ID, state request.GrantState) {
	w.t.Helper()
	if grant := w.request(id).Grant; grant == nil || grant.State != state {
		w.t.Fatalf("the grant is %+v, want %s", grant, state)
	}
}

// wantStarts goes by what the commands themselves wrote.
func (w *world) wantStarts(phase string, want int) {
	w.t.Helper()
	equal(w, "starts of "+phase, len(slices.DeleteFunc(w.journal(), func(s start) bool { return s.phase != phase })), want)
}

func (w *world) wantMail(want ...string) {
	w.t.Helper()
	slices.Sort(want)
	if got := w.mail(); !slices.Equal(got, want) {
		w.t.Fatalf("sent %q, want %q", got, want)
	}
}
