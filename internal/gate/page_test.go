package gate_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/verify"
)

func (w *world) standing(p gate.Prompt) gate.Standing { return must(w.Standing(ctx, p.Challenge)) }

func (w *world) stopFromPage(p gate.Prompt, note string) error {
	return errOf(w.StopFromPage(ctx, p.Challenge, note))
}

// wantFate also checks that only an open challenge gives more than the status.
func (w *world) wantFate(p gate.Prompt, want request.Fate) {
	w.t.Helper()
	w.withoutWrites(func() {
		s, open := w.standing(p), want == request.ChallengeOpen
		equal(w, "the fate", s.Challenge, want)
		equal(w, "postable, can stop, has notes", [3]bool{s.Postable, s.CanStop, s.Notes != nil}, [3]bool{open, open, open})
		if !open {
			w.refused(w.stopFromPage(p, ""), gate.StaleChallenge)
		}
	})
}

func payloadOf(p gate.Prompt) string {
	return string(must(base64.RawURLEncoding.DecodeString(strings.TrimPrefix(p.Challenge, "cs1."))))
}

func oneTimeKeyOf(w *world, p gate.Prompt) string {
	var payload struct{ Key string }
	w.ok(json.Unmarshal([]byte(payloadOf(p)), &payload))
	return payload.Key
}

func TestOnlyAChallengeThatStandsCanStopItsRequest(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	first := w.follow(w.link(sam, id))
	w.wantFate(first, request.ChallengeOpen)
	w.clock.Advance(5 * time.Minute)
	w.wantFate(first, request.ChallengeExpired)
	second, sues, adas := w.follow(w.link(sam, id)), w.follow(w.link(sue, id)), w.follow(w.link(ada, id))
	w.wantFate(first, request.ChallengeReplaced)
	w.ok(w.post(sam, second))
	w.wantFate(second, request.ChallengeAnswered)
	equal(w, "the part", w.standing(second).Status.Part, request.HasApproved)
	w.ok(w.post(sue, sues))
	w.wantFate(adas, request.ChallengeClosed)
	w.work()
	w.wantFate(second, request.ChallengeAnswered)
	equal(w, "the state", w.standing(first).State, request.Succeeded)
}

func TestOnlyAPersonsLastFourChallengesAreRecognised(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	var issued []gate.Prompt
	for range 5 {
		issued = append(issued, w.follow(w.link(sam, id)))
		w.clock.Advance(4*time.Minute + time.Second)
	}
	w.wantFate(issued[1], request.ChallengeReplaced)
	last, sues := issued[4], w.follow(w.link(sue, id))
	altered := func(old, replacement string) string {
		return "cs1." + base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(payloadOf(last), old, replacement, 1)))
	}
	wrongAnswer := w.post("thief", gate.Prompt{Challenge: issued[0].Challenge})
	w.withoutWrites(func() {
		for _, text := range []string{
			"", "cs1.e30", issued[0].Challenge, altered(string(sam), string(sue)), altered(string(sam), `\u0000`), altered(string(id), "r-aaaaaaaa"),
			altered(oneTimeKeyOf(w, last), oneTimeKeyOf(w, sues)), altered("pair", "solo"),
		} {
			equal(w, "the refusal of a question", errOf(w.Standing(ctx, text)), wrongAnswer)
			equal(w, "the refusal of a denial", errOf(w.StopFromPage(ctx, text, "")), wrongAnswer)
		}
	})
}

func TestTheDatabaseHoldsNoChallengeThatStands(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	for _, p := range []gate.Prompt{w.follow(w.link(sam, id)), w.challenge(sue, id)} {
		stored := string(request.Marshal(w.request(id))) + string(request.Marshal(w.entries()))
		equal(w, "its text is stored", strings.Contains(stored, p.Challenge[len(p.Challenge)-40:]), false)
		equal(w, "its key is stored", strings.Contains(stored, oneTimeKeyOf(w, p)), false)
	}
}

func TestAStopFromThePageIsLoggedAsSuch(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	sams, sues := w.follow(w.link(sam, id)), w.follow(w.link(sue, id))
	w.ok(w.stopFromPage(sams, "wrong account"))
	w.wantFate(sues, request.ChallengeClosed)
	e := w.entries(audit.Denied)[0]
	equal(w, "the denial", [3]string{string(e.Actor), string(e.Via), e.Note}, [3]string{string(sam), "page", "wrong account"})

	own := w.ask(rae, draft("solo", "2"))
	w.ok(w.stopFromPage(own, "not me"))
	w.wantState(own.Ticket.Request, request.Cancelled)
	e = w.entries(audit.Cancelled)[0]
	equal(w, "the cancellation", [3]string{string(e.Actor), string(e.Via), e.Note}, [3]string{string(rae), "page", "not me"})
}

func TestThePageStopsOnlyForWhoeverCouldInSlack(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	sams, sues := w.follow(w.link(sam, id)), w.follow(w.link(sue, id))
	w.ok(w.host.Suspend(ctx, sam))
	w.wantFate(sams, request.ChallengeClosed)
	equal(w, "the barrier", w.standing(sams).Status.Barrier, request.Suspended)

	w.slack.SetMembers("SLEADS")
	w.clock.Advance(2 * time.Minute)
	s := w.standing(sues)
	equal(w, "a leaver's challenge", s.Challenge, request.ChallengeClosed)
	equal(w, "a leaver can stop it or has notes", s.CanStop || s.Notes != nil, false)
	w.refused(w.stopFromPage(sues, ""), gate.Forbidden)
	w.wantState(id, request.Pending)
}

func byLink(cfg *config.Config) {
	public(cfg)
	for i := range cfg.Operations {
		cfg.Operations[i].ConfirmByLink = true
	}
}

func TestARequesterConfirmsByLinkOnlyWhereTheOperationSaysSo(t *testing.T) {
	w := newWorld(t, byLink)
	own := w.ask(rae, draft("solo", "1"))
	id, long := own.Ticket.Request, w.long(rae, own)
	w.wantFate(own, request.ChallengeOpen)
	equal(w, "a link outside the dialog", w.ApprovalLink(w.request(id), rae), "")
	w.refused(w.post("thief", own), gate.Unproven)
	must(w.PostAnswer(ctx, long))
	w.work()
	w.withoutWrites(func() { equal(w, "the state on a repeat", must(w.PostAnswer(ctx, long)).State, request.Succeeded) })
	equal(w, "runs", len(w.journal()), 1)
	w.ok(w.answer(rae, w.ask(rae, draft("pair", "2"))))

	w.ok(w.Freeze(ctx, as(ada), ""))
	for device, builtin := range map[gate.UserID]gate.Prompt{"spare": w.ask(sam, enrolment("spare")), ada: w.ask(ada, policy.Draft{Operation: policy.Unfreeze})} {
		equal(w, "a built-in operation is postable", w.standing(builtin).Postable, false)
		w.refused(w.post(device, builtin), gate.Unproven)
	}
}

func TestADenialFromThePageThatCannotBeCheckedHoldsTheRequest(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	page := w.follow(w.link(sue, id))
	w.slack.SetOutage(gatetest.Down)
	w.slack.Forget()
	s := w.standing(page)
	equal(w, "unchecked, can stop, has notes", [3]bool{s.Unchecked, s.CanStop, s.Notes != nil}, [3]bool{true, true, false})
	equal(w, "held", must(w.StopFromPage(ctx, page.Challenge, "")).Objected(), true)
	equal(w, "the obstacle", w.standing(page).Status.Obstacle, request.Objected)
	w.slack.SetOutage(gatetest.Up)
	w.work()
	equal(w, "how the denial came", w.entries(audit.Denied)[0].Via, request.Page)
}

func TestTheNotesNameThePeopleInARequest(t *testing.T) {
	w := newWorld(t, public, editOperation("pair", func(op *config.Operation) { op.Params = []config.Param{{Name: "id", Kind: config.UserParam}} }))
	s := w.standing(w.ask(rae, draft("pair", string(ray))))
	equal(w, "the names", [2]string{s.Notes.UserName, s.Notes.Names[ray]}, [2]string{"Sample URAE", "Sample URAY"})
	equal(w, "postable without confirm: link", s.Postable, false)
}

func TestNobodyIsHandedAChallengeThatIsAboutToExpire(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	w.follow(w.link(sam, id))
	w.follow(w.link(sue, id))
	w.clock.Advance(5*time.Minute - 11*time.Second)
	for _, p := range []gate.Prompt{w.follow(w.link(sam, id)), w.challenge(sue, id)} {
		expires := must(must(verify.ParseChallenge(p.Challenge)).Payload()).Expires
		equal(w, "seconds left", expires-w.clock.Now().Unix(), 300)
	}

	w.clock.Set(w.request(id).Expires.Add(-30 * time.Second))
	last := w.follow(w.link(sam, id))
	w.withoutWrites(func() {
		equal(w, "when no other would last longer", w.follow(w.link(sam, id)).Challenge, last.Challenge)
	})
}

func TestASpentChallengeDoesNotFollowItsPersonOnceTheRequestIsOver(t *testing.T) {
	w := newWorld(t, public)
	id := w.submit(rae, draft("pair", "1"))
	spent := w.follow(w.link(sam, id))
	w.ok(w.post(sam, spent))
	w.ok(w.approve(sue, id))
	w.work()
	w.ok(w.host.Suspend(ctx, sam))
	equal(w, "the barrier", w.standing(spent).Status.Barrier, request.NoBarrier)
}
