package gate_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

func TestCooldown(t *testing.T) {
	w := newWorld(t)
	w.script("run", "exit 1")
	w.wantState(w.ran("delete"), request.Failed)
	w.script("run", "true")
	first, second := w.approved("delete"), w.submit(rae, draft("delete", "2"))
	w.clock.Advance(time.Second)
	w.ok(w.approve(sam, second))
	w.work()
	w.wantState(first, request.Succeeded)
	equal(w, "the hold", w.request(second).Hold.Cause, request.Cooldown)
	w.wantStarts("run", 2)
	w.ok(w.Cancel(ctx, as(rae), second))

	end := w.Now().Add(time.Hour)
	w.ask(ray, draft("delete", "3")) // it is per requester
	w.ask(rae, draft("solo", "3"))   // and per operation
	w.clock.Set(end.Add(-1))
	w.refusedUntil(w.MayAsk(ctx, rae, operation(w.Policy(), "delete")), gate.TooSoon, end)
	w.refusedUntil(w.tryAsk(rae, draft("delete", "3")), gate.TooSoon, end)
	w.clock.Set(end)
	w.script("run", "kill -9 $$")
	w.wantState(w.ran("delete"), request.Unknown)
	w.refused(w.tryAsk(rae, draft("delete", "4")), gate.TooSoon)
}

func TestCooldownHoldsWhileTheFirstRunIsUnderWay(t *testing.T) {
	w := newWorld(t)
	second := w.submit(rae, draft("delete", "2"))
	first, other := w.approved("delete"), w.replica(0)
	w.beforeTheResult(func() {
		other.ok(other.approve(sam, second))
		other.work()
	})
	w.work()
	w.wantState(first, request.Succeeded)
	equal(w, "the hold", w.request(second).Hold.Cause, request.Cooldown)
	w.wantStarts("run", 1)
}

// A read on PostgreSQL can see a request from just before its start, and its requester from just after.
func TestACooldownIsReadFromARunWithoutAResult(t *testing.T) {
	w := newWorld(t)
	second := w.submit(rae, draft("delete", "2"))
	first := w.approved("delete")
	w.work()
	w.tamper(first, func(r *request.Request) { r.State, r.Result = request.Pending, nil })
	w.ok(w.approve(sam, second))
	w.work()
	equal(w, "the hold", w.request(second).Hold.Cause, request.Cooldown)
}

func TestAStartWaitsOutACooldownWithinItsExpiry(t *testing.T) {
	w := newWorld(t, editOperation("delete", func(op *config.Operation) { op.Cooldown = 40 * time.Minute }))
	first, second, third := w.submit(rae, draft("delete", "1")), w.submit(rae, draft("delete", "2")), w.submit(rae, draft("delete", "3"))
	w.ok(w.Freeze(ctx, as(abe), ""))
	equal(w, "the warning in a freeze", w.challenge(sam, first).Request.Status.Obstacle, request.Frozen)
	w.ok(w.approve(sam, first))
	equal(w, "the hold, at once", w.request(first).Hold.Cause, request.Frozen)
	w.clock.Advance(time.Second)
	w.ok(w.approve(sam, second))
	w.ok(w.host.Unfreeze(ctx))
	w.work()
	equal(w, "the warning in a cooldown", w.challenge(sam, third).Request.Status.ObstacleEnds, w.Now().Add(40*time.Minute))
	w.clock.Advance(time.Second)
	w.ok(w.approve(sam, third))
	w.pass(40*time.Minute - time.Second - 1)
	w.wantStarts("run", 1)
	w.pass(1)
	w.wantStarts("run", 2)
	w.pass(time.Hour)
	w.wantStarts("run", 2)
	equal(w, "expired", len(w.entries(audit.Expired)), 1)
}

func TestAFailedRunEndsTheWaitForItsCooldown(t *testing.T) {
	w := newWorld(t)
	w.script("run", "exit 1")
	second := w.submit(rae, draft("delete", "2"))
	w.approved("delete")
	w.beforeTheResult(func() { w.ok(w.approve(sam, second)) })
	w.work()
	w.wantStarts("run", 2)
}

func lowLimits(cfg *config.Config) {
	cfg.Limits = config.Limits{UserRequestsPerMinute: 2, RequestsPerMinute: 3}
}

func TestRateLimits(t *testing.T) {
	w := newWorld(t, lowLimits)
	w.ask(rae, draft("solo", "1"))
	w.submit(rae, draft("solo", "2"))
	w.ask(rae, draft("solo", "1")) // the same request again is not a new one
	w.refusedUntil(w.tryAsk(rae, draft("solo", "3")), gate.TooSoon, noon.Add(30*time.Second))
	w.ask(ray, draft("solo", "1"))
	w.refusedUntil(w.tryAsk(ray, draft("solo", "2")), gate.TooSoon, noon.Add(20*time.Second))
	w.ask(abe, enrolment("spare")) // other people's flood does not stop recovery
	w.clock.Set(noon.Add(30*time.Second - 1))
	w.refused(w.tryAsk(rae, draft("solo", "3")), gate.TooSoon)
	w.clock.Advance(1)
	w.ask(rae, draft("solo", "3"))
}

func TestASlackAccountAloneCannotFillTheChannelWithEnrolments(t *testing.T) {
	w := newWorld(t)
	for range 10 {
		prompt := w.ask(rae, enrolment("thief"))
		w.ok(w.enter(rae, prompt, w.code("thief", prompt)))
		w.ok(w.Cancel(ctx, as(rae), prompt.Ticket.Request))
	}
	next := noon.Add(24 * time.Hour / 10)
	w.refusedUntil(w.tryAsk(rae, enrolment("thief")), gate.TooSoon, next)
	w.ask(ray, enrolment("other"))
	w.ok(w.host.Enroll(ctx, rae, publicKey("spare")))
	w.clock.Set(next)
	w.ask(rae, enrolment("thief"))
}

func TestASlackAccountAloneCannotFillTheChannelWithInboxes(t *testing.T) {
	w := newWorld(t)
	for range 30 {
		w.ok(w.CommitInbox(ctx, as(rae), w.previewInbox(rae)))
	}
	w.ok(w.CommitInbox(ctx, as(ray), w.previewInbox(ray)))
	preview, next := w.previewInbox(rae), noon.Add(2*time.Minute)
	w.refusedUntil(w.CommitInbox(ctx, as(rae), preview), gate.TooSoon, next)
	w.clock.Set(next)
	w.ok(w.CommitInbox(ctx, as(rae), preview))
}

func TestAClockThatWasWrongShutsNobodyOut(t *testing.T) {
	w := newWorld(t, lowLimits)
	w.replica(24*time.Hour).ask(rae, draft("solo", "1"))
	w.ask(rae, draft("solo", "2"))
	w.ask(rae, draft("solo", "3"))
	w.refused(w.tryAsk(rae, draft("solo", "4")), gate.TooSoon)
}

func TestTwentyOpenRequests(t *testing.T) {
	w := newWorld(t)
	var last gate.Prompt
	for i := range 20 {
		last = w.ask(rae, draft("solo", strconv.Itoa(i)))
	}
	w.refused(w.tryAsk(rae, draft("solo", "20")), gate.TooSoon)
	w.ok(w.Cancel(ctx, as(rae), last.Ticket.Request))
	w.ask(rae, draft("solo", "20"))
}

func TestEveryFaultOfADraftIsNamed(t *testing.T) {
	w := newWorld(t)
	refusal := w.refusal(w.tryAsk(rae, policy.Draft{Operation: "solo", Params: map[string]string{"id": "--all"}}), gate.Invalid)
	equal(w, "fields", fmt.Sprint(slices.Sorted(maps.Keys(refusal.Fields))), "[id reason]")
	w.refused(w.tryAsk(rae, builtin("solo", "id", "1", "force", "yes")), gate.Invalid)
	w.refused(w.tryAsk(rae, draft("missing", "1")), gate.NotFound)
	w.refused(w.tryAsk(newcomer, draft("solo", "1")), gate.NoDevice)
	long := draft("solo", "1")
	long.Reason = strings.Repeat("é", policy.MaxReason)
	w.ask(rae, long)
	long.Reason += "é"
	w.refused(w.tryAsk(rae, long), gate.Invalid)
}

func TestTheLargestRequestCanBeApproved(t *testing.T) {
	const longestID gate.UserID = "U01234567890123456789"
	for name, preview := range map[string]string{
		"none": "", "letters": "x", "quotes": `"`, "controls": "\x01\u2028\xff", "emoji": "🔥", "lines": "a\n\t\\",
	} {
		t.Run(name, func(t *testing.T) {
			w, op := newWorld(t), config.OperationName("previewed")
			if preview == "" {
				op = "delete"
			}
			w.slack.SetMembers("SLEADS", longestID)
			w.ok(w.host.Enroll(ctx, longestID, publicKey(longestID)))
			w.script("affected", strings.Repeat(preview, 400))
			w.script("preview", "cat affected.sh")

			const tooLong = 3000
			var excess int
			refusal := w.refusal(w.tryAsk(rae, draft(op, strings.Repeat("7", tooLong))), gate.Invalid)
			must(fmt.Sscanf(refusal.Fields["id"], "The request is %d bytes too long", &excess))
			w.refused(w.tryAsk(rae, draft(op, strings.Repeat("7", tooLong-excess+1))), gate.Invalid)
			id := w.submit(rae, draft(op, strings.Repeat("7", tooLong-excess)))
			w.work()
			review := w.challenge(longestID, id)
			if size := payload(review).Size(); size < verify.MaxPayload-4 {
				t.Errorf("the largest request has a payload of only %d bytes", size)
			}
			w.ok(w.answer(longestID, review))
			w.work()
			w.wantState(id, request.Succeeded)
		})
	}
}

func TestAPreviewIsShownWithoutStylingAndComparedWithIt(t *testing.T) {
	w := newWorld(t)
	w.script("preview", `printf '\033[32m3 rows\033[0m\n'`)
	id := w.submit(rae, draft("previewed", "1"))
	w.work()
	printed := base64.StdEncoding.EncodeToString([]byte("\x1b[32m3 rows\x1b[0m"))
	want := request.Preview{Text: "3 rows", Digest: request.Digest(fmt.Sprintf("%x", sha256.Sum256([]byte(`"`+printed+`"`))))}
	equal(w, "the preview", string(request.Marshal(w.request(id).Preview)), string(request.Marshal(want)))
}
