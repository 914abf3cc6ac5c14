package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

var headings = map[verify.Role]string{
	verify.RoleRequest: "Confirm your request",
	verify.RoleApprove: "Approve this request",
	verify.RoleEnroll:  "Enrol this device",
}

// describe marks parameters and continued lines, so that neither can pass for a field.
func describe(p verify.Payload, texts verify.Texts, key verify.PublicKey, now time.Time) string {
	var b strings.Builder
	spelled := func(label, text string) {
		var lines []string
		for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
			lines = append(lines, wrap(line)...)
		}
		fmt.Fprintf(&b, "  %-11s %s\n", label, strings.Join(lines, "\n            | "))
	}
	row := func(label, value string) { spelled(label, plain.Visible(value)) }
	fmt.Fprintf(&b, "%s\n\n", headings[p.Role])
	row("Site", p.Site)
	params, idLabel := p.Params, "Request"
	if reading, builtin := readBuiltin(p); builtin {
		params, idLabel = reading.Copied, "Reference"
		row("Action", reading.Title)
		for _, r := range reading.Rows {
			row(r.Label, r.Text)
		}
	} else {
		spelled("Operation", beside(p.Operation, p.Title))
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		row("Parameter", name+" = "+params[name])
	}
	if p.Command != "" {
		row("Command", p.Command)
	}
	if p.Preview != "" {
		spelled("Preview", plain.VisibleLines(p.Preview))
	}
	spelled("Reason", plain.VisibleLines(p.Reason))
	if p.Title == "" && p.RequesterName != "" {
		p.RequesterName += ", a name that only the server vouches for"
	}
	spelled("Requester", beside(p.Requester, p.RequesterName))
	row(idLabel, p.Request)
	row("Role", string(p.Role))
	row("Code for", p.User)
	row("Your key", string(key.Fingerprint()))
	row("Expires in", time.Unix(p.Expires, 0).Sub(now).Truncate(time.Second).String())
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		b.WriteString(listing(name, texts[name].Text))
	}
	b.WriteString("\nGo on only if you mean exactly this. Never give the code to another person.\n")
	return b.String()
}

// listing numbers every line of a text, so that none can pass for anything else.
func listing(name, text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	label := "Text " + plain.Visible(name)
	if name == verify.PreviewText {
		label = "Preview"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n  %s (%s, all shown)\n", label, phrase.Count(len(lines), "line", "lines"))
	for i, line := range lines {
		pieces := wrap(plain.Visible(strings.ReplaceAll(line, "\t", "    ")))
		fmt.Fprintf(&b, "  %9d | %s\n", i+1, strings.Join(pieces, "\n            | "))
	}
	return b.String()
}

func beside(id, name string) string {
	if name == "" {
		return plain.Visible(id)
	}
	return plain.Visible(id) + " (" + plain.VisibleLines(name) + ")"
}

// wrap splits a value to fit an 80-column terminal, after a space where it can.
// Left to the terminal, a value padded with spaces could start a line of its own.
func wrap(value string) []string {
	const room = 64
	used := 0
	for i, r := range value {
		used++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			used++
		}
		if used > room {
			if space := strings.LastIndexByte(value[:i], ' '); space > i/2 {
				i = space + 1
			}
			return append([]string{value[:i]}, wrap(value[i:])...)
		}
	}
	return []string{value}
}
