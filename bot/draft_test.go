package bot

import (
	"strings"
	"testing"
	"time"
)

func TestAnOutsizeCommandIsRefusedByName(t *testing.T) {
	pairs := func(n int) string { return "move reason=x" + strings.Repeat(" q=x", n-1) }
	for _, c := range []struct{ typed, refusal string }{
		{pairs(maxPairs), ""},
		{pairs(maxPairs + 1), "more than 64 name=value pairs"},
		{"move `reason=x" + strings.Repeat(" q=x", maxPairs) + "`", "more than 64 name=value pairs"},
		{`move reason="` + strings.Repeat("q=x ", 2*maxPairs) + `"`, ""},
		{"move reason=" + strings.Repeat("北", maxInput), ""},
		{pairs(30_000), "far longer than a request can be"},
	} {
		_, _, err := draftOf(move, splitWord(c.typed), time.Time{})
		if (err == nil) != (c.refusal == "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%.30q, of %d bytes, gives %v, want %q", c.typed, len(c.typed), err, c.refusal)
		}
	}
}

func TestParsingStopsAfterTooManyPairs(t *testing.T) {
	// Each of these unclosed quotes costs a search to the end of the line.
	if line, _ := parsed("move" + strings.Repeat(` q="x`, 10*maxPairs)); len(line.named) != maxPairs+1 {
		t.Errorf("%d pairs were parsed, want %d", len(line.named), maxPairs+1)
	}
}

func BenchmarkLongCommand(b *testing.B) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"15kB", 15_000}, {"120kB", 120_000}} {
		for _, c := range []struct{ name, start, repeated, end string }{
			{"pairs", "move reason=x", " q=x", ""},
			{"unclosed quotes", "move reason=x", ` q="x`, ""},
			{"spaces", `move reason="x"y`, " ", "z"},
			{"words", "move", " x", ""},
			{"items", "move rooms=", `"a",`, ""},
			{"marks", "move note=", "*", ""},
			{"marks alone", "", "*", ""},
			{"freeze", "freeze ", "<a ", ""},
		} {
			typed := c.start + strings.Repeat(c.repeated, size.bytes/len(c.repeated)) + c.end
			b.Run(c.name+"/"+size.name, func(b *testing.B) {
				for b.Loop() {
					_, _, _ = draftOf(move, splitWord(typed), time.Time{})
				}
			})
		}
	}
}
