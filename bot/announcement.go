package bot

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
)

// announcement words an audit entry, for the channel or for its subject.
func announcement(e *audit.Entry, direct bool) message {
	if e.Event == audit.Deactivated {
		return leaverNews(e)
	}
	spans, sequel := describeEvent(e)
	if e.Actor != audit.Server {
		spans = append(spans, text(" by "), mention(gate.UserID(e.Actor)))
	}
	parts := []paragraph{line(slices.Concat(spans, []span{text(".")}, sequel)...)}
	if e.Note != "" {
		parts = append(parts, quote(e.Note))
	}
	parts = append(parts, listChanges(e.Changes)...)
	if direct && e.Event == audit.Enrolled {
		parts = append(parts, youAreEnrolled())
	}
	blocks := []slack.Block{rich(parts...)}
	if direct && (e.Event == audit.Enrolled || e.Event == audit.Locked) {
		blocks = withButtons(blocks, suspendButton("This wasn't me"))
	}
	return blocks
}

var (
	// Only these settings hold nothing but ids. In any other, what looks like an id may be somebody's text.
	peopleChange = regexp.MustCompile(`^(groups\.[\w-]+|oidc\.[\w-]+\.actors): `)
	anyWord      = regexp.MustCompile(`\w+`)
)

// listChanges puts changes of people first, with mentions for as many as a message has room for.
func listChanges(changes []string) (parts []paragraph) {
	var people []paragraph
	var others []string
	room := maxMessage / 3
	for _, change := range changes {
		if peopleChange.MatchString(change) {
			item := line(withMentions(change)...)
			if size := len(encode(item)); size <= room {
				people, room = append(people, item), room-size
				continue
			}
		}
		others = append(others, change)
	}
	if len(people) > 0 {
		parts = append(parts, bullets(people...))
	}
	if len(others) > 0 {
		parts = append(parts, verbatim(shorten(strings.Join(others, "\n"), maxInput)))
	}
	return parts
}

// withMentions leaves a user group's id as it is: its mention would notify every member.
func withMentions(s string) (spans []span) {
	from := 0
	for _, at := range anyWord.FindAllStringIndex(s, -1) {
		if id := gate.UserID(s[at[0]:at[1]]); id.Valid() {
			spans, from = append(spans, text(s[from:at[0]]), mention(id)), at[1]
		}
	}
	if from < len(s) {
		spans = append(spans, text(s[from:]))
	}
	return spans
}

// describeEvent returns a sentence that can go on with "by somebody", and any that follow it.
func describeEvent(e *audit.Entry) (sentence, sequel []span) {
	person, device, token := mention(e.Person), code(string(e.Device)), code(e.Params["token"])
	switch e.Event {
	case audit.Enrolled:
		if by := e.Params["invited_by"]; by != "" {
			sequel = []span{text(" An invitation from "), mention(gate.UserID(by)), text(" vouched for it.")}
		}
		return []span{text("🔑 Device "), device, text(" was enrolled for "), person}, sequel
	case audit.Invited:
		return []span{text("✉️ "), person, text(" was invited to enrol a device")},
			[]span{text(" The invitation comes outside Slack, and works once, until "), date(e.Until), text(".")}
	case audit.InvitationRevoked:
		return []span{text("✉️ The invitation of "), person, text(" was revoked")}, nil
	case audit.Revoked:
		return []span{text("🔑 Device "), device, text(" of "), person, text(" was revoked")}, nil
	case audit.Locked:
		until := text("an admin lifts the lock")
		if !e.Until.IsZero() {
			until = date(e.Until)
		}
		return []span{text("🔒 "), person, text(" was locked out after too many wrong codes, until "), until}, nil
	case audit.Unlocked:
		return []span{text("🔓 "), person, text(" was unlocked")}, nil
	case audit.Suspended:
		return []span{text("⛔ "), person, text(" was suspended")},
			[]span{text(" Their open requests and approvals are cancelled. A suspension lets devices stay enrolled, so check those before restoring the account.")}
	case audit.Offboarded:
		return []span{text("⛔ "), person, text(" was offboarded")}, []span{text(" Any reverts run next, and one that fails raises an alarm.")}
	case audit.Reactivated:
		return []span{text("Slack showed "), person, text(" as active again "), date(e.Time)}, nil
	case audit.Restored:
		return []span{person, text(" was restored")}, nil
	case audit.Frozen:
		return []span{bold("🧊 Countersign was frozen")}, []span{text(" Nothing new runs until an admin ends the freeze; reverts go on.")}
	case audit.Unfrozen:
		return []span{bold("The freeze was ended")}, nil
	case audit.LookUpFailing:
		sentence = []span{bold("🚨 The look-up "), code(e.Detail), text(" failed " + e.Params["failures"] + " times in a row")}
		if e.Request != "" {
			sentence = append(sentence, text(" for "), code(e.Request))
		}
		return sentence, []span{text(" The last time, "), date(e.Time), text(": " + e.Params["error"] +
			". While it fails, nobody can ask or approve on the strength of it. The group's other entries still count.")}
	case audit.ConfigChanged:
		return []span{bold("The configuration changed")}, nil
	case audit.Settled:
		return []span{text("The unknown outcome of "), code(e.Request), text(" was settled")}, nil
	case audit.RevertSettled:
		return []span{text("The failed revert of "), code(e.Request), text(" was settled, without running anything,")}, nil
	case audit.TokenCreated:
		if !e.Until.IsZero() {
			sequel = []span{text(" It expires "), date(e.Until), text(".")}
		}
		return []span{text("Token "), token, text(" was created")},
			slices.Concat([]span{text(" It may ask for "), code(shorten(e.Params["operations"], maxInput)), text(", and is held by ")},
				mentions(strings.Split(e.Params["holders"], ",")), []span{text(".")}, sequel)
	case audit.TokenRevoked:
		return []span{text("Token "), token, text(" was revoked")}, nil
	case audit.PolicyChanged:
		return []span{text("The screening policy was changed")}, []span{text(" It became: " + e.Detail + ".")}
	case audit.InboxChanged:
		return []span{text("The screening inbox was replaced")}, []span{text(" Messages in it now: " + e.Params["messages"] + ".")}
	case audit.KeyChanged:
		return []span{bold("The master key was replaced")}, []span{text(" The audit log's public key is now "), code(e.Key)}
	case audit.BackedUp:
		return []span{text("A backup of the database was taken")}, nil
	case audit.CommitsLost:
		known := " This server knows of no stop among them, but other servers and host commands may have made some."
		if len(e.Changes) > 0 {
			known = " These stops were among them, and there may be others:"
		}
		return []span{bold("🚨 The database has lost its latest changes")}, []span{
			text(" Nothing starts until an admin has repeated the lost stops, and then run "), code("countersign admin void"), text(" on the host. Stops and due reverts go on, but a grant that was made in those changes will never be reverted." + known)}
	case audit.BackupOpened:
		if e.Detail == audit.AfterLoss {
			return []span{bold("Requests can start again, since the unfinished ones were voided")}, nil
		}
		return []span{bold("The database was restored from a backup")},
			[]span{text(" Its unfinished requests were voided. Any grant, revocation, suspension or freeze made since that backup is forgotten.")}
	case audit.Moved:
		return []span{text("A move to another database was started")}, nil
	default:
		return []span{code(string(e.Event)), text(" was recorded")}, nil
	}
}
