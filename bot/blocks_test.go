package bot

import (
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func TestShorten(t *testing.T) {
	for _, c := range []struct {
		text string
		n    int
		want string
	}{
		{"", 1, ""}, {"abc", 3, "abc"}, {"abcd", 3, "ab…"}, {"ab", 1, "…"}, {"äöü", 3, "äöü"},
		{"a🔑", 3, "a🔑"}, {"ab🔑", 3, "ab…"}, {"a🔑b", 3, "a…"}, {"🔑🔑", 3, "🔑…"}, {"ab\xffc", 3, "ab…"},
	} {
		if got := shorten(c.text, c.n); got != c.want || len(utf16.Encode([]rune(got))) > c.n {
			t.Errorf("shorten(%q, %d) = %q, want %q", c.text, c.n, got, c.want)
		}
	}
}

func TestDateNote(t *testing.T) {
	midnight := time.Date(2025, 11, 30, 8, 0, 0, 0, time.UTC) // in Los Angeles
	for _, c := range []struct {
		now        time.Time
		zone, want string
	}{
		{midnight.Add(-time.Second), "Europe/Berlin", "still your yesterday"},
		{midnight, "Europe/Berlin", ""},
		{midnight, "Pacific/Honolulu", "already your tomorrow"},
		{midnight.Add(-time.Second), "Pacific/Honolulu", ""},
		{midnight.Add(-time.Second), "", ""},
		{midnight.Add(-time.Second), "No/Where", ""},
	} {
		if got := dateNote(c.now, c.zone); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("at %v in %q the note is %q, want %q", c.now, c.zone, got, c.want)
		}
	}
}
