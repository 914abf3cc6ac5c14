package bot

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

// buttons returns one for each thing that the viewer can do.
func buttons(v gate.View) (row []slack.BlockElement) {
	for _, action := range v.Status.Actions {
		row = append(row, actionButton(v, action))
	}
	return row
}

func actionButton(v gate.View, action request.Action) *slack.ButtonBlockElement {
	styled := func(name string, id actionID, style slack.Style) *slack.ButtonBlockElement {
		return button(name, id, v.ID).WithStyle(style)
	}
	switch action {
	case request.Confirm:
		return styled("Answer the challenge", openChallenge, slack.StylePrimary)
	case request.Approve:
		if v.Status.Part == request.Asker {
			return button("Vouch with another device", openChallenge, v.ID)
		}
		return styled("Approve", openChallenge, slack.StylePrimary)
	case request.Deny:
		return styled("Deny", denyRequest, slack.StyleDanger)
	case request.Cancel:
		return button("Cancel", cancelRequest, v.ID)
	case request.BreakGlass:
		return styled("Break glass", breakGlass, slack.StyleDanger)
	case request.Accept:
		return styled("Accept", acceptReview, slack.StylePrimary)
	case request.Flag:
		return styled("Flag", flagReview, slack.StyleDanger)
	case request.RevertEarly:
		return button("Revert now", revertGrant, v.ID)
	case request.RetryRevert:
		return button("Retry the revert", revertGrant, v.ID)
	case request.Settle:
		return button("Settle", settleRequest, v.ID)
	case request.ShowOnce:
		return styled("Show once", showOnce, slack.StylePrimary)
	case request.Extend:
		return button("Extend", askAgain, v.ID)
	case request.AskAgain:
	}
	return button("Ask again", askAgain, v.ID)
}

func detailsButton(v gate.View) slack.BlockElement { return button("Details", showRequest, v.ID) }

// nothingTo answers a button that was pressed before its message could be redrawn.
func nothingTo(verb string, v gate.View) []slack.Block {
	return []slack.Block{rich(line(bold("There is nothing to "+verb+" now."), text(" "), code(string(v.ID)))), rich(progress(v)...)}
}
