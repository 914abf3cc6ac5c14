package auditview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

// texts are a request's long texts, by name.
type texts map[string]audit.Text

// digestOnly reports whether the log holds only a text's digest. It looks at the salt,
// since a preview that the log does hold may be empty.
func digestOnly(t audit.Text) bool { return t.Salt == verify.Salt{} }

// A listing is a text as people read it.
type listing struct {
	Caption string
	Lines   []string
}

// Listings returns every text whole, with the preview last.
func (all texts) Listings() (listings []listing) {
	names := slices.Sorted(maps.Keys(all))
	if i := slices.Index(names, verify.PreviewText); i >= 0 {
		names = append(slices.Delete(names, i, i+1), verify.PreviewText)
	}
	for _, name := range names {
		t, label := all[name], "text "+word(name)
		if name == verify.PreviewText {
			label = "preview"
		}
		if digestOnly(t) {
			listings = append(listings, listing{Caption: label + ": private, so the log holds only its digest, " + word(string(t.Digest))})
			continue
		}
		var lines []string
		for line := range strings.Lines(t.Text) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		listings = append(listings, listing{label + ": " + phrase.Count(len(lines), "line", "lines"), lines})
	}
	return listings
}

// lines is for a terminal. Each line of a text has a number, so that none can pass for a row or an entry.
func (all texts) lines() (lines []string) {
	for _, l := range all.Listings() {
		lines = append(lines, l.Caption)
		for i, line := range l.Lines {
			lines = append(lines, fmt.Sprintf("%5d | %s", i+1, plain.VisibleLines(line)))
		}
	}
	return lines
}

// field is for a cell, or for an entry's one line.
func (all texts) field() string {
	return joinAll(slices.Sorted(maps.Keys(all)), "; ", func(name string) string {
		if digestOnly(all[name]) {
			return name + "=(private)"
		}
		return name + "=" + all[name].Text
	})
}

// mentions reports whether a text holds the typed words, whatever their case and spacing. 4521 does not find 45210.
func mentions(text, typed string) bool {
	fold := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	text, typed = fold(text), fold(typed)
	inWord := func(r rune, _ int) bool { return unicode.IsDigit(r) || unicode.IsLower(r) } // scripts without case may have no spaces
	splitsWord := func(at int) bool {
		return inWord(utf8.DecodeLastRuneInString(text[:at])) && inWord(utf8.DecodeRuneInString(text[at:]))
	}
	for from := 0; from < len(text); from++ {
		i := strings.Index(text[from:], typed)
		if i < 0 {
			break
		}
		if from += i; !splitsWord(from) && !splitsWord(from+len(typed)) {
			return true
		}
	}
	return false
}
