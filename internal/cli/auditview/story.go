package auditview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// story tells a receipt's entries in sentences.
func story(r audit.Report) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Request %s\n\n", word(r.Receipt.Request))
	for _, e := range r.Receipt.Entries {
		when := stamp(e.Time)
		text := sentence(e)
		if e.Request != r.Receipt.Request {
			text = "In request " + word(e.Request) + ": " + text
		}
		fmt.Fprintf(&b, "%s  %s\n", when, text)
		for _, particular := range particulars(e) {
			fmt.Fprintf(&b, "%*s    %s\n", len(when), "", particular)
		}
	}
	fmt.Fprintf(&b, "\nVerified %s in a log of %d.\nKey: %s\n", phrase.Count(len(r.Receipt.Entries), "entry", "entries"), r.Size, r.Key)
	b.WriteString("This shows that the holder of the master key recorded these entries. It cannot show\n" +
		"that none was left out, or that nothing happened later: that takes an export.\n")
	return b.String() + answers(r.Answers)
}

var sentences = map[audit.Event]string{
	audit.Requested:       "{actor} asked to run {operation}.",
	audit.Verified:        "{actor} confirmed it with {answer}.",
	audit.MembersListed:   "A look-up listed approvers.",
	audit.LookUpFailing:   "A look-up of its approvers kept failing.",
	audit.Previewed:       "The preview ran.",
	audit.Approved:        "{actor} approved it with {answer}.",
	audit.ApprovalDropped: "The approval of {person} was dropped.",
	audit.Scheduled:       "It was cleared to run from {until}.",
	audit.Held:            "It was held back.",
	audit.Objected:        "{actor} denied it, which could not be checked at the time.",
	audit.Started:         "It started.",
	audit.Succeeded:       "It succeeded.",
	audit.Failed:          "It failed.",
	audit.Unknown:         "Its outcome is unknown.",
	audit.OutputShown:     "{actor} was given its secret output, which was then deleted.",
	audit.OutputDiscarded: "Its secret output was deleted, and nobody had seen it.",
	audit.Settled:         "{actor} settled its outcome.",
	audit.Denied:          "{actor} denied it.",
	audit.Cancelled:       "{actor} cancelled it.",
	audit.Expired:         "It expired.",
	audit.GlassBroken:     "{actor} broke glass, in place of the approvals.",
	audit.ReviewAccepted:  "{actor} reviewed the use of break glass, and accepted it.",
	audit.ReviewFlagged:   "{actor} reviewed the use of break glass, and flagged it.",
	audit.ReviewOverdue:   "Its review was overdue.",
	audit.Superseded:      "A later grant took over its revert.",
	audit.CutShort:        "The revert of another grant ended this one too.",
	audit.RevertAdvanced:  "{actor} brought its revert forward.",
	audit.RevertStarted:   "Its revert started.",
	audit.Reverted:        "It was reverted.",
	audit.RevertFailed:    "Its revert failed.",
	audit.RevertSettled:   "{actor} settled its failed revert.",
	audit.WrongCode:       "{actor} gave a wrong code.",
	audit.Refused:         "{actor} was refused.",
	audit.Unlocked:        "{actor} unlocked {person}.",
	audit.Restored:        "{actor} restored {person}.",
	audit.Enrolled:        "{actor} enrolled a device for {person}.",
	audit.Revoked:         "{actor} revoked a device of {person}.",
	audit.Unfrozen:        "{actor} ended the freeze.",
	audit.PolicyChanged:   "{actor} changed the screening policy.",
}

func sentence(e audit.Entry) string {
	template, ok := sentences[e.Event]
	if !ok {
		template = "{actor} caused {event}."
	}
	if refusedByExecutor(e) {
		template = "The executor refused it, so nothing ran."
	}
	answer := "a code"
	if e.Signature != "" {
		answer = "a signature"
	}
	return strings.NewReplacer("{answer}", answer, "{actor}", actor(e), "{operation}", word(string(e.Operation)), "{event}", word(string(e.Event)),
		"{person}", word(string(e.Person)), "{until}", stamp(e.Until)).Replace(template)
}

func refusedByExecutor(e audit.Entry) bool {
	return e.Event == audit.Failed && strings.HasPrefix(e.Detail, runner.RefusedSummary)
}

func detail(e audit.Entry) string {
	if e.Event == audit.Succeeded || e.Event == audit.Reverted {
		return withoutExitStatus(e.Detail)
	}
	return e.Detail
}

// withoutExitStatus shortens the detail of a success, whose exit status tells people nothing more.
func withoutExitStatus(detail string) string {
	if rest, ok := strings.CutPrefix(detail, "exit status 0"); ok {
		return strings.TrimPrefix(rest, ", ")
	}
	return detail
}

// actor leads with the id, since people choose their own names.
func actor(e audit.Entry) string {
	if e.Actor == audit.Server {
		return "The server"
	}
	var about []string
	if e.Name != "" {
		about = append(about, quote(e.Name))
	}
	if e.Group != "" {
		about = append(about, "of "+word(string(e.Group)))
	}
	if len(about) == 0 {
		return word(string(e.Actor))
	}
	return word(string(e.Actor)) + " (" + strings.Join(about, ", ") + ")"
}

func particulars(e audit.Entry) (lines []string) {
	if len(e.Params) > 0 {
		lines = append(lines, "parameters: "+params(e.Params))
	}
	for _, p := range [][2]string{
		{"for", string(e.For)}, {"job", job(e.Job)}, {"reason", e.Reason}, {"command", e.Command}, {"message cited", e.Source},
		{"device", string(e.Device)}, {"note", e.Note}, {"detail", detail(e)}, {"SHA-256 of the output", e.OutputSHA256},
	} {
		if p[1] != "" {
			lines = append(lines, p[0]+": "+word(p[1]))
		}
	}
	if e.Rule > 0 {
		lines = append(lines, fmt.Sprint("rule: ", e.Rule))
	}
	for _, seat := range e.Seats {
		lines = append(lines, "seat of "+word(string(seat.Group))+": "+word(cmp.Or(string(seat.By), "open")))
	}
	if e.Grace {
		lines = append(lines, "used the previous day's password, within the midnight grace")
	}
	if e.Event == audit.Started && !e.Until.IsZero() {
		lines = append(lines, "to be reverted at "+stamp(e.Until))
	}
	return append(lines, texts(e.Texts).lines()...)
}
