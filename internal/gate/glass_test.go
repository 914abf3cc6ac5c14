package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func about(op config.OperationName, id request.ID) policy.Draft {
	return builtin(op, policy.RequestParam, string(id))
}

func TestBreakGlass(t *testing.T) {
	w := newWorld(t, policies)
	notOnCall, id := w.submit(rae, draft("promote", "UNEW")), w.submit(ray, draft("promote", "UNEW"))
	w.refused(w.tryAsk(rae, about(policy.BreakGlass, notOnCall)), gate.Forbidden)
	w.refused(w.tryAsk(ray, about(policy.BreakGlass, notOnCall)), gate.NotFound)
	w.refused(w.tryAsk(ray, about(policy.BreakGlass, w.submit(ray, draft("refund", "600")))), gate.Forbidden)
	w.refused(w.tryAsk(ray, about(policy.BreakGlass, w.ask(ray, draft("promote", "URAE")).Ticket.Request)), gate.Conflict)
	equal(w, "who is offered it", [2]bool{must(w.Show(ctx, rae, notOnCall)).Status.Can(request.BreakGlass), must(w.Show(ctx, ray, id)).Status.Can(request.BreakGlass)}, [2]bool{false, true})

	prompt := w.ask(ray, about(policy.BreakGlass, id))
	shown := payload(prompt)
	equal(w, "the challenge", fmt.Sprintln(shown.Operation, shown.Params["request"], shown.Params["operation"], shown.Params["params.id"]),
		fmt.Sprintln("countersign.break_glass", id, "promote UNEW"))
	w.refused(w.guess(ray, prompt), gate.WrongCode)
	w.ok(w.answer(ray, prompt))
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.work()
	w.refused(w.tryAsk(ray, about(policy.BreakGlass, id)), gate.Frozen)
	w.wantStarts("run", 0)
	w.ok(w.host.Unfreeze(ctx))
	w.mail()
	w.work()
	w.wantState(id, request.Succeeded) // outside its window, with no approval
	w.wantMail("card", "glass", "glass UADA", "glass UBYSTANDER", "glass USAM", "glass URAY", "outcome URAY")

	w.pass(24*time.Hour - 1)
	equal(w, "overdue", must(w.OverdueReviews(ctx)), 0)
	w.pass(1)
	w.pass(24 * time.Hour)
	equal(w, "overdue", must(w.OverdueReviews(ctx)), 1)
	equal(w, "daily alerts", len(w.entries(audit.ReviewOverdue)), 2)
	equal(w, "in an admin's Home", must(w.Overview(ctx, abe)).Others[0].ID, id)

	w.refused(w.tryAsk(sue, about(policy.Review, id)), gate.Forbidden)
	w.perform(sam, about(policy.Review, id))
	equal(w, "the review", *w.request(id).Glass.Review, request.Review{By: sam, At: w.Now(), Note: "checked by hand"})
	w.refused(w.Flag(ctx, as(ada), id, "too late"), gate.Conflict)
	equal(w, "still due", w.request(id).Due().IsZero(), true)
}

func TestNobodyReviewsTheirOwnGlassAndAFlagAlertsTheAdmins(t *testing.T) {
	w := newWorld(t, policies)
	w.slack.SetMembers("SOPS", ada)
	id := w.submit(ada, draft("promote", "UNEW"))
	w.ok(w.approve(sam, id)) // it now waits only for its window
	w.perform(ada, about(policy.BreakGlass, id))
	w.wantStarts("run", 1)
	w.refused(w.tryAsk(ada, about(policy.Review, id)), gate.Forbidden)
	w.refused(w.Flag(ctx, as(ada), id, "fine"), gate.Forbidden)
	w.refused(w.Flag(ctx, as(sam), id, " "), gate.Invalid)
	w.mail()
	w.ok(w.Flag(ctx, as(sam), id, "there was no incident"))
	w.wantMail("card", "glass", "glass UABE", "glass UADA")
}

func TestTheLargestRequestLeavesRoomToBreakGlass(t *testing.T) {
	w := newWorld(t, policies)
	size := 2000
	for gate.KindOf(w.tryAsk(ray, draft("urgent", strings.Repeat("7", size)))) == gate.Invalid {
		size -= 50
	}
	id := w.submit(ray, draft("urgent", strings.Repeat("7", size)))
	glass := about(policy.BreakGlass, id)
	glass.Reason = strings.Repeat("x", 200)
	w.perform(ray, glass)
	w.perform(sam, about(policy.Review, id))
}

func TestTheAdminsReviewIfTheReviewersGroupHasGone(t *testing.T) {
	w := newWorld(t, policies)
	id := w.submit(ray, draft("promote", "UNEW"))
	w.perform(ray, about(policy.BreakGlass, id))
	w.restart(0, policies, func(cfg *config.Config) { delete(cfg.Groups, "finance") })
	w.perform(abe, about(policy.Review, id))
}
