package bot

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/slack-go/slack/slackutilsx"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

type named = map[string]string

func parsed(typed string) (commandLine, named) {
	line, values := splitWord(typed), named{}
	line.parseArguments()
	for _, arg := range line.named {
		values[arg.name] = arg.value
	}
	return line, values
}

func TestParseArguments(t *testing.T) {
	for _, c := range []struct {
		typed, word string
		bare        []string
		named       named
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
		{typed: `op a="5" disk" b=" x " c="('y')"`, word: "op", named: named{"a": `5" disk`, "b": " x ", "c": "('y')"}},
		{typed: `op a="set x="y" z=1" b='the users' list'`, word: "op", named: named{"a": `set x="y" z=1`, "b": "the users' list"}},
		{typed: "*Op* a=`x b=y` *c*=1 `d=2 e=3`", word: "op", named: named{"a": "x b=y", "c": "1", "d": "2", "e": "3"}},
		{typed: "`op a=1`", word: "op", named: named{"a": "1"}},
		{typed: "ｏｐ\u3000ａ＿１＝「x」", word: "op", named: named{"a_1": "x"}},
	} {
		got, values := parsed(c.typed)
		if got.word != c.word || !slices.Equal(got.bare, c.bare) || !maps.Equal(values, c.named) {
			t.Errorf("%q gives %q %q %q; want %q %q %q", c.typed, got.word, got.bare, values, c.word, c.bare, c.named)
		}
	}
}

var move = &config.Operation{Name: "move", Params: []config.Param{
	{Name: "rooms", Kind: config.PatternParam, Pattern: ".+", List: 5},
	{Name: "note", Kind: config.PatternParam, Pattern: ".+"},
	{Name: "tries", Kind: config.IntegerParam, Max: 9},
}}

func TestDrafts(t *testing.T) {
	const wings = "north wing,south wing"
	for _, c := range []struct {
		typed  string
		params named
		reason string
		doubts doubts
	}{
		{`rooms="north wing","south wing" reason=x`, named{"rooms": wings}, "x", nil},
		{"rooms=“north wing”， ‘south wing’", named{"rooms": wings}, "", nil},
		{"rooms=`north wing` `south wing`", named{"rooms": wings}, "", nil},
		{`rooms=north wing,"south wing"`, named{"rooms": wings}, "", nil},
		{`rooms="north wing,south wing"`, named{"rooms": wings}, "", nil},
		{`rooms='Ada's','Bo's'`, named{"rooms": "Ada's,Bo's"}, "", nil},
		{`rooms=["a", "b", "c"] reason=x`, named{"rooms": `["a", "b", "c"]`}, "x", nil},
		{"rooms=[`a`, `b`]", named{"rooms": "[`a`, `b`]"}, "", doubts{"rooms": doubtMarks}},
		{`rooms="a,b","c"`, named{"rooms": "a,b,c"}, "", doubts{"rooms": doubtComma}},
		{`rooms="a" and more`, named{"rooms": "a,and more"}, "", doubts{"rooms": doubtEnd}},
		{`rooms=北、南`, named{"rooms": "北、南"}, "", doubts{"rooms": doubtMarks}},
		{"note=`a b`", named{"note": "a b"}, "", nil},
		{"note=*a*", named{"note": "*a*"}, "", doubts{"note": doubtMarks}},
		{`note="a" b`, named{"note": `"a" b`}, "", doubts{"note": doubtEnd}},
		{`note="a tries=1 reason="b"`, named{"note": "a", "tries": "1"}, "b", doubts{"note": doubtUnclosed}},
		{"tries=1 Tries=2", named{"tries": "1"}, "", doubts{"tries": doubtRepeated}},
		{`reason="Urgent" per the ticket`, nil, `"Urgent" per the ticket`, nil},
		{`reason="Urgent" per "ops" note="a"`, named{"note": "a"}, `"Urgent" per "ops"`, nil},
		{`reason="Urgent" per the ticket note="a"`, named{"note": "a"}, `"Urgent" per the ticket`, nil},
		{`reason='the users' limit tries=1'`, named{"tries": "1'"}, "'the users' limit", doubts{"reason": doubtEnd}},
		{"reason=as agreed tries=5", named{"tries": "5"}, "as agreed", nil},
		{"reason=set retries=5 as agreed tries=1", named{"tries": "1"}, "set retries=5 as agreed", doubts{"reason": doubtName}},
		{"reason=set tries=5 as agreed", nil, "set tries=5 as agreed", doubts{"reason": doubtName}},
		{"tries=1 reason=was tries=5", named{"tries": "1"}, "was tries=5", doubts{"reason": doubtName}},
		{"reason=set `tries=5`", nil, "set tries=5", doubts{"reason": doubtName}},
	} {
		draft, unsure, err := draftOf(move, splitWord("move "+c.typed), time.Time{})
		if err != nil || !maps.Equal(draft.Params, c.params) || draft.Reason != c.reason || !maps.Equal(unsure, c.doubts) {
			t.Errorf("%s gives %q, %q, %q, %v; want %q, %q, %q", c.typed, draft.Params, draft.Reason, unsure, err, c.params, c.reason, c.doubts)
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
		for _, command := range []string{text, "move rooms=" + text, "move reason=" + text} {
			_, _, err := draftOf(move, splitWord(command), time.Time{})
			if err != nil && !errors.Is(err, gate.ErrPasswordTyped) && !strings.HasSuffix(err.Error(), "of move. Write: "+usage(move)) {
				t.Errorf("an error that could quote the text: %v", err)
			}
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
			line, values := parsed(command)
			if len(line.bare) > 0 || len(line.named) != 2 || values["a"] != "1" || asValue(values["b"]) != plain.Spaces(text) {
				t.Errorf("%q gives %q %q", command, line.bare, values)
			}
		}
	})
}
