package bot

import (
	"context"
	"net/url"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// To add a case, add a line, and run: go test ./bot -run Golden -update

func TestGoldenCards(t *testing.T) {
	g := newGolden(t, "cards")
	for _, d := range sampleBot(t).sampleCards() {
		g.message(d.name, d.message)
	}
}

func TestGoldenMessages(t *testing.T) {
	g := newGolden(t, "messages")
	for _, d := range sampleBot(t).sampleMessages() {
		g.message(d.name, d.message)
	}
}

func TestGoldenHome(t *testing.T) {
	b, g := sampleBot(t), newGolden(t, "home")
	home := func(name string, p *gate.Person, o gate.Overview, requests ...*request.Request) {
		offer, err := b.gate.Offer(t.Context(), p.ID)
		noError(t, err)
		offer.Partial, o.Person = o.Partial, p
		o.Offer = offer
		for _, r := range requests {
			o.Others = append(o.Others, b.sampleView(r, p.ID, p.Barrier(sampleNow)))
		}
		g.home(name, b.home(o))
	}
	var many []*request.Request
	for i := range 9 {
		many = append(many, sample(request.Pending, func(r *request.Request) {
			r.Params["account"], r.Expires = strconv.Itoa(i), sampleNow.Add(time.Duration(9-i)*time.Minute)
		}))
	}
	locked := samplePerson("U0LEAD")
	locked.Attempts.LockedUntil = sampleNow.Add(time.Minute)

	home("a newcomer", &gate.Person{ID: "U0NEW"}, gate.Overview{})
	home("a requester", samplePerson("U0REQUESTER"), gate.Overview{}, sample(request.Succeeded), sample(request.Unverified), sample(request.Pending))
	home("a holder of a grant", samplePerson("U0REQUESTER"), gate.Overview{}, sampleGrant(request.GrantActive), cutShortByAnother(sampleGrant(request.GrantActive)))
	home("an approver", samplePerson("U0LEAD"), gate.Overview{}, sample(request.Pending), sample(request.Scheduled, inVetoWindow), sample(request.Succeeded, withGlass(0, nil)))
	home("an approver with too many to list", samplePerson("U0LEAD"), gate.Overview{}, many...)
	home("an approver who is locked out", locked, gate.Overview{}, sample(request.Pending))
	home("groups in doubt", samplePerson("U0LEAD"), gate.Overview{Offer: gate.Offer{Partial: context.DeadlineExceeded}})
	home("an admin", samplePerson("U0ADMIN"), gate.Overview{}, sample(request.Unknown), sampleGrant(request.GrantStuck))
	home("in a freeze", samplePerson("U0ADMIN"), gate.Overview{Affairs: gate.Affairs{Freeze: &gate.Freeze{By: "U0ADMIN", Since: sampleNow}}})
	home("suspended", &gate.Person{ID: "U0LEAD", Suspended: true}, gate.Overview{})
}

func TestGoldenDialogs(t *testing.T) {
	withID := func(id request.ID, r *request.Request) *request.Request { r.ID = id; return r }
	b := sampleBot(t, withID("r-pending2", sample(request.Pending)), withID("r-unknown2", sample(request.Unknown)), withID("r-stuck222", sampleGrant(request.GrantStuck)))
	g := newGolden(t, "dialogs")
	act := func(name string, e *event) {
		r, err := handlers[e.kind][e.action](b, t.Context(), e)
		if err != nil {
			r = b.problem(e, err)
		}
		g.reply(name, r)
	}
	typed := func(user, text string) { act(user+" types /countersign "+text, commandEvent(user, text, "", "")) }
	clicked := func(user gate.UserID, action actionID, value string) {
		act(string(user)+" clicks "+string(action)+"("+value+")", &event{kind: click, user: user, action: action, value: value})
	}
	challenge := func(name string, role verify.Role, zone string, r *request.Request) {
		g.modal(name, b.challengeModal(gate.Prompt{Challenge: "cs1.SAMPLE", Role: role, Expires: sampleNow.Add(5 * time.Minute), Request: b.sampleView(r, r.Requester, request.NoBarrier), Zone: zone}, ""))
	}

	challenge("the requester's challenge", verify.RoleRequest, "", sample(request.Unverified))
	challenge("an approver's challenge, a day ahead of Los Angeles", verify.RoleApprove, "Pacific/Auckland", sample(request.Pending))
	challenge("a new key's challenge", verify.RoleEnroll, "", sample(request.Unverified, asEnrolment))
	g.modal("vouching for a key", vouchModal("r-sample"))
	typed("U0LEAD", "help")
	typed("U0ADMIN", "help")
	typed("U0LEAD", "status")
	typed("U0REQUESTER", "status r-pending2")
	typed("U0LEAD", "devices")
	typed("U0LEAD", "enroll")
	typed("U0LEAD", "suspend")
	typed("U0LEAD", "offboard")
	typed("U0LEAD", "wipe")
	typed("U0LEAD", "nonsense")
	typed("U0LEAD", "01153")
	typed("U0REQUESTER", "wipe")
	typed("U0REQUESTER", "access")
	typed("U0REQUESTER", "inbox")
	clicked("U0LEAD", newRequest, "")
	clicked("U0REQUESTER", newRequest, "")
	clicked("U0LEAD", showRequest, "r-pending2")
	clicked("U0LEAD", listRequests, "veto 3") // the list has emptied since Home was drawn
	clicked("U0LEAD", denyRequest, "r-pending2")
	clicked("U0ADMIN", settleRequest, "r-unknown2")
	clicked("U0ADMIN", settleRequest, "r-stuck222")
	clicked("U0ADMIN", settleRequest, "r-pending2")
	clicked("U0ADMIN", pasteInbox, "")
	clicked("U0ADMIN", editPolicy, "")
}

func TestGoldenTroubleWithSlack(t *testing.T) {
	g := newGolden(t, "trouble")
	refused := func(name string, cause error) {
		g.blocks(name, []slack.Block{refusalBlock(&gate.Refusal{Kind: gate.Unconfirmed, Message: "REFUSAL.", Cause: cause})})
	}
	called := func(err error) error { return &url.Error{Op: "Post", URL: "https://slack.example/secret", Err: err} }

	refused("slow", context.DeadlineExceeded)
	refused("unreachable", called(syscall.ECONNREFUSED))
	refused("rate-limited", called(&slack.RateLimitedError{RetryAfter: 29500 * time.Millisecond}))
	refused("status 503", slack.StatusCodeError{Code: 503})
	for _, code := range []string{"internal_error", "token_expired", "missing_scope", "expired_trigger_id", "plan_upgrade_required"} {
		refused(code, slack.SlackErrorResponse{Err: code})
	}
	g.reply("a partial offer", sayText(partialOffer(gate.Offer{Partial: slack.StatusCodeError{Code: 503}})))
}
