package gate_test

import (
	_ "embed"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

//go:embed testdata/lookups.yaml
var lookUpsConfig []byte

// newLookUpWorld is a world in which sam and ada own everything, and sam manages everybody.
func newLookUpWorld(t *testing.T) *world {
	w := newWorld(t, func(cfg *config.Config) {
		parsed := must(config.Parse("lookups.yaml", lookUpsConfig, cfg.Dir))
		cfg.Groups, cfg.Operations = parsed.Groups, parsed.Operations
	})
	w.script("owners", "echo USAM; echo UADA")
	w.script("manager", "echo USAM")
	return w
}

// lookedUp returns a request whose look-ups have answered.
func (w *world) lookedUp(op config.OperationName) request.ID {
	id := w.submit(rae, draft(op, "shop"))
	w.work()
	return id
}

func TestAnApproverFromARequestsLookUpCanRevertEarly(t *testing.T) {
	w := newLookUpWorld(t)
	for _, owner := range []gate.UserID{sam, ada} { // ada is an admin too
		id := w.lookedUp("grant")
		w.ok(w.approve(sam, id))
		w.work()
		equal(w, "it is offered", must(w.Show(ctx, owner, id)).Status.Can(request.RevertEarly), true)
		w.refused(w.tryAsk(bystander, earlyRevert(id)), gate.Forbidden)
		w.perform(owner, earlyRevert(id))
		w.wantGrant(id, request.GrantReverted)
	}
}

func TestALookUpThatFailsDoesNotHoldBrokenGlass(t *testing.T) {
	w := newLookUpWorld(t)
	id := w.lookedUp("urgent")
	w.ok(w.approve(sam, id))
	w.script("owners", "exit 1")
	w.perform(rae, about(policy.BreakGlass, id))
	w.wantState(id, request.Succeeded)
	equal(w, "approvals that were said to have lapsed", len(w.entries(audit.ApprovalDropped)), 0)
}

func TestTheNextReviewersAreCalledAtOnceIfNobodyElseCouldReview(t *testing.T) {
	w := newLookUpWorld(t)
	w.perform(rae, about(policy.BreakGlass, w.lookedUp("urgent")))
	equal(w, "the deputy is called", slices.Contains(w.mail(), "glass UBYSTANDER"), true)
}

func TestTheNextPeopleAreCalledAtOnceIfThatFreesSomebodyForAnotherSeat(t *testing.T) {
	w := newLookUpWorld(t)
	w.lookedUp("refund")
	equal(w, "the deputy is called", slices.Contains(w.mail(), "review UBYSTANDER"), true)
}

func TestTheLookUpOfAnotherRuleIsLoggedAndReported(t *testing.T) {
	w := newLookUpWorld(t)
	id := w.lookedUp("restart")
	w.script("manager", "exit 1")
	w.pass(3 * time.Hour)
	w.ok(w.approve(sam, id))
	for range 3 {
		w.pass(request.RecheckAfter)
	}
	w.wantState(id, request.Scheduled)
	equal(w, "alarms", len(w.entries(audit.LookUpFailing)), 1)

	w.script("manager", "echo USAM")
	w.pass(request.RecheckAfter)
	w.wantState(id, request.Succeeded)
	logged := slices.ContainsFunc(w.entries(audit.MembersListed), func(e audit.Entry) bool {
		return e.Detail == "groups.manager[0]" && e.Params["members"] == "USAM"
	})
	equal(w, "the answer that let it start is logged", logged, true)
}
