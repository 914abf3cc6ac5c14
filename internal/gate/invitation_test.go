package gate_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

func (w *world) invite(user gate.UserID) verify.Invitation {
	invitations, _, err := w.host.Invite(ctx, []gate.UserID{user, user}, 5*time.Minute)
	w.ok(err)
	equal(w, "invitations", len(invitations), 1)
	return invitations[0]
}

func invited(i verify.Invitation, device gate.UserID) policy.Draft {
	return builtin(policy.Enroll, policy.KeyParam, strings.TrimPrefix(i.Line(gatetest.Device(device).Public()), "/countersign enroll "))
}

func TestAnInvitationEnrolsOneKeyOfOnePerson(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite(newcomer)
	line, swapped := invited(invitation, "phone"), invited(invitation, "phone")
	swapped.Params[policy.KeyParam] = strings.Replace(swapped.Params[policy.KeyParam], publicKey("phone"), publicKey("thief"), 1)
	w.refused(w.tryAsk(rae, line), gate.Invalid)                                 // with the link alone
	w.refused(w.tryAsk(newcomer, invited(w.invite(ray), "thief")), gate.Invalid) // with the account, and another's link
	w.refused(w.tryAsk(newcomer, swapped), gate.Invalid)                         // with the account, and the line from it
	prompt := w.ask(newcomer, line)
	w.refused(w.guess(newcomer, prompt), gate.WrongCode)
	w.work()
	equal(w, "devices before the key has answered", len(w.person(newcomer).Devices), 0)

	w.ok(w.enter(newcomer, prompt, w.code("phone", prompt)))
	w.work()
	w.wantState(prompt.Ticket.Request, request.Succeeded)
	equal(w, "the device", string(w.person(newcomer).Devices[0].Fingerprint), fingerprint("phone"))
	equal(w, "who vouched", w.entries(audit.Enrolled)[len(enrolled)].Params["invited_by"], "host:root")
	w.refused(w.tryAsk(newcomer, invited(invitation, "second")), gate.Invalid)

	leak := draft("solo", "1")
	leak.Reason = "see " + invitation.Reveal()
	w.refused(w.tryAsk(rae, leak), gate.Invalid)
	kept := string(must(os.ReadFile(w.cfg.Database))) + string(must(os.ReadFile(w.cfg.Database+"-wal")))
	equal(w, "the invitation or a proof is kept", strings.Contains(kept, "csi1.") || strings.Contains(kept, "csp1."), false)
}

func TestWhatEndsAnInvitation(t *testing.T) {
	for name, end := range map[string]func(*world){
		"time":         func(w *world) { w.clock.Advance(5 * time.Minute) },
		"a newer one":  func(w *world) { w.invite(rae) },
		"revoking it":  func(w *world) { must(w.host.RevokeInvitations(ctx, []gate.UserID{rae})) },
		"an enrolment": func(w *world) { w.ok(w.host.Enroll(ctx, rae, publicKey("spare"))) },
		"a revocation": func(w *world) { w.ok(w.RevokeOwn(ctx, as(rae), fingerprint(rae))) },
		"a suspension": func(w *world) { w.ok(w.host.Suspend(ctx, rae)); w.ok(w.host.Restore(ctx, rae)) },
		"a restore":    func(w *world) { w.ok(gate.VoidUnfinished(ctx, w.options(), "root")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			line := invited(w.invite(rae), "phone")
			prompt := w.ask(rae, line)
			w.ok(w.enter(rae, prompt, w.code("phone", prompt)))
			end(w)
			w.work()
			w.wantState(prompt.Ticket.Request, request.Cancelled)
			w.refused(w.tryAsk(rae, line), gate.Invalid)
		})
	}
}

func TestEverybodyIsInvitedOrNobody(t *testing.T) {
	w := newWorld(t)
	w.ok(w.host.Suspend(ctx, sam))
	for bad, want := range map[gate.UserID]gate.RefusalKind{sam: gate.Conflict, "@sue": gate.Invalid} {
		_, _, err := w.host.Invite(ctx, []gate.UserID{rae, bad}, time.Hour)
		w.refused(err, want)
	}
	equal(w, "invitations", len(w.entries(audit.Invited)), 0)
}
