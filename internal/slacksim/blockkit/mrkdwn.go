package blockkit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	bracketed = regexp.MustCompile(`<[^<>\n]+>`)
	// Slack links any known top-level domain; these are the common ones.
	address = regexp.MustCompile(`(?i)\bhttps?://[^\s<>"“”\x{a0}]*[^\s<>"“”\x{a0}.,:!?')*_~` + "`" + `]` +
		`|\b[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+` +
		`|\b(?:[a-z0-9-]+\.)+(?:com|org|net|edu|gov|io|co|dev|app|ai|info|uk|de)\b(?:/[\w/.%-]*[\w/])?`)
	bareName  = regexp.MustCompile(`(?:^|[^\pL\pN&])([@#]\pL[\pL\pN_-]*)`)
	emojiName = regexp.MustCompile(`\B:([a-z0-9_+-]*[a-z][a-z0-9_+-]*|[+-]1|100):`)
	code      = regexp.MustCompile("(?s)```.+?```|`[^`\n]+`")
	quotation = regexp.MustCompile(`(?m)^((?:>|&gt;) ?)(.*)`)

	escaper   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// Escape replaces the three characters that Slack escapes.
func Escape(s string) string { return escaper.Replace(s) }

// Encode turns what a person typed into what Slack sends: escaped, with
// addresses in brackets, and with the @names and #channels that lookup knows
// replaced by their ids.
func Encode(typed string, lookup func(name string) (id string, ok bool)) string {
	m := newMarkup(typed)
	for _, at := range address.FindAllStringIndex(typed, -1) {
		label := Escape(typed[at[0]:at[1]])
		if target := absolute(label); target != label {
			label = target + "|" + label
		}
		m.replace(at[0], at[1], "<"+label+">")
	}
	for _, at := range bareName.FindAllSubmatchIndex(m.rest, -1) {
		name := typed[at[2]:at[3]]
		if id, ok := lookup(name); ok {
			m.replace(at[2], at[3], "<"+name[:1]+id+"|"+name[1:]+">")
		}
	}
	return m.apply(escaper)
}

func absolute(address string) string {
	switch {
	case strings.Contains(address, "://"):
		return address
	case strings.Contains(address, "@"):
		return "mailto:" + address
	}
	return "http://" + address
}

// A markup is a text being parsed in passes. What one pass has claimed is
// blanked in rest, so that later passes do not see it.
type markup struct {
	source string
	rest   []byte
	edits  []edit
}

type edit struct {
	start, end int
	text       string
}

func newMarkup(s string) *markup { return &markup{source: s, rest: []byte(s)} }

func (m *markup) claim(start, end int) { clear(m.rest[start:end]) }

func (m *markup) replace(start, end int, text string) {
	m.edits = append(m.edits, edit{start, end, text})
	m.claim(start, end)
}

// apply makes the edits, and passes the text between them through between.
func (m *markup) apply(between *strings.Replacer) string {
	slices.SortFunc(m.edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range m.edits {
		out.WriteString(between.Replace(m.source[done:e.start]) + e.text)
		done = e.end
	}
	return out.String() + between.Replace(m.source[done:])
}

func (r *reader) mrkdwn(s string, f Formatting) string {
	m := newMarkup(s)
	for _, at := range bracketed.FindAllStringIndex(s, -1) {
		m.replace(at[0], at[1], r.bracket(unescaper.Replace(s[at[0]+1:at[1]-1])))
	}
	if !f.NoAutoLink {
		for _, at := range address.FindAllIndex(m.rest, -1) {
			r.link(absolute(unescaper.Replace(s[at[0]:at[1]])))
			m.claim(at[0], at[1])
		}
	}
	if f.LinkNames {
		for _, match := range bareName.FindAllSubmatch(m.rest, -1) {
			r.bareName(strings.TrimRight(string(match[1]), "_-"))
		}
	}
	if !f.NoMarkup {
		r.styles(m)
	}
	r.emoji(string(m.rest))
	return m.apply(unescaper)
}

// bracket reads what stands between < and >.
func (r *reader) bracket(inside string) string {
	target, label, _ := strings.Cut(inside, "|")
	switch word, argument, _ := strings.Cut(target, "^"); {
	case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
		return r.mention(target[:1], target[1:])
	case word == "!subteam":
		return r.mention("@", argument)
	case word == "!date":
		unix, _, _ := strings.Cut(argument, "^")
		r.note(Date, unix)
		return cmp.Or(label, unix)
	case strings.HasPrefix(target, "!"):
		r.note(Ping, target[1:])
		return "@" + target[1:]
	}
	r.link(target)
	return cmp.Or(label, target)
}

func (r *reader) bareName(name string) {
	switch lower := strings.ToLower(name); lower {
	case "@here", "@channel", "@everyone":
		r.note(Ping, lower[1:])
	default:
		r.note(Mention, name)
	}
}

func (r *reader) emoji(s string) {
	for _, match := range emojiName.FindAllStringSubmatch(s, -1) {
		r.note(Emoji, match[1])
	}
}

func (r *reader) styles(m *markup) {
	styled := func(start, end, width int) {
		r.note(Markup, unescaper.Replace(m.source[start+width:end-width]))
		m.replace(start, start+width, "")
		m.replace(end-width, end, "")
	}
	for _, at := range code.FindAllIndex(m.rest, -1) {
		width := 1
		if m.rest[at[0]+1] == '`' {
			width = 3
		}
		styled(at[0], at[1], width)
		m.claim(at[0], at[1])
	}
	for _, at := range quotation.FindAllSubmatchIndex(m.rest, -1) {
		r.note(Markup, unescaper.Replace(m.source[at[4]:at[5]]))
		m.replace(at[2], at[3], "")
	}
	for start, c := range m.rest {
		if before, _ := utf8.DecodeLastRune(m.rest[:start]); strings.IndexByte("*_~", c) >= 0 && !inWord(before) {
			if end := closing(m.rest, start); end > 0 {
				styled(start, end, 1)
			}
		}
	}
}

// closing returns where the style that opens at start ends, or 0.
func closing(text []byte, start int) int {
	for i := start + 2; i < len(text) && text[i-1] != '\n'; i++ {
		if after, _ := utf8.DecodeRune(text[i+1:]); text[i] == text[start] && !inWord(after) {
			return i + 1
		}
	}
	return 0
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
