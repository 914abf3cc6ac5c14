package auditview

import (
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/internal/audit"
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
