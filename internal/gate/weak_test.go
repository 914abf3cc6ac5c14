package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

// weakenApproval stores what a released server would have, had Sam approved with the weak key.
func (w *world) weakenApproval(id request.ID) {
	_, device := gatetest.WeakDevice()
	p, r := w.person(sam), w.request(id)
	p.Devices, r.Approvals[0].Device = append(p.Devices, device), device.Fingerprint
	w.ok(w.db.Update(ctx, func(tx gate.Tx) error {
		w.ok(tx.SavePerson(p))
		return tx.SaveRequest(r)
	}))
}

func TestAWeakKeyCannotBeEnrolled(t *testing.T) {
	w := newWorld(t)
	key, _ := gatetest.WeakDevice()
	invitations, _, err := w.host.Invite(ctx, []gate.UserID{newcomer}, time.Hour)
	w.ok(err)
	for _, err := range []error{
		w.host.Enroll(ctx, rae, key.Public().String()),
		w.tryAsk(rae, builtin(policy.Enroll, policy.KeyParam, key.Public().String())),
		w.tryAsk(newcomer, builtin(policy.Enroll, policy.KeyParam, strings.TrimPrefix(invitations[0].Line(key.Public()), "/countersign enroll "))),
	} {
		equal(w, "the cause is named", strings.Contains(w.refusal(err, gate.Invalid).Message, "Anybody can compute"), true)
	}
	equal(w, "still invited", w.person(newcomer).InvitedAt(w.Now()), true)
}

func TestAWeakKeyStartsNothing(t *testing.T) {
	w := newWorld(t)
	id := w.approved("pair")
	w.ok(w.approve(sue, id))
	w.weakenApproval(id)
	w.work()
	w.wantState(id, request.Pending)
	w.wantStarts("run", 0)
	key, _ := gatetest.WeakDevice()
	prompt := w.challenge(sam, id)
	w.refused(w.enter(sam, prompt, gatetest.Code(t, key, prompt.Challenge, w.Now())), gate.WrongCode)
}

func TestAServerRevokesAWeakKeyOnce(t *testing.T) {
	w := newWorld(t)
	w.ok(w.AdoptConfig(ctx))
	id := w.approved("pair")
	w.weakenApproval(id)
	w.mail()
	for range 2 {
		w.restart(0)
		w.ok(w.AdoptConfig(ctx))
	}
	equal(w, "revocations", len(w.entries(audit.Revoked)), 1)
	equal(w, "devices left", len(w.person(sam).Devices), 1)
	equal(w, "approvals", len(w.request(id).Approvals), 0)
	sent := strings.Join(w.mail(), "\n")
	for _, told := range []gate.UserID{sam, ada, abe} {
		equal(w, "messages to "+string(told), strings.Count(sent, "device.revoked "+string(told)), 1)
	}
}
