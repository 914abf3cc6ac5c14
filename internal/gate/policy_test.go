package gate_test

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

//go:embed testdata/policies.yaml
var policiesConfig []byte

func policies(cfg *config.Config) {
	parsed := must(config.Parse("policies.yaml", policiesConfig, cfg.Dir))
	cfg.Groups, cfg.Operations = parsed.Groups, parsed.Operations
}

func with(d policy.Draft, name, value string) policy.Draft {
	d.Params[name] = value
	return d
}

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	w := newWorld(t, policies)
	for _, c := range []struct {
		user         gate.UserID
		amount, want string
	}{
		{ray, "10", "10.00 0 [{finance 1}] high"},
		{rae, "10", "10.00 1 [{finance 1}] low"},
		{ray, "500.00", "500.00 1 [{finance 1}] low"},
		{ray, "500.01", "500.01 2 [{finance 1} {security 1}] high"},
	} {
		r := w.request(w.submit(c.user, draft("refund", c.amount)))
		equal(w, "the terms", fmt.Sprint(r.Params["id"], " ", r.Rule, " ", r.Quorum, " ", r.Risk), c.want)
	}
	w.refused(w.tryAsk(rae, draft("refund", "4000.01")), gate.Forbidden)
	vague := draft("refund", "1,200")
	vague.Reason = "they asked"
	faults := w.refusal(w.tryAsk(rae, vague), gate.Invalid).Fields
	equal(w, "the label leads", strings.HasPrefix(faults["id"], "Amount "), true)
	equal(w, "the hint is given", strings.Contains(faults["reason"], "Name the ticket"), true)
	w.slack.SetOutage(gatetest.GroupsDown)
	w.refused(w.tryAsk(rae, draft("refund", "10")), gate.Unconfirmed)
}

func TestARulesGroupIsCheckedAgainAtTheStart(t *testing.T) {
	w := newWorld(t, policies)
	w.slack.SetMembers("SOPS", rae)
	id := w.submit(rae, draft("refund", "10"))
	w.ok(w.approve(sam, id))
	w.mail()
	w.ok(w.CardShown(ctx, w.request(id)))
	w.slack.SetMembers("SOPS") // still a requester, but no longer on call
	w.pass(5*time.Minute - 1)
	w.wantState(id, request.Scheduled)
	w.pass(1)
	w.wantState(id, request.Cancelled)
}

func TestSeatsAreFilledInAnyOrder(t *testing.T) {
	w := newWorld(t, policies)
	for _, order := range [][]gate.UserID{{sam, ada}, {ada, sam}, {sam, sue}} {
		id := w.submit(rae, draft("refund", "600"))
		w.ok(w.approve(order[0], id))
		w.wantState(id, request.Pending)
		w.ok(w.approve(order[1], id))
		w.work()
		w.wantState(id, request.Succeeded)
	}
	equal(w, "the seats in the log", fmt.Sprint(w.entries(audit.Scheduled)[0].Seats), "[{finance UADA} {security USAM}]")

	w.mail()
	id := w.submit(rae, draft("refund", "600"))
	w.ok(w.approve(ada, id))
	w.refused(errOf(w.Challenge(ctx, as(bystander), id, "")), gate.Conflict) // finance only, like ada
	w.wantMail("card", "review USAM", "review USUE")
	equal(w, "what finance may still do", fmt.Sprint(must(w.Show(ctx, bystander, id)).Status.Actions), "[deny]")
	w.ok(w.approve(sue, id))
	equal(w, "to veto", must(w.Overview(ctx, bystander)).Others[0].ID, id)
	w.slack.SetMembers("SLEADS")
	w.work()
	equal(w, "the seats after sue has left", fmt.Sprint(w.request(id).Seating()), "[{finance UADA} {security }]")
}

func TestExcludedPeopleCannotApprove(t *testing.T) {
	w := newWorld(t, policies)
	id := w.submit(rae, draft("promote", string(sam)))
	w.wantMail("card", "review USUE")
	w.refused(w.approve(sam, id), gate.Forbidden)
	w.refused(w.tryAsk(rae, draft("promote", "USAM,USUE")), gate.Invalid) // nobody is left
}

func TestAStartWaitsForItsTimeAndItsWindow(t *testing.T) {
	w := newWorld(t, policies) // at noon on a Tuesday
	prompt := w.ask(rae, draft("promote", "UNEW"))
	equal(w, "the start that the requester is told", prompt.Earliest, noon.Add(2*time.Hour))
	w.ok(w.answer(rae, prompt))
	soon, chosen := prompt.Ticket.Request, w.submit(rae, with(draft("promote", "UNEW"), "start", "2025-06-10T15:45:00-07:00"))
	w.ok(w.approve(sam, soon))
	w.ok(w.approve(sam, chosen))
	w.pass(2*time.Hour - 1) // longer than its expiry
	w.wantStarts("run", 0)
	w.pass(1)
	w.wantState(soon, request.Succeeded)
	w.wantState(chosen, request.Scheduled)

	w.pass(2 * time.Hour) // the server was down at its time, and the window has closed
	equal(w, "the next start", w.request(chosen).RunAt, noon.Add(26*time.Hour))
	w.pass(22 * time.Hour)
	w.wantState(chosen, request.Succeeded)
	w.refused(w.tryAsk(rae, with(draft("promote", "UNEW"), "start", "2025-06-10T12:00:00Z")), gate.Invalid)
}

func TestAPipelineFollowsTheSameRules(t *testing.T) {
	w := newWorld(t, policies)
	w.refused(errOf(w.host.CreateToken(ctx, "ci", []config.OperationName{"access"}, []gate.UserID{rae}, 0)), gate.Invalid)
	p := must(w.Pipeline(ctx, must(w.host.CreateToken(ctx, "ci", []config.OperationName{"refund", "promote"}, []gate.UserID{ray}, 0))))
	r, _, err := p.Ask(ctx, draft("refund", "10"), nil, "")
	w.ok(err)
	equal(w, "the rule, though its holder is on call", r.Rule, 1)
	w.ok(askErr(p, draft("promote", "UNEW"), nil, "key"))
	w.clock.Advance(time.Minute)
	w.ok(askErr(p, draft("promote", "UNEW"), nil, "key")) // "now" has not moved
}

func TestALaterGrantSupersedesTheSame(t *testing.T) {
	w := newWorld(t, policies)
	first, others, elsewhere := w.submit(rae, draft("access", "db")), w.submit(ray, draft("access", "db")), w.submit(rae, draft("access", "cache"))
	w.work()
	w.clock.Advance(30 * time.Minute)
	w.script("run", "exit 1")
	w.submit(rae, draft("access", "db"))
	w.work()
	w.wantGrant(first, request.GrantActive)
	w.script("run", "true")
	second := w.submit(rae, with(draft("access", "db"), "for", "120m"))
	equal(w, "a warning", *w.request(second).Overlap, request.Overlap{Request: first, Due: noon.Add(time.Hour), Superseded: true})
	w.work()
	equal(w, "the two cards", [2]request.ID{w.request(first).Grant.Successor, w.request(second).Grant.Predecessor}, [2]request.ID{second, first})
	w.pass(2*time.Hour - 1)
	w.wantGrant(others, request.GrantReverted)
	w.wantGrant(elsewhere, request.GrantReverted)
	w.wantStarts("revert", 2)
	w.pass(1)
	equal(w, "the one revert", w.journal()[7], start{"revert", second, "db URAE"})
}

func TestARunAndTheRevertThatItSupersedesNeverOverlap(t *testing.T) {
	w := newWorld(t, policies)
	other, first := w.replica(0), w.submit(rae, draft("access", "db"))
	w.work()
	w.clock.Advance(time.Hour - time.Second)
	second := w.submit(rae, draft("access", "db"))
	w.beforeTheResult(func() { other.pass(time.Second) })
	w.work()
	w.wantGrant(first, request.GrantSuperseded)
	w.wantStarts("revert", 0)

	var third request.ID
	w.beforeTheResult(func() { // of the revert
		third = other.submit(rae, draft("access", "db"))
		other.work()
		equal(w, "the hold", w.request(third).Hold.Cause, request.SameGrantBusy)
	})
	w.pass(time.Hour)
	w.pass(5 * time.Second)
	w.wantGrant(second, request.GrantReverted)
	w.wantGrant(third, request.GrantActive)
}

func TestOnlyWhatIsReallyTheSameGrantIsSuperseded(t *testing.T) {
	target := func(name string) func(*config.Operation) {
		return func(op *config.Operation) { op.Revert.SetEnv = []config.Variable{{Name: "TARGET", Value: name}} }
	}
	runOnly := func(op *config.Operation) {
		op.Run.Command, op.Revert.Command = append(op.Run.Command, "{request.requester}"), op.Revert.Command[:4]
	}
	for name, c := range map[string]struct {
		before, after func(*config.Operation)
		second        gate.UserID
	}{
		"another environment":              {target("prod"), target("staging"), rae},
		"only the run names the requester": {runOnly, runOnly, ray},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, policies, editOperation("access", c.before))
			first := w.submit(rae, draft("access", "db"))
			w.work()
			w.restart(0, policies, editOperation("access", c.after))
			w.submit(c.second, draft("access", "db"))
			w.pass(time.Second)
			w.pass(time.Hour)
			w.wantGrant(first, request.GrantReverted)
		})
	}
}

func TestTwoRunsOfTheSameGrantTakeTurns(t *testing.T) {
	w := newWorld(t, policies)
	other, first := w.replica(0), w.submit(rae, draft("access", "db"))
	w.beforeTheResult(func() {
		other.submit(rae, draft("access", "db"))
		other.work()
		w.wantStarts("run", 1)
	})
	w.work()
	w.pass(request.RecheckAfter)
	w.wantGrant(first, request.GrantSuperseded)
}

func TestTwoRevertsThatAreTheSameCallAreWarnedOf(t *testing.T) {
	w := newWorld(t, policies)
	first := w.submit(rae, draft("role", "db"))
	w.pass(0)
	w.clock.Advance(time.Minute)
	equal(w, "a warning for another role", w.ask(ray, draft("role", "cache")).Request.Overlap, nil)
	prompt := w.ask(ray, with(draft("role", "db"), "ticket", "other"))
	equal(w, "the warning", *prompt.Request.Overlap, request.Overlap{Request: first, Due: noon.Add(time.Hour)})
	w.ok(w.answer(ray, prompt))
	w.work()
	w.pass(time.Hour)
	w.wantStarts("revert", 2)
}

func TestDigestsAreStable(t *testing.T) {
	w := newWorld(t)
	equal(w, "the digest", w.Policy().Definition("lend"), "2:7edf9097950ea388170aa0de81b6955b99471c71970b7b9c0377b33c1bd45c13")
}
