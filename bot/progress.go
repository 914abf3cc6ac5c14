package bot

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// progress shows all that has happened to a request since it was made.
func (b *Bot) progress(r *request.Request) []paragraph {
	parts := []paragraph{line(b.state(r)...)}
	if r.Result != nil && r.Result.Detail != "" {
		parts = append(parts, quote(r.Result.Detail))
	}
	if r.Result != nil && r.Result.Note != "" {
		parts = append(parts, quote(r.Result.Note))
	}
	if len(r.Quorum) > 1 && r.Quorum.Total() > 0 && r.Glass == nil {
		parts = append(parts, seats(r))
	} else if len(r.Approvals) > 0 {
		var approvers []gate.UserID
		for _, approval := range r.Approvals {
			approvers = append(approvers, approval.User)
		}
		parts = append(parts, line(append([]span{text("Approved by ")}, mentions(approvers)...)...))
	}
	if r.Objected() {
		parts = append(parts, line(mention(r.Objections[0].User), text(" denied this, but could not be checked. It will not start until they can be.")))
	}
	if r.Glass != nil {
		parts = append(append(parts, brokenGlass(r.Glass)...), line(b.reviewState(r.Glass)...))
		if review := r.Glass.Review; review != nil && review.Note != "" {
			parts = append(parts, quote(review.Note))
		}
	}
	if r.Grant != nil {
		parts = append(parts, line(b.grantState(r)...))
	}
	if r.Grant.Is(request.GrantActive) {
		parts = append(parts, overlap(r)...)
	}
	return parts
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

func (b *Bot) state(r *request.Request) []span {
	expires := []span{text(". Expires "), date(r.Expires), text(".")}
	switch {
	case r.State.Open() && r.Hold != nil:
		return slices.Concat([]span{bold("✋ On hold")}, holdReason(r.Hold), []span{text(" Expires "), date(r.Expires), text(".")})
	case r.State == request.Scheduled && r.Objected():
		return append([]span{bold("✋ On hold"), text(" until a denial has been checked")}, expires...)
	case r.State == request.Unverified:
		return append([]span{bold("🔑 Waiting for the requester's code")}, expires...)
	case r.State == request.Pending && r.AwaitsPreview():
		return []span{bold("🔎 Finding out what will be affected")}
	case r.State == request.Pending:
		count := fmt.Sprintf(": %d of %d from %s", len(r.Approvals), r.Quorum.Total(), describe.Groups(r.Quorum))
		return append([]span{bold("⏳ Waiting for approval"), text(count)}, expires...)
	case r.State == request.Scheduled && r.RunAt.After(b.now()) && len(r.Quorum) == 0:
		return []span{bold("🕒 Scheduled"), text(". It waits until "), date(r.RunAt), text(", and the requester or an admin can stop it.")}
	case r.State == request.Scheduled && r.RunAt.After(b.now()):
		return []span{bold("🕒 Scheduled"), text(". It waits until "), date(r.RunAt), text(", and the requester or any approver can stop it.")}
	case r.State == request.Scheduled && r.RunBy == request.Caller:
		return append([]span{bold("🕒 Scheduled"), text(". The caller may now run it")}, expires...)
	case r.State == request.Scheduled:
		return []span{bold("🕒 Scheduled"), text(". It is about to run.")}
	case r.State == request.Running:
		return []span{bold("🔄 Running"), text(" since "), date(r.Started), text(".")}
	}
	spans := []span{bold(endings[r.State]), text(" "), date(r.Result.At)}
	switch {
	case r.State == request.Unknown:
		return append(spans, text(". It may or may not have taken effect, and will not be run again. An admin should find out, and settle it."))
	case r.Result.By == "":
		return spans
	case r.State == request.Succeeded || r.State == request.Failed:
		return append(spans, text(", as settled by "), mention(r.Result.By))
	}
	return append(spans, text(" by "), mention(r.Result.By))
}

func holdReason(h *request.Hold) []span {
	spans := []span{text(". " + h.Why)}
	if h.Cause == request.Cooldown {
		spans = append(spans, text(" That ends "), date(h.Until), text("."))
	}
	return spans
}

func (b *Bot) grantState(r *request.Request) []span {
	switch g := r.Grant; g.State {
	case request.GrantActive:
		if g.Predecessor != "" {
			return []span{bold("Timed grant"), text(", in place of "), code(string(g.Predecessor)), text(": reverts "), date(g.Due), text(".")}
		}
		return []span{bold("Timed grant"), text(": reverts "), date(g.Due), text(".")}
	case request.GrantReverting:
		return []span{bold("Reverting"), text(" now.")}
	case request.GrantReverted:
		if g.EndedBy != "" {
			return []span{bold("Reverted "), date(g.Ended), text(", as "), mention(g.EndedBy), text(" asked.")}
		}
		return []span{bold("Reverted "), date(g.Ended), text(".")}
	case request.GrantSuperseded:
		return []span{bold("Superseded"), text(" by "), code(string(g.Successor)), text(", whose revert ends both.")}
	case request.GrantSettled:
		return []span{bold("Revert settled"), text(" by "), mention(g.Settler), text(" "), date(g.Ended), text(".")}
	case request.GrantStuck:
	}
	return b.failedRevert(r)
}

func (b *Bot) failedRevert(r *request.Request) []span {
	next := "It will not be tried again by itself: an admin should retry it, or undo the grant and settle it."
	if r.Grant.Retrying {
		next = "It is tried again until it works, or an admin undoes the grant and settles it."
	}
	return []span{bold("🚨 The revert failed"), text(" (" + r.Grant.Detail + "), so the grant may still be in force. " + next)}
}
