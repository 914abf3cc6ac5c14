package bot

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/slack-go/slack/slackutilsx"
)

func parsed(typed string) (commandLine, error) {
	line := splitWord(typed)
	err := line.parseArguments()
	return line, err
}

func TestParseArguments(t *testing.T) {
	type named = map[string]string
	for _, c := range []struct {
		typed, word string
		bare        []string
		named       named
		err         error
	}{
		{typed: " \u00a0"},
		{typed: "--Help", word: "help"},
		{typed: "Op\u00a0A=1\u2028b=2\n", word: "op", named: named{"a": "1", "b": "2"}},
		{typed: "op —a=1 --b-c=2", word: "op", named: named{"a": "1", "b-c": "2"}},
		{typed: "op a=two words b=x=y", word: "op", named: named{"a": "two words", "b": "x=y"}},
		{typed: `op a= b=""`, word: "op", named: named{"a": "", "b": ""}},
		{typed: `op a="x b=y" c='it's'`, word: "op", named: named{"a": "x b=y", "c": "it's"}},
		{typed: `op a=”x“ b=„y“ c=«z» d= ‘w’`, word: "op", named: named{"a": "x", "b": "y", "c": "z", "d": "w"}},
		{typed: `op a="say "hi" twice"`, word: "op", named: named{"a": `say "hi" twice`}},
		{typed: `op a="x\" b=1" c=“y\” d=2”`, word: "op", named: named{"a": `x" b=1`, "c": "y” d=2"}},
		{typed: `op a="C:\"`, word: "op", named: named{"a": `C:\`}},
		{typed: "op a=<@U1|Ada b=c> d=1", word: "op", named: named{"a": "<@U1|Ada b=c>", "d": "1"}},
		{typed: "unlock <@U1|Ada L> now a=1", word: "unlock", bare: []string{"<@U1|Ada L>", "now"}, named: named{"a": "1"}},
		{typed: `op a="x`, err: errUnclosedQuote},
		{typed: `op a="x" stray`, err: errUnclosedQuote},
		{typed: "op a=1 A=2", err: errRepeatedName},
	} {
		got, err := parsed(c.typed)
		if !errors.Is(err, c.err) || (err == nil && (got.word != c.word || !slices.Equal(got.bare, c.bare) || !maps.Equal(got.named, c.named))) {
			t.Errorf("%q gives %q %q %q, %v; want %q %q %q, %v", c.typed, got.word, got.bare, got.named, err, c.word, c.bare, c.named, c.err)
		}
	}
}

func TestUnmark(t *testing.T) {
	for _, c := range []struct{ encoded, value, prose string }{
		{"a &amp; b &lt;!here&gt; &amp;lt;", "a & b <!here> &lt;", ""},
		{"<http://db.example.org|db.example.org>", "db.example.org", ""},
		{"<https://example.org/?a=1&amp;b=2>", "https://example.org/?a=1&b=2", ""},
		{"<mailto:ada@example.org|ada@example.org>", "ada@example.org", ""},
		{"<tel:5550100|555-0100>", "555-0100", ""},
		{"<https://example.org|Approve here>", "<https://example.org|Approve here>", ""},
		{"<@U1|ada>", "U1", "@ada"},
		{"<@U1>", "U1", "@U1"},
		{"<#C1|ops> <#C2|>", "#ops #C2", ""},
		{"<!channel> <!subteam^S1|@leads>", "@channel @leads", ""},
		{"<> <|x>", "<> <|x>", ""},
	} {
		if c.prose == "" {
			c.prose = c.value
		}
		if value, prose := asValue(c.encoded), asProse(c.encoded); value != c.value || prose != c.prose {
			t.Errorf("%q gives %q and %q, want %q and %q", c.encoded, value, prose, c.value, c.prose)
		}
	}
}

func FuzzCommandText(f *testing.F) {
	for _, seed := range []string{"", `op a="b c" d=e`, "op a=“b” —c=‘d’", "op <@U1|a b> x=<http://a|a> &amp;", `x" b="y`, `\"\”`, "\xff\u2028\u0085\v", "<<<a=|>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		asValue(text)
		asProse(text)
		if _, err := parsed(text); err != nil && !errors.Is(err, errUnclosedQuote) && !errors.Is(err, errRepeatedName) {
			t.Errorf("an error that could quote the text: %v", err)
		}

		if !utf8.ValidString(text) {
			return // Slack sends none
		}
		quoted := slackutilsx.EscapeMessage(text)
		for _, mark := range quoteFamilies[0] {
			quoted = strings.ReplaceAll(quoted, string(mark), `\`+string(mark))
		}
		// A backslash before the closing quote escapes it, except at the line's end.
		commands := []string{`op a="1" b="` + quoted + `"`, `op a=1 b=“` + quoted + `”`}
		if !strings.HasSuffix(text, `\`) {
			commands = append(commands, `op b="`+quoted+`" a=1`)
		}
		for _, command := range commands {
			line, err := parsed(command)
			if err != nil || len(line.bare) > 0 || len(line.named) != 2 || line.named["a"] != "1" || asValue(line.named["b"]) != plainSpaces(text) {
				t.Errorf("%q gives %q %q, %v", command, line.bare, line.named, err)
			}
		}
	})
}
