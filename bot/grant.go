package bot

import (
	"context"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
)

func grantState(v gate.View) []span {
	switch g := v.Grant; g.State {
	case request.GrantActive:
		return activeGrant(v)
	case request.GrantReverting:
		if g.Detail == "" {
			return []span{bold("Reverting"), text(" now.")}
		}
	case request.GrantReverted:
		switch {
		case g.CutShort != nil:
			return append(cutShort(g.CutShort), text(" Its own revert ran "), date(g.Ended), text("."))
		case g.EndedBy != "":
			return []span{bold("Reverted "), date(g.Ended), text(", as "), mention(g.EndedBy), text(" asked.")}
		}
		return []span{bold("Reverted "), date(g.Ended), text(".")}
	case request.GrantSuperseded:
		return []span{bold("Superseded"), text(" by "), code(string(g.Successor)), text(", whose revert ends both.")}
	case request.GrantSettled:
		return []span{bold("Revert settled"), text(" by "), mention(g.Settler), text(" "), date(g.Ended), text(".")}
	case request.GrantStuck:
	}
	return failedRevert(v.Grant)
}

func activeGrant(v gate.View) []span {
	g := v.Grant
	if g.CutShort != nil {
		return append(cutShort(g.CutShort), text(" Its own revert still runs "), date(g.Due), text("."))
	}
	spans := []span{bold("Timed grant")}
	if g.Predecessor != "" {
		spans = append(spans, text(", in place of "), code(string(g.Predecessor)))
	}
	until := map[request.Access]string{request.InForce: " It is in force until then.", request.MaybeInForce: " It may be in force until then."}
	return append(spans, text(": reverts "), date(g.Due), text("."+until[v.Status.Access]))
}

func cutShort(cut *request.Cut) []span {
	return []span{bold("The grant ended early"), text(" "), date(cut.At), text(", with the revert of "), code(string(cut.By)), text(", which was the same call.")}
}

func failedRevert(g *request.Grant) []span {
	next := "It will not be tried again by itself: an admin should retry it, or undo the grant and settle it."
	switch {
	case g.State == request.GrantReverting:
		next = "It is being tried again now."
	case g.Retrying:
		next = "It is tried again until it works, or an admin undoes the grant and settles it."
	}
	return []span{bold("🚨 The revert failed"), text(" (" + g.Detail + "), so the grant may still be in force. " + next)}
}

func (b *Bot) revertClicked(ctx context.Context, e *event) (reply, error) {
	challenge, err := b.ask(ctx, e.actor(), e.draftAbout(policy.Revert))
	if gate.KindOf(err) != gate.Conflict {
		return challenge, err
	}
	v, showErr := b.gate.Show(ctx, e.user, e.request())
	switch {
	case showErr != nil || v.Grant == nil || v.Grant.Is(request.GrantStuck):
		return reply{}, err
	case v.Status.Access == request.Succeeding:
		return say(withButtons(nothingTo("revert", v), button("Revert "+string(v.Grant.Successor), revertGrant, v.Grant.Successor))...), nil
	}
	return say(nothingTo("revert", v)...), nil
}
