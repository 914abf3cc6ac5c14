package bot

import (
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
)

// A drawing is a message drawn from sample data. To add one, add a line, and run:
// go test ./bot -run Golden -update
type drawing struct {
	kind outbox.Kind
	name string
	message
}

func (b *Bot) sampleCards() (all []drawing) {
	add := func(name string, m message) { all = append(all, drawing{outbox.Card, name, m}) }
	view := func(r *request.Request) gate.View { return b.sampleView(r, "", request.NoBarrier) }
	card := func(name string, r *request.Request) { add(name, b.card(view(r))) }

	add("as first posted", placeholderCard(view(sample(request.Pending))))
	add("too long for Slack", briefCard(view(sample(request.Pending))))
	card("unverified", sample(request.Unverified))
	card("pending", sample(request.Pending))
	card("pending, half approved", sample(request.Pending, approvedBy("U0LEAD")))
	card("pending, awaiting its preview", sample(request.Pending, withPreview(request.Preview{})))
	card("pending, with its preview", sample(request.Pending, withPreview(request.Preview{Text: "1 account\n3 invoices", Digest: "d"})))
	card("pending, with markup in its reason", sample(request.Pending, withReason("<!channel> *now* https://example.com \u202e")))
	card("pending, from a pipeline", sample(request.Pending, fromPipeline))
	card("pending, an enrolment", sample(request.Pending, asEnrolment))
	card("pending, timed access", sample(request.Pending, asTimedAccess))
	card("pending, with too few approvers", sample(request.Pending, func(r *request.Request) { r.Calls.Stranded = true }))
	card("pending, with a later call", sample(request.Pending, func(r *request.Request) {
		r.Calls = request.Calls{First: sampleNow, Next: &request.NextCall{Call: config.Call{Group: "oncall", After: 15 * time.Minute}}, Unlisted: []config.GroupName{"leads"}}
	}))
	card("pending, with seats", sample(request.Pending, withSeats, approvedBy("U0LEAD")))
	card("pending, overlapping another grant", sample(request.Pending, asTimedAccess, overlapping))
	card("scheduled, with a denial to check", sample(request.Scheduled, objectedTo))
	card("scheduled", sample(request.Scheduled))
	card("scheduled, in its veto window", sample(request.Scheduled, inVetoWindow))
	card("scheduled, held", sample(request.Scheduled, heldByFreeze))
	job := &request.Job{Repository: "acme/shop", Ref: "refs/heads/main", Commit: "9f2c1e7", Actor: "octo", Run: "1001", Attempt: "1"}
	card("pending, for a person", sample(request.Pending, fromPipeline, func(r *request.Request) { r.For = "U0ENGINEER" }))
	card("pending, from a job", sample(request.Pending, fromPipeline, func(r *request.Request) { r.For, r.Job, r.Holders = "U0ENGINEER", job, nil }))
	card("pending, from an unmapped actor", sample(request.Pending, fromPipeline, func(r *request.Request) { r.Job, r.Holders = job, nil }))
	card("scheduled, for a pipeline to run", sample(request.Scheduled, fromPipeline))
	card("running", sample(request.Running))
	card("succeeded", sample(request.Succeeded))
	card("succeeded, as settled", sample(request.Succeeded, endedBy("U0ADMIN", "checked by hand")))
	card("failed", sample(request.Failed, withDetail("exit status 3")))
	card("refused by the executor", sample(request.Failed, refusedByExecutor))
	card("unfinished in a restored backup", sample(request.Unknown, restored))
	card("unknown", sample(request.Unknown, withDetail("timed out")))
	card("denied", sample(request.Denied, endedBy("U0LEAD", "wrong account")))
	card("cancelled", sample(request.Cancelled, endedBy("U0REQUESTER", "")))
	card("expired", sample(request.Expired))
	card("glass broken", sample(request.Succeeded, withGlass(time.Hour, nil)))
	card("glass accepted", sample(request.Succeeded, withGlass(0, &request.Review{By: "U0LEAD", At: sampleNow})))
	card("glass flagged", sample(request.Succeeded, withGlass(0, &request.Review{By: "U0LEAD", At: sampleNow, Flagged: true, Note: "no incident"})))
	card("grant superseded", sampleGrant(request.GrantSuperseded))
	card("grant active", sampleGrant(request.GrantActive))
	card("grant cut short", cutShortByAnother(sampleGrant(request.GrantActive)))
	card("grant reverting", sampleGrant(request.GrantReverting))
	card("grant reverted", sampleGrant(request.GrantReverted))
	card("grant stuck", sampleGrant(request.GrantStuck))
	card("grant settled", sampleGrant(request.GrantSettled))
	return all
}

func (b *Bot) sampleMessages() (all []drawing) {
	to := links{slack.NewRichTextSectionLinkElement("https://slack.example.com/archives/C0OPS/p1", "its card", nil), b.policy.PublicURL + gate.LinkPath + "sample"}
	draw := func(name string, n outbox.Message, v gate.View) {
		m, _ := b.compose(n, v, to) // it has words for every kind below
		all = append(all, drawing{n.Kind, name, m})
	}
	send := func(name string, n outbox.Message, r *request.Request, output string) {
		var v gate.View
		if r != nil {
			v = b.sampleView(r, n.To, request.NoBarrier)
		}
		v.Output.Text = []byte(output)
		draw(name, n, v)
	}
	announce := func(to gate.UserID, e audit.Entry) {
		name := string(e.Event)
		if to != "" {
			name += ", to the person"
		}
		send(name, outbox.Message{Kind: outbox.Event, To: to, Entry: &e}, nil, "")
	}
	const channel, requester, lead, admin = "", "U0REQUESTER", "U0LEAD", "U0ADMIN"

	call := outbox.Message{Kind: outbox.Call, To: "U0LEAD3"}
	send("call, wanted", call, sample(request.Pending), "")
	draw("call, while locked out", call, b.sampleView(sample(request.Pending), call.To, request.LockedOut))
	send("call, approved", call, sample(request.Pending, approvedBy(call.To)), "")
	send("call, once the group's seat is filled", call, sample(request.Pending, withSeats, approvedBy(lead)), "")
	send("call, in the veto window", call, sample(request.Scheduled, inVetoWindow), "")
	send("call, after a denial", call, sample(request.Denied, approvedBy(call.To), endedBy(lead, "wrong account")), "")
	send("call, after break glass", call, sample(request.Succeeded, withGlass(time.Hour, nil)), "")
	call.Reminder = true
	send("reminder", call, sample(request.Pending), "")
	send("reminder, after expiry", call, sample(request.Expired), "")
	closed := &outbox.Problem{Channel: "C0OPS", Code: "is_archived", Since: b.now()}
	send("a closed channel", outbox.Message{Kind: outbox.Report, To: admin, Problem: closed}, nil, "")
	send("a repaired channel", outbox.Message{Kind: outbox.Probe, Problem: closed}, nil, "")
	send("a refused message", outbox.Message{Kind: outbox.Report, To: admin, Problem: &outbox.Problem{Code: "invalid_blocks", Since: closed.Since}}, nil, "")
	send("succeeded", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Succeeded), "deleted 42")
	send("succeeded, with a grant", outbox.Message{Kind: outbox.Outcome, To: requester}, sampleGrant(request.GrantActive), "")
	send("failed", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Failed, withDetail("exit status 3")), "no such account")
	send("unknown", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Unknown), "")
	send("unknown, to the channel", outbox.Message{Kind: outbox.Outcome}, sample(request.Unknown), "")
	send("denied", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Denied, endedBy(lead, "wrong account")), "")
	send("cancelled", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Cancelled, endedBy(admin, "")), "")
	send("expired", outbox.Message{Kind: outbox.Outcome, To: requester}, sample(request.Expired), "")
	send("grant reverted", outbox.Message{Kind: outbox.Revert, To: requester}, sampleGrant(request.GrantReverted), "")
	send("grant stuck", outbox.Message{Kind: outbox.Revert}, sampleGrant(request.GrantStuck), "")
	send("grant cut short", outbox.Message{Kind: outbox.Revert, To: requester}, cutShortByAnother(sampleGrant(request.GrantActive)), "")
	send("refused, to an approver", outbox.Message{Kind: outbox.Outcome, To: lead}, sample(request.Failed, refusedByExecutor), "")
	flagged := sampleGrant(request.GrantActive)
	withGlass(0, &request.Review{By: lead, At: sampleNow, Flagged: true, Note: "no incident"})(flagged)
	send("flagged, to an admin", outbox.Message{Kind: outbox.Glass, To: admin}, flagged, "")
	send("glass broken", outbox.Message{Kind: outbox.Glass}, sample(request.Succeeded, withGlass(time.Hour, nil)), "")
	send("review overdue", outbox.Message{Kind: outbox.Glass}, sample(request.Succeeded, withGlass(0, nil)), "")
	send("checkpoint", outbox.Message{Kind: outbox.Checkpoint, Checkpoint: "countersign/sample\n7\nROOT"}, nil, "")
	announce(channel, audit.Entry{Event: audit.Enrolled, Actor: admin, Person: requester, Device: sampleFingerprint})
	announce(requester, audit.Entry{Event: audit.Enrolled, Actor: admin, Person: requester, Device: sampleFingerprint})
	announce(channel, audit.Entry{Event: audit.Revoked, Actor: requester, Person: requester, Device: sampleFingerprint})
	announce(channel, audit.Entry{Event: audit.Locked, Actor: audit.Server, Person: requester})
	announce(requester, audit.Entry{Event: audit.Locked, Actor: audit.Server, Person: requester, Until: sampleNow.Add(time.Hour)})
	announce(channel, audit.Entry{Event: audit.Unlocked, Actor: admin, Person: requester})
	announce(channel, audit.Entry{Event: audit.Suspended, Actor: "host:root", Person: requester})
	announce(channel, audit.Entry{Event: audit.Restored, Actor: admin, Person: requester})
	announce(channel, audit.Entry{Event: audit.Frozen, Actor: admin, Note: "incident 7"})
	announce(channel, audit.Entry{Event: audit.Unfrozen, Actor: admin})
	announce(channel, audit.Entry{Event: audit.Invited, Actor: "host:root", Person: "U0INVITED", Until: sampleNow})
	announce(channel, audit.Entry{Event: audit.InvitationRevoked, Actor: "host:root", Person: "U0INVITED"})
	announce(channel, audit.Entry{Event: audit.Offboarded, Actor: "U0ADMIN", Person: "U0REQUESTER", Changes: []string{"ended: token deploy"}})
	announce(admin, audit.Entry{Event: audit.Deactivated, Actor: audit.Server, Time: sampleNow, Person: requester, Changes: []string{"token deploy", "grant r-sample"}})
	announce(admin, audit.Entry{Event: audit.Reactivated, Actor: audit.Server, Time: sampleNow, Person: requester})
	announce(channel, audit.Entry{Event: audit.ConfigChanged, Actor: audit.Server, Changes: []string{
		"groups.leads: adds U0LEAD, U0LEAD2, S0ONCALL", "operations.wipe.title: from Delete accounts to groups.leads: adds U0LEAD", "oidc.ci.actors: removes 1001=U0ENGINEER",
	}})
	announce(channel, audit.Entry{Event: audit.TokenRevoked, Actor: "host:root", Params: map[string]string{"token": "deploy"}})
	announce(channel, audit.Entry{Event: audit.PolicyChanged, Actor: admin, Detail: "north allowed, south allowed, capacity 2", Changes: []string{"south: held → allowed"}})
	announce(channel, audit.Entry{Event: audit.InboxChanged, Actor: admin, Params: map[string]string{"messages": "3"}})
	announce(channel, audit.Entry{Event: audit.KeyChanged, Actor: "host:root", Key: "KEY"})
	announce(channel, audit.Entry{Event: audit.BackedUp, Actor: "host:root"})
	announce(channel, audit.Entry{Event: audit.BackupOpened, Actor: audit.Server})
	announce(admin, audit.Entry{Event: audit.CommitsLost, Actor: audit.Server, Changes: []string{"request.denied r-sample, by U0LEAD at 2030-01-15T11:59:58Z"}})
	announce(channel, audit.Entry{Event: audit.BackupOpened, Actor: "host:root", Detail: audit.AfterLoss})
	announce(admin, audit.Entry{Event: audit.LookUpFailing, Actor: audit.Server, Detail: "groups.oncall[0]", Time: sampleNow, Params: map[string]string{"failures": "3", "error": "exit status 1"}})
	announce(channel, audit.Entry{Event: audit.Moved, Actor: "host:root"})
	return all
}
