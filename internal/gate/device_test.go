package gate_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

func enrolment(device gate.UserID) policy.Draft {
	return builtin(policy.Enroll, policy.KeyParam, publicKey(device))
}

// propose starts an enrolment, and answers with the candidate key.
func (w *world) propose(user, device gate.UserID) request.ID {
	w.t.Helper()
	prompt := w.ask(user, enrolment(device))
	equal(w, "the role", payload(prompt).Role, verify.RoleEnroll)
	w.ok(w.enter(user, prompt, w.code(device, prompt)))
	return prompt.Ticket.Request
}

func TestAnOlderDeviceVouches(t *testing.T) {
	w := newWorld(t)
	w.refused(w.answer(rae, w.ask(rae, enrolment("spare"))), gate.WrongCode) // only the candidate answers this
	id := w.propose(rae, "spare")
	w.mail()
	vouch := w.challenge(rae, id)
	equal(w, "what is vouched for", fmt.Sprint(payload(vouch).Params), "map[fingerprint:"+fingerprint("spare")+" person:URAE]")
	w.ok(w.answer(rae, vouch))
	w.work()
	w.wantMail("card", "outcome URAE", "device.enrolled", "device.enrolled URAE")
	prompt := w.ask(rae, draft("solo", "1"))
	w.ok(w.enter(rae, prompt, w.code("spare", prompt)))
}

func TestAnAdminVouchesByTypingTheFingerprint(t *testing.T) {
	w := newWorld(t)
	id := w.propose(newcomer, newcomer)
	w.refused(w.approve(newcomer, id), gate.NoDevice)
	w.refused(errOf(w.Challenge(ctx, as(sam), id, fingerprint(newcomer))), gate.Forbidden)
	w.refused(w.approve(abe, id), gate.NeedsFingerprint)
	mismatch := w.refusal(errOf(w.Challenge(ctx, as(abe), id, fingerprint("other"))), gate.Invalid)
	equal(w, "the refusal gives it away", strings.Contains(mismatch.Message, fingerprint(newcomer)), false)
	vouch := must(w.Challenge(ctx, as(abe), id, strings.ToUpper(fingerprint(newcomer))))
	w.refused(w.approve(ada, id), gate.NeedsFingerprint) // each admin for themselves
	w.ok(w.answer(abe, vouch))
	w.work()
	w.submit(newcomer, draft("solo", "1"))
	equal(w, "who vouched", w.entries(audit.Enrolled)[len(enrolled)].Actor, audit.Actor(abe))
}

func TestAStolenAccountCannotGiveItselfAKey(t *testing.T) {
	w := newWorld(t)
	id := w.propose(ada, "thief") // an admin's account
	w.refused(w.guess(ada, must(w.Challenge(ctx, as(ada), id, fingerprint("thief")))), gate.WrongCode)
	w.refused(w.guess(ada, w.ask(ada, draft("solo", "1"))), gate.WrongCode)
	w.refused(w.tryAsk(ada, enrolment("thief2")), gate.Conflict)
	w.refused(w.tryAsk(ada, builtin(policy.Unlock, policy.PersonParam, string(ada))), gate.Forbidden)

	// Having no device left does not make the next one a first that goes unchecked.
	w.ok(w.RevokeOwn(ctx, as(ada), fingerprint(ada)))
	w.refused(errOf(w.Challenge(ctx, as(ada), id, fingerprint("thief"))), gate.NoDevice)
	w.pass(24 * time.Hour)
	w.wantState(id, request.Expired)
	equal(w, "devices", len(w.person(ada).Devices), 0)
	w.wantStarts("run", 0)
}

func TestWhichKeysCanBeEnrolled(t *testing.T) {
	w := newWorld(t)
	w.refused(w.tryAsk(bystander, enrolment("spare")), gate.Forbidden)
	w.refused(w.tryAsk(rae, builtin(policy.Enroll, policy.KeyParam, "csk1."+strings.Repeat("A", 43))), gate.Invalid) // of low order
	w.refused(w.tryAsk(rae, enrolment(rae)), gate.Invalid)
	w.refused(w.tryAsk(rae, enrolment(sam)), gate.Invalid)
	w.ok(w.host.Revoke(ctx, sam, fingerprint(sam)))
	w.refused(w.host.Enroll(ctx, sam, publicKey(sam)), gate.Invalid)
	w.refused(w.host.Enroll(ctx, "rae", publicKey("spare")), gate.Invalid)

	// The limit is checked again when the enrolment takes effect.
	id := w.propose(rae, "sixth")
	for i := range 4 {
		w.ok(w.host.Enroll(ctx, rae, publicKey(strconv.Itoa(i))))
	}
	w.refused(w.host.Enroll(ctx, rae, publicKey("spare")), gate.Conflict)
	w.ok(w.approve(rae, id))
	w.work()
	w.wantState(id, request.Cancelled)
	equal(w, "devices", len(w.person(rae).Devices), 5)
}

func TestRevocationUndoesWhatTheDeviceProved(t *testing.T) {
	w := newWorld(t)
	w.ok(w.host.Enroll(ctx, sam, publicKey("spare")))
	id := w.approved("pair")
	w.ok(w.approve(sue, id))
	open := w.challenge(sam, w.submit(ray, draft("pair", "2")))
	w.refused(w.RevokeOwn(ctx, as(sue), fingerprint(sam)), gate.NotFound)
	w.ok(w.RevokeOwn(ctx, as(sam), fingerprint(sam)))
	w.wantState(id, request.Pending)
	equal(w, "dropped", len(w.entries(audit.ApprovalDropped)), 1)
	w.refused(w.answer(sam, open), gate.WrongCode)

	w.perform(abe, builtin(policy.Revoke, policy.PersonParam, string(ray), policy.FingerprintParam, fingerprint(ray)))
	w.wantState(open.Ticket.Request, request.Cancelled)
	w.wantStarts("run", 0)

	again := w.challenge(sam, id)
	w.ok(w.enter(sam, again, w.code("spare", again)))
	w.work()
	w.wantState(id, request.Succeeded)
}

func TestRevocationDoesNotReviveAnExpiredRequest(t *testing.T) {
	w := newWorld(t)
	id := w.approved("delete")
	w.clock.Advance(72 * time.Hour) // with the server down
	w.ok(w.host.Revoke(ctx, sam, fingerprint(sam)))
	w.refused(w.approve(sue, id), gate.Conflict)
	w.work()
	w.wantState(id, request.Expired)
}
