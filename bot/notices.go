package bot

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
)

// compose words a notice. It returns false for one that events have overtaken.
func (b *Bot) compose(n gate.Notice, r *gate.Request, output gate.Output) (m message, worthSending bool) {
	switch n.Kind {
	case gate.ReviewNotice:
		return review(r, n.Reminder), r.State == gate.Pending
	case gate.OutcomeNotice:
		return b.outcome(r, output), true
	case gate.RevertNotice:
		if r.Grant == nil {
			return message{}, false
		}
		blocks := []slack.Block{rich(line(bold(r.Title)), line(headline(r)...), line(grantState(r.Grant)...))}
		return message{"The grant of request " + string(r.ID) + " is " + string(r.Grant.State), withSettleButton(blocks, r)}, true
	case gate.CheckpointNotice:
		return message{"Audit checkpoint", []slack.Block{rich(
			line(bold("Audit checkpoint"), text(". Saved to a file, it lets "), code("countersign audit verify --checkpoint FILE"),
				text(" show that nothing before now was changed or cut off.")),
			verbatim(n.Checkpoint),
		)}}, true
	case gate.EventNotice:
		return announcement(n.Entry, n.To != ""), true
	default:
		return message{}, false
	}
}

// review leaves the state to the card, since this message is never updated.
func review(r *gate.Request, reminder bool) message {
	lead := "Your approval is wanted"
	if reminder {
		lead = "Reminder: your approval is still wanted"
	}
	blocks := []slack.Block{rich(line(bold(lead+": "+r.Title)), line(headline(r)...), line(text("It expires "), date(r.Expires), text(".")))}
	return message{lead + ": " + r.Title, withButtons(blocks,
		button("Approve", openChallenge, r.ID).WithStyle(slack.StylePrimary),
		button("Deny", denyRequest, r.ID).WithStyle(slack.StyleDanger),
		button("Details", showRequest, r.ID),
	)}
}

func (b *Bot) outcome(r *gate.Request, output gate.Output) message {
	const excerpt = 600 // bytes; each may have to be spelled out
	parts := append([]paragraph{line(bold(r.Title), text(" · "), code(string(r.ID)))}, b.progress(r)...)
	shown := firstBytes(output.Text, excerpt)
	if shown != "" {
		parts = append(parts, verbatim(shown))
	}
	blocks := []slack.Block{rich(parts...)}
	if len(shown) < len(output.Text) {
		blocks = withOutputButton(blocks, r, output)
	}
	return message{r.Title + ": " + string(r.State), withSettleButton(blocks, r)}
}

func withSettleButton(blocks []slack.Block, r *gate.Request) []slack.Block {
	if !r.NeedsSettling() {
		return blocks
	}
	return withButtons(blocks, button("Settle", settleRequest, r.ID))
}

// announcement words an audit entry, for the channel or for the person it befell.
func announcement(e *audit.Entry, direct bool) message {
	summary, spans := describe(e)
	if e.Actor != audit.Server {
		spans = append(spans, text(", by "), mention(gate.UserID(e.Actor)))
	}
	parts := []paragraph{line(append(spans, text("."))...)}
	if e.Note != "" {
		parts = append(parts, quote(e.Note))
	}
	if direct && e.Event == audit.Enrolled {
		parts = append(parts, line(text("Keep a spare device enrolled: with it you can replace a lost one yourself.")))
	}
	blocks := []slack.Block{rich(parts...)}
	if direct && (e.Event == audit.Enrolled || e.Event == audit.Locked) {
		blocks = withButtons(blocks, suspendButton("This wasn't me"))
	}
	return message{summary, blocks}
}

func describe(e *audit.Entry) (summary string, spans []span) {
	person, device, token := mention(e.Person), code(string(e.Device)), code(e.Params["token"])
	switch e.Event {
	case audit.Enrolled:
		return "A device was enrolled", []span{text("🔑 Device "), device, text(" was enrolled for "), person}
	case audit.Revoked:
		return "A device was revoked", []span{text("🔑 Device "), device, text(" of "), person, text(" was revoked")}
	case audit.Locked:
		until := text("an admin lifts the lock")
		if !e.Until.IsZero() {
			until = date(e.Until)
		}
		return "Locked out after wrong codes", []span{text("🔒 "), person, text(" is locked out after too many wrong codes, until "), until}
	case audit.Unlocked:
		return "A lock was lifted", []span{text("🔓 "), person, text(" was unlocked")}
	case audit.Suspended:
		return "An account was suspended", []span{text("⛔ "), person, text(" was suspended, with their open requests and approvals")}
	case audit.Restored:
		return "An account was restored", []span{person, text(" was restored")}
	case audit.Frozen:
		return "Countersign is frozen", []span{bold("🧊 Countersign was frozen"), text(", so that nothing new runs")}
	case audit.Unfrozen:
		return "The freeze has ended", []span{bold("The freeze was ended")}
	case audit.TokenCreated:
		return "A token was created", []span{text("Token "), token, text(" was created for "), code(e.Params["operations"]), text(", held by "), code(e.Params["holders"])}
	case audit.TokenRevoked:
		return "A token was revoked", []span{text("Token "), token, text(" was revoked")}
	case audit.PolicyChanged:
		return "The screening policy changed", []span{text("The screening policy was set to " + e.Detail)}
	case audit.InboxChanged:
		return "The screening inbox changed", []span{text("The screening inbox was replaced, and now holds " + e.Params["messages"])}
	case audit.KeyChanged:
		return "The master key was replaced", []span{bold("The master key was replaced"), text(", and the audit log's public key is now "), code(e.Key)}
	case audit.BackedUp:
		return "A backup was taken", []span{text("A backup of the database was taken")}
	case audit.BackupOpened:
		return "A backup was restored", []span{bold("The database was restored from a backup"), text(", and its unfinished requests were voided")}
	case audit.Moved:
		return "The database is moving", []span{text("A move to another database was started")}
	default:
		return "Countersign", []span{text("Recorded: "), code(string(e.Event))}
	}
}
