package bot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// progress shows all that has happened to a request since it was made.
func progress(v gate.View) []paragraph {
	parts := append([]paragraph{line(state(v)...)}, endNotes(v)...)
	if len(v.Quorum) > 1 && v.Quorum.Total() > 0 && v.Glass == nil && !refused(v) {
		parts = append(parts, seats(v.Request))
	} else if len(v.Approvals) > 0 {
		parts = append(parts, approvers(v))
	}
	if v.Status.Phase == request.AwaitingApproval {
		parts = append(parts, calls(v)...)
	}
	parts = append(parts, ruleChange(v)...)
	if v.Objected() {
		parts = append(parts, line(mention(v.Objections[0].User), text(" denied this, but could not be checked. It will not start until they can be.")))
	}
	if v.Glass != nil {
		parts = append(parts, line(bold("🔨 Glass was broken"), text(" by "), mention(v.Glass.Proof.User), text(", who wrote:")), quote(v.Glass.Reason), line(reviewState(v)...))
		if review := v.Glass.Review; review != nil && review.Note != "" {
			parts = append(parts, quote(review.Note))
		}
	}
	if v.Grant != nil {
		parts = append(parts, line(grantState(v)...))
	}
	if v.Status.Access == request.InForce {
		parts = append(parts, overlap(v.Request)...)
	}
	if v.Secret != nil && v.Status.Part == request.Asker {
		parts = append(parts, line(secretState(v)...))
	}
	return parts
}

// calls says who has not been told of a request, and when they will be.
func calls(v gate.View) (parts []paragraph) {
	if unlisted := v.Calls.Unlisted; len(unlisted) > 0 {
		parts = append(parts, line(text("⚠️ Countersign could not find out everybody who is in "+phrase.Join(unlisted, " or ")+", and keeps trying.")))
	}
	const mostNamed = 10
	switch next := v.Calls.Next; {
	case next == nil:
	case next.After != config.NeverCalled:
		if at := v.Calls.First.Add(next.After); at.Before(v.Expires) {
			parts = append(parts, line(text("Next, "+string(next.Group)+" is called "), date(at), text(". They can approve already.")))
		}
	case v.Status.Part == request.Asker: // a mention in the channel would call them
		parts = append(parts, line(slices.Concat([]span{text("It needs somebody from " + string(next.Group) + ", whom Countersign never calls. Ask one of them yourself: ")},
			mentions(next.People[:min(mostNamed, len(next.People))]))...))
	default:
		parts = append(parts, line(text("It needs somebody from "+string(next.Group)+", whom Countersign never calls.")))
	}
	return parts
}

func refused(v gate.View) bool { return v.Result != nil && v.Result.Refused }

// endNotes quotes why a request ended as it did. A success needs no explaining.
func endNotes(v gate.View) (parts []paragraph) {
	if v.Result != nil && v.Result.Detail != "" && v.State != request.Succeeded {
		parts = append(parts, quote(strings.TrimPrefix(v.Result.Detail, runner.RefusedSummary)))
	}
	if v.Result != nil && v.Result.Note != "" {
		parts = append(parts, quote(v.Result.Note))
	}
	return parts
}

func approvers(v gate.View) paragraph {
	var people []gate.UserID
	for _, approval := range v.Approvals {
		people = append(people, approval.User)
	}
	if refused(v) {
		return line(slices.Concat([]span{text("This server recorded the approval of ")}, mentions(people),
			[]span{text(". Anybody named here who did not approve should tell an admin, outside Slack.")})...)
	}
	return line(append([]span{text("Approved by ")}, mentions(people)...)...)
}

// seats reads "finance: approved by …; security: waiting".
func seats(r *request.Request) paragraph {
	var spans []span
	for i, seat := range r.Seating() {
		if i > 0 {
			spans = append(spans, text("; "))
		}
		switch spans = append(spans, bold(string(seat.Group))); {
		case seat.By != "":
			spans = append(spans, text(": approved by "), mention(seat.By))
		case r.State.Open():
			spans = append(spans, text(": waiting"))
		default:
			spans = append(spans, text(": nobody"))
		}
	}
	return line(spans...)
}

var endings = map[request.State]string{
	request.Succeeded: "✅ Succeeded", request.Failed: "❌ Failed", request.Unknown: "❓ Outcome unknown",
	request.Denied: "⛔ Denied", request.Cancelled: "🚫 Cancelled", request.Expired: "⌛ Expired",
}

// state puts a status's phase into words, with why and until when.
func state(v gate.View) []span {
	s, expires := v.Status, []span{text(" Expires "), date(v.Expires), text(".")}
	switch s.Phase {
	case request.AwaitingCode:
		return append([]span{bold("🔑 Waiting for the requester's code"), text(".")}, expires...)
	case request.AwaitingPreview:
		return []span{bold("🔎 Finding out what will be affected")}
	case request.AwaitingApproval:
		count := fmt.Sprintf(": %d of %d from %s.", len(v.Approvals), v.Quorum.Total(), describe.Groups(v.Quorum))
		if s.Cause == request.TooFewApprovers {
			count += " It cannot be approved as things stand: too few of them have an active account and a device that they can use."
		}
		return append([]span{bold("⏳ Waiting for approval"), text(count)}, expires...)
	case request.AwaitingTime:
		stoppers := "any approver"
		if len(v.Quorum) == 0 {
			stoppers = "an admin"
		}
		return []span{bold("🕒 Scheduled"), text(". It waits until "), date(s.Until), text(", and until then the requester or " + stoppers + " can stop it.")}
	case request.AwaitingCaller:
		return append([]span{bold("🕒 Scheduled"), text(". The caller may run it from "), date(s.Until), text(", and it can be stopped until it does.")}, expires...)
	case request.OnHold:
		return slices.Concat([]span{bold("✋ On hold"), text(". ")}, holdReason(v.Request, s.Cause, s.Until), expires)
	case request.Starting:
		return []span{bold("🕒 Scheduled"), text(". It is about to run.")}
	case request.Lapsing:
		return []span{bold("⌛ It will not run"), text(". " + gate.Explain(v.Request, s.Cause))}
	case request.UnderWay:
		return []span{bold("🔄 Running"), text(" since "), date(v.Started), text(".")}
	case request.Forgotten:
		return []span{bold("❓ Outcome not known here"), text(". It may have run, in changes that the database no longer has: look for its earlier messages before you ask again. It will not start now.")}
	case request.Over:
	}
	return ending(v)
}

func ending(v gate.View) []span {
	spans := []span{bold(endings[v.State]), text(" "), date(v.Result.At)}
	switch {
	case v.Result.Refused:
		return []span{bold("🚨 Refused by the executor"), text(" "), date(v.Result.At), text(". Nothing was run.")}
	case v.State == request.Unknown:
		return append(spans, text(". It may or may not have taken effect, and will not be run again. An admin should find out, and settle it."))
	case v.Result.Exit != nil:
		return append(spans, text(", as the caller reports"))
	case v.Result.By == "":
		return spans
	case v.State == request.Succeeded || v.State == request.Failed:
		return append(spans, text(", as settled by "), mention(v.Result.By))
	}
	return append(spans, text(" by "), mention(v.Result.By))
}

func holdReason(r *request.Request, cause request.Cause, until time.Time) []span {
	why := gate.Explain(r, cause)
	if cause == request.Cooldown { // a run that is under way moves the end
		return []span{text(why + " That ends "), date(until), text(" at the earliest.")}
	}
	if cause == request.Denying {
		return []span{text(why + " It waits for them until "), date(until), text(" at the latest.")}
	}
	return []span{text(why)}
}

// obstacle warns of what would hold a request, once it had everything else.
func obstacle(v gate.View) []paragraph {
	if v.Status.Obstacle == "" || v.Status.Phase == request.OnHold {
		return nil
	}
	return []paragraph{line(append([]span{bold("✋ It will not start at once"), text(". ")}, holdReason(v.Request, v.Status.Obstacle, v.Status.ObstacleEnds)...)...)}
}

func reviewState(v gate.View) []span {
	switch g := v.Glass; {
	case v.Status.ReviewDue == request.ReviewOverdue:
		return []span{bold("🚨 The review is overdue"), text(": " + string(g.Reviewers) + " had until "), date(g.ReviewBy), text(".")}
	case v.Status.ReviewDue == request.ReviewInTime:
		return []span{bold("To be reviewed"), text(" by " + string(g.Reviewers) + ", before "), date(g.ReviewBy), text(".")}
	case g.Review.Flagged:
		return []span{bold("🚩 Flagged"), text(" by "), mention(g.Review.By), text(" "), date(g.Review.At), text(".")}
	default:
		return []span{bold("Reviewed and accepted"), text(" by "), mention(g.Review.By), text(" "), date(g.Review.At), text(".")}
	}
}
