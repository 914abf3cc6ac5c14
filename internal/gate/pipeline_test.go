package gate_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/issuertest"
	"github.com/countersign-bot/countersign/verify"
)

var deployCommand = []string{"./deploy", "it's v2"}

// pipeline makes a token that sam holds.
func (w *world) pipeline(name string) gate.Pipeline {
	bearer := must(w.host.CreateToken(ctx, name, []config.OperationName{"solo", "deploy"}, []gate.UserID{sam}, 0))
	return must(w.Pipeline(ctx, bearer))
}

func (w *world) pipelineAsks(p gate.Pipeline, op config.OperationName, command ...string) request.ID {
	w.t.Helper()
	r, _, err := p.Ask(ctx, draft(op, "1"), command, "")
	w.ok(err)
	return r.ID
}

func askErr(p gate.Pipeline, d policy.Draft, command []string, key string) error {
	_, _, err := p.Ask(ctx, d, command, key)
	return err
}

func TestATokenAlwaysNeedsSomebodyElse(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	w.mail()
	w.refused(askErr(p, draft("delete", "1"), nil, ""), gate.Forbidden)
	w.refused(askErr(p, builtin(policy.Unfreeze), nil, ""), gate.Forbidden)
	id := w.pipelineAsks(p, "solo")
	w.work()
	w.wantMail("card", "review UADA", "review USUE")
	w.refused(w.approve(sam, id), gate.Forbidden)
	w.wantStarts("run", 0)
	w.ok(w.approve(sue, id))
	w.refused(p.Claim(ctx, id), gate.Conflict)
	w.work()
	w.wantMail("card", "outcome USAM")
	w.refused(p.Report(ctx, id, new(1)), gate.Conflict)
	output := must(p.Request(ctx, id)).Output
	equal(w, "the output", string(output.Text), "run of 1\n")
}

func TestMakingAndRevokingTokens(t *testing.T) {
	w := newWorld(t)
	solo, holder := []config.OperationName{"solo"}, []gate.UserID{sam}
	w.refused(errOf(w.host.CreateToken(ctx, "Not a name", solo, holder, 0)), gate.Invalid)
	w.refused(errOf(w.host.CreateToken(ctx, "ci", solo, nil, 0)), gate.Invalid)
	w.refused(errOf(w.host.CreateToken(ctx, "ci", []config.OperationName{policy.Unlock}, holder, 0)), gate.Invalid)
	bearer := must(w.host.CreateToken(ctx, "ci", solo, holder, 0))
	w.refused(errOf(w.Pipeline(ctx, secret.New(must(w.host.Tokens(ctx))[0].Hash))), gate.Unauthenticated)

	p := must(w.Pipeline(ctx, bearer))
	id := w.pipelineAsks(p, "solo")
	w.ok(w.approve(sue, id))
	w.ok(w.host.RevokeToken(ctx, "ci"))
	w.work()
	w.wantState(id, request.Cancelled)
	w.refused(errOf(w.Pipeline(ctx, bearer)), gate.Unauthenticated)
	w.refused(askErr(p, draft("solo", "2"), nil, ""), gate.Unauthenticated) // though it was authenticated before
	w.refused(errOf(w.host.CreateToken(ctx, "ci", solo, holder, 0)), gate.Conflict)

	w.restart(0, editOperation("solo", func(op *config.Operation) { op.Approvers = config.Admins }))
	w.refused(errOf(w.host.CreateToken(ctx, "all", solo, []gate.UserID{ada, abe}, 0)), gate.Invalid)
}

func TestATokenSeesOnlyItsOwnRequests(t *testing.T) {
	w := newWorld(t)
	p, other := w.pipeline("ci"), w.pipeline("other")
	id := w.pipelineAsks(p, "deploy", deployCommand...)
	w.ok(w.approve(sue, id))
	_, err := other.Request(ctx, id)
	for _, err := range []error{err, other.Claim(ctx, id), other.Cancel(ctx, id), other.Report(ctx, id, nil)} {
		w.refused(err, gate.NotFound)
	}
	w.ok(p.Cancel(ctx, id))
	w.refused(p.Claim(ctx, id), gate.Conflict)
}

func TestIdempotencyKeys(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	w.faults.Plan(gatetest.Unacknowledged)
	w.failsWith(askErr(p, draft("solo", "1"), nil, "build-7"), gatetest.ErrInjected)
	r, created, err := p.Ask(ctx, draft("solo", "1"), nil, "build-7")
	w.ok(err)
	equal(w, "created again", created, false)
	equal(w, "the request", string(r.ID), w.entries(audit.Requested)[0].Request)
	w.refused(askErr(p, draft("solo", "2"), nil, "build-7"), gate.Conflict)
	w.ok(askErr(w.pipeline("other"), draft("solo", "2"), nil, "build-7"))
	equal(w, "requests", len(w.entries(audit.Requested)), 2)
}

func TestAnApprovalIsClaimedOnce(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	w.refused(askErr(p, draft("deploy", "1"), nil, ""), gate.Invalid)
	w.refused(askErr(p, draft("deploy", "1"), []string{"./deploy", "\u202e"}, ""), gate.Invalid)
	w.refused(askErr(p, draft("solo", "1"), deployCommand, ""), gate.Invalid)
	id := w.pipelineAsks(p, "deploy", deployCommand...)
	w.refused(p.Claim(ctx, id), gate.Conflict)
	equal(w, "what approvers vouch for", payload(w.challenge(sue, id)).Command, `./deploy 'it'\''s v2'`)
	w.ok(w.approve(sue, id))
	w.work()
	w.refused(p.Report(ctx, id, new(0)), gate.Conflict)
	w.ok(w.Freeze(ctx, as(abe), ""))
	w.refused(p.Claim(ctx, id), gate.Conflict)
	w.ok(w.host.Unfreeze(ctx))

	var claims sync.WaitGroup
	var granted atomic.Int32
	for range 8 {
		claims.Go(func() {
			if p.Claim(ctx, id) == nil {
				granted.Add(1)
			}
		})
	}
	claims.Wait()
	equal(w, "claims granted", granted.Load(), 1)
	w.ok(p.Report(ctx, id, new(0)))
	w.ok(p.Report(ctx, id, new(0)))
	w.refused(p.Report(ctx, id, new(1)), gate.Conflict)
	equal(w, "results recorded", len(w.entries(audit.Succeeded, audit.Failed)), 1)
}

func TestAnUncertainClaimIsNoLeaveToRun(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	id := w.pipelineAsks(p, "deploy", deployCommand...)
	w.ok(w.approve(sue, id))
	w.faults.Plan(gatetest.Unacknowledged)
	w.failsWith(p.Claim(ctx, id), gatetest.ErrInjected)
	w.refused(p.Claim(ctx, id), gate.Conflict)
	w.pass(61 * time.Minute)
	w.wantState(id, request.Unknown)
}

func TestACallerCannotCallOffItsRevert(t *testing.T) {
	w := newWorld(t)
	p := w.pipeline("ci")
	id := w.pipelineAsks(p, "deploy", deployCommand...)
	w.ok(w.approve(sue, id))
	w.ok(p.Claim(ctx, id))
	w.ok(p.Report(ctx, id, new(1)))
	w.wantState(id, request.Failed)
	w.pass(2 * time.Hour)
	w.wantStarts("revert", 1)
}

func TestNoSecretInACommandLineReachesTheLog(t *testing.T) {
	w := newWorld(t)
	bearer := must(w.host.CreateToken(ctx, "ci", []config.OperationName{"deploy"}, []gate.UserID{rae}, 0))
	for _, secret := range []string{bearer.Reveal(), issuertest.New(t, w.clock.Now).Token(nil), "csk1-secret.AAAA", "xoxb-1" + strings.Repeat("0", 20), "-----BEGIN OPENSSH PRIVATE KEY-----AAAA"} {
		w.refused(askErr(must(w.Pipeline(ctx, bearer)), draft("deploy", "1"), []string{"./deploy", "--key=" + secret}, ""), gate.Invalid)
		equal(w, "logged", strings.Contains(fmt.Sprint(w.entries()), secret), false)
	}
	w.ok(askErr(must(w.Pipeline(ctx, bearer)), draft("deploy", "1"), []string{"./deploy", "--settings=eyJyZXBsaWNhcyI6M30", "shop.example.com"}, ""))
}

func TestOnlyAPersonsLonePasswordIsRefused(t *testing.T) {
	w := newWorld(t)
	d, password := draft("solo", "1"), verify.PasswordAt(noon).Reveal()
	d.Reason = "build " + password
	w.refused(w.tryAsk(rae, d), gate.Invalid)
	w.ok(askErr(w.pipeline("ci"), d, nil, ""))
	d.Reason = "see SUP-" + password
	w.ok(w.tryAsk(rae, d))
}
