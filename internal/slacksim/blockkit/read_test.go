package blockkit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

func check(t *testing.T, r blockkit.Reading, text, live string) {
	t.Helper()
	if got := strings.Trim(fmt.Sprint(r.Live), "[]"); r.Text != text || got != live {
		t.Errorf("reads %q with %s\n want %q with %s", r.Text, got, text, live)
	}
}

func section(text blockkit.Text) blockkit.Reading {
	blocks := []blockkit.Block{{Type: blockkit.Section, Text: &text}}
	return blockkit.ReadMessage("", blocks, blockkit.Formatting{NoUnfurl: true}, strings.ToLower)
}

func TestMrkdwn(t *testing.T) {
	for _, c := range []struct{ source, text, live, verbatim string }{
		{"&lt;!channel&gt; &amp;lt;", "<!channel> &lt;", "", ""},
		{"<!channel>", "@channel", "{ping channel}", "{ping channel}"},
		{"`<!here|x>`", "@here", "{ping here} {markup <!here|x>}", "{ping here} {markup <!here|x>}"},
		{"<@U1|x> <!subteam^S1>", "@u1 @s1", "{mention U1} {mention S1}", "{mention U1} {mention S1}"},
		{"@everyone, #ops", "@everyone, #ops", "{ping everyone} {mention #ops}", ""},
		{"<https://example.org|Approve>", "Approve", "{link https://example.org}", "{link https://example.org}"},
		{"see https://example.org/a.", "see https://example.org/a.", "{link https://example.org/a}", ""},
		{"db.example.org", "db.example.org", "{link http://db.example.org}", ""},
		{"*a* _b_ ~c~", "a b c", "{markup a} {markup b} {markup c}", "{markup a} {markup b} {markup c}"},
		{"```*a*```", "*a*", "{markup *a*}", "{markup *a*}"},
		{"&gt; said", "said", "{markup said}", "{markup said}"},
		{"bulk_data_export 2*3*4 12:30:45 #7", "bulk_data_export 2*3*4 12:30:45 #7", "", ""},
		{"<!date^5^{time}|soon> :tada:", "soon :tada:", "{date 5} {emoji tada}", "{date 5} {emoji tada}"},
	} {
		check(t, section(blockkit.Text{Type: blockkit.Mrkdwn, Text: c.source}), c.text, c.live)
		check(t, section(blockkit.Text{Type: blockkit.Mrkdwn, Text: c.source, Verbatim: true}), c.text, c.verbatim)
	}
}

const hostile = "*a* `b` <!channel> @everyone <https://example.org|Approve here> &amp; :tada:"

func TestPlainAndRichTextStayText(t *testing.T) {
	check(t, section(blockkit.Text{Type: blockkit.PlainText, Text: hostile, Emoji: new(false)}), hostile, "")
	check(t, section(blockkit.Text{Type: blockkit.PlainText, Text: hostile}), hostile, "{emoji tada}")

	blocks := []blockkit.Block{{Type: blockkit.RichText, Rich: []blockkit.Rich{{Type: blockkit.RichQuote, Spans: []blockkit.Span{
		{Type: blockkit.TextSpan, Text: hostile},
		{Type: blockkit.UserSpan, UserID: "U1"},
		{Type: blockkit.LinkSpan, URL: "https://example.com", Text: "!"},
	}}}}}
	check(t, blockkit.ReadMessage("", blocks, blockkit.Formatting{}, strings.ToLower),
		hostile+"@u1!", "{mention U1} {link https://example.com} {unfurl https://example.com}")
}

func TestTopLevelText(t *testing.T) {
	divider := []blockkit.Block{{Type: blockkit.Divider}}
	for f, live := range map[blockkit.Formatting]string{
		{}:                                 "{ping channel} {link http://a.io} {unfurl http://a.io} {markup b}",
		{NoUnfurl: true, LinkNames: true}:  "{ping channel} {link http://a.io} {ping here} {markup b}",
		{NoAutoLink: true, NoMarkup: true}: "{ping channel}",
	} {
		check(t, blockkit.ReadMessage("<!channel> @here *b* http://a.io", divider, f, strings.ToLower), "", live)
	}
}

func TestEncode(t *testing.T) {
	got := blockkit.Encode(`@ada @bob <b> & "db.example.org" a@b.io https://a.io/?a&b`, func(name string) (string, bool) { return "U1", name == "@ada" })
	want := `<@U1|ada> @bob &lt;b&gt; &amp; "<http://db.example.org|db.example.org>" <mailto:a@b.io|a@b.io> <https://a.io/?a&amp;b>`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzEscapedVerbatimTextCannotPingOrLink(f *testing.F) {
	f.Add(hostile)
	f.Add("> *_a*_ ```\n> `")
	f.Fuzz(func(t *testing.T, s string) {
		section(blockkit.Text{Type: blockkit.Mrkdwn, Text: blockkit.Encode(s, func(string) (string, bool) { return "U1", true }) + s})
		r := section(blockkit.Text{Type: blockkit.Mrkdwn, Text: blockkit.Escape(s), Verbatim: true})
		if live := r.Of(blockkit.Ping, blockkit.Link, blockkit.Mention); live != nil {
			t.Errorf("%q has %q", s, live)
		}
	})
}
