package auditview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// Describe says in words what was verified, with the story of a receipt.
func Describe(r audit.Report) string {
	if r.Receipt != nil {
		return story(r)
	}
	if r.Slice != nil {
		return describeSlice(r)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Verified %s and %s. The last entry is from %s.\n",
		phrase.Count(r.Signed, "entry", "entries"), phrase.Count(r.Checkpoints, "checkpoint", "checkpoints"), stamp(r.Latest))
	fmt.Fprintf(&b, "Key: %s\n", r.Key)
	for _, key := range r.EarlierKeys {
		fmt.Fprintf(&b, "Earlier key: %s\n", key)
	}
	for _, loss := range r.Losses {
		fmt.Fprintf(&b, "WARNING: %s\n", describeLoss(loss))
	}
	if r.Unsigned != nil {
		fmt.Fprintf(&b, "Unsigned tail: %s. No checkpoint covers it yet, so a change there would not show.\n", r.Unsigned)
	}
	if r.Kept > 0 {
		fmt.Fprintf(&b, "The log agrees with %s given.\n", phrase.Count(r.Kept, "checkpoint", "checkpoints"))
	} else {
		b.WriteString("A cut-off tail or an older copy would verify too: rule that out with --checkpoint.\n")
	}
	return b.String() + answers(r.Answers)
}

func describeLoss(e audit.Entry) string {
	return fmt.Sprintf("entry %d records that the database had lost commits by %s. What they held is not in this log.", e.Index, stamp(e.Time))
}

func answers(a *audit.Answers) string {
	if a == nil {
		return ""
	}
	text := "Verified " + phrase.Count(a.Signed, "signature", "signatures") + " against the signers file"
	for _, site := range a.Sites {
		text += ", for the site " + word(site)
	}
	if a.Unsigned > 0 {
		text += ".\nOnly the server vouches for " + phrase.Count(a.Unsigned, "answer", "answers") + " without a signature"
	}
	return text + ".\n"
}

func describeSlice(r audit.Report) string {
	var b strings.Builder
	s := r.Slice
	fmt.Fprintf(&b, "Verified %s in a log of %d.\nKey: %s\n", phrase.Count(s.Entries, "entry", "entries"), r.Size, r.Key)
	fmt.Fprintf(&b, "The key signed, at %s, that the log had no other entry %s.\n", stamp(s.Made), during(s.Span))
	if s.Withheld > 0 {
		fmt.Fprintf(&b, "Withheld from %s: %d, dated outside that time. A clock stepped back.\n", s.Range, s.Withheld)
	} else if s.Range != nil {
		fmt.Fprintf(&b, "Nothing is missing from %s.\n", s.Range)
	}
	if r.Kept > 0 {
		fmt.Fprintf(&b, "The slice agrees with %s given.\n", phrase.Count(r.Kept, "checkpoint", "checkpoints"))
	}
	return b.String()
}

func during(s audit.Span) string {
	switch {
	case s == audit.Span{}:
		return "at any time"
	case s.Before.IsZero():
		return "from " + stamp(s.Since) + " on"
	case s.Since.IsZero():
		return "before " + stamp(s.Before)
	}
	return "from " + stamp(s.Since) + " to before " + stamp(s.Before)
}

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

// detail leaves out a success's exit status, which tells people nothing more.
func detail(e audit.Entry) string {
	if rest, ok := strings.CutPrefix(e.Detail, "exit status 0"); ok && (e.Event == audit.Succeeded || e.Event == audit.Reverted) {
		return strings.TrimPrefix(rest, ", ")
	}
	return e.Detail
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
		lines = append(lines, "parameters: "+params(e))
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
