package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
)

func TestParamCheck(t *testing.T) {
	anything := config.Param{Kind: config.PatternParam, Pattern: "(?s).*"}
	either := config.Param{Kind: config.PatternParam, Pattern: "a|ab"}
	choice := config.Param{Kind: config.ChoiceParam, Choices: []string{"Admin", "viewer"}}
	number := config.Param{Kind: config.IntegerParam, Min: 1, Max: 500}
	user := config.Param{Kind: config.UserParam}
	numbers := config.Param{Kind: config.IntegerParam, Min: 1, Max: 500, List: 3}
	money := config.Param{Kind: config.DecimalParam, Min: 1, Max: 500000, Decimals: 2}
	span := config.Param{Kind: config.DurationParam, Min: int64(time.Minute), Max: int64(48 * time.Hour), Default: "1h"}
	for _, c := range []struct {
		param                  config.Param
		typed, want, complaint string
	}{
		{anything, " a, b\u00a0", "a, b", ""},
		{anything, " ", "", "is required"},
		{anything, " -rf", "", "hyphen"},
		{anything, "a\nb", "", "control or invisible"},
		{anything, "a\u200bb", "", "control or invisible"},
		{either, "ab", "ab", ""},
		{either, "abc", "", "not in the form"},
		{either, "xab", "", "not in the form"},
		{choice, "ADMIN", "Admin", ""},
		{choice, "root", "", "one of Admin, viewer"},
		{number, "007", "7", ""},
		{number, "500", "500", ""},
		{number, "501", "", "from 1 to 500"},
		{number, "0", "", "from 1 to 500"},
		{number, "1,5", "", "from 1 to 500"},
		{user, "W0ANN", "W0ANN", ""},
		{user, "S0OPS", "", "a Slack user"},
		{numbers, "3, 1\r\n02,", "3,1,2", ""},
		{numbers, "1,2,3,4", "", "at most 3 items"},
		{numbers, "1,2,01", "", "item 3 repeats item 1"},
		{numbers, "1,-2", "", "item 2 must not start with a hyphen"},
		{numbers, " , ", "", "is required"},
		{money, "49.9", "49.90", ""},
		{money, "0.01", "0.01", ""},
		{money, "05000", "5000.00", ""},
		{money, "5000.01", "", "from 0.01 to 5000.00"},
		{money, "1,200", "", "no commas"},
		{money, "1.200", "", "at most 2 digits"},
		{money, "1e3", "", "must be a number"},
		{money, "184467440737095516.17", "", "must be a number"},
		{span, "90m", "1h30m", ""},
		{span, "24h", "1d", ""},
		{span, " ", "1h", ""},
		{span, "90", "", "from 1m to 2d"},
		{span, "2d1s", "", "from 1m to 2d"},
		{span, "1m1ms", "", "in d, h, m or s"},
		{config.Param{}, "a", "", "has no rule"},
	} {
		got, err := c.param.Check(c.typed)
		if got != c.want || (err == nil) != (c.complaint == "") || (err != nil && !strings.Contains(err.Error(), c.complaint)) {
			t.Errorf("%s: Check(%q) = %q, %v; want %q, %q", c.param.Kind, c.typed, got, err, c.want, c.complaint)
		}
	}
}

func TestTimes(t *testing.T) {
	zone := func(name string) *time.Location {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		return zone
	}
	la, lordHowe := zone("America/Los_Angeles"), zone("Australia/Lord_Howe")
	now := time.Date(2026, 10, 25, 12, 0, 0, 5, time.UTC)
	p := config.Param{Kind: config.TimeParam, Default: "now"}
	for _, c := range []struct {
		typed           string
		zone            *time.Location
		want, complaint string
	}{
		{"", nil, "2026-10-25T12:00:00Z", ""},
		{"Now", la, "2026-10-25T12:00:00Z", ""},
		{"2026-10-26T02:00:00.5+02:00", nil, "2026-10-26T00:00:00Z", ""},
		{"2026-10-26 02:00", la, "2026-10-26T09:00:00Z", ""},
		{"2026-10-26 02:00", nil, "", "with its offset"},
		{"10/26/2026", la, "", "such as 2026-12-26 02:00"},
		{"2026-11-01 00:59", la, "2026-11-01T07:59:00Z", ""},
		{"2026-11-01 01:00", la, "", "happens twice in America/Los_Angeles"},
		{"2026-11-01 02:00", la, "2026-11-01T10:00:00Z", ""},
		{"2026-03-08 02:59", la, "", "does not exist"},
		{"2026-10-04 02:15", lordHowe, "", "does not exist"},
		{"2026-04-05 01:45", lordHowe, "", "happens twice"},
		{"2026-11-24T12:00:00Z", nil, "2026-11-24T12:00:00Z", ""},
		{"2026-11-24T12:00:01Z", nil, "", "at most 30 days ahead"},
		{"0000-01-01T00:00:00+01:00", nil, "", "before 1970"},
	} {
		got, err := p.CheckAt(c.typed, now, c.zone)
		if got != c.want || (err == nil) != (c.complaint == "") || (err != nil && !strings.Contains(err.Error(), c.complaint)) {
			t.Errorf("CheckAt(%q) = %q, %v; want %q, %q", c.typed, got, err, c.want, c.complaint)
		}
		if later, _ := p.Check(got); later != got {
			t.Errorf("%q is later checked as %q", got, later)
		}
	}
}

func TestWhatAFormSays(t *testing.T) {
	for want, p := range map[string]config.Param{
		"":                       {Kind: config.PatternParam, Pattern: "[0-9]+"},
		"Up to 3.":               {Kind: config.UserParam, List: 3},
		"At most 30 days ahead.": {Kind: config.TimeParam},
		"Digits. Up to 3, with commas between them or one to a line.":        {Kind: config.PatternParam, Hint: "Digits", List: 3},
		"A whole number from 1 to 9.":                                        {Kind: config.IntegerParam, Min: 1, Max: 9},
		"A number from 0.01 to 9.00, with at most 2 digits after the point.": {Kind: config.DecimalParam, Min: 1, Max: 900, Decimals: 2},
		"A duration from 15m to 2d, in d, h, m or s.":                        {Kind: config.DurationParam, Min: int64(15 * time.Minute), Max: int64(48 * time.Hour)},
	} {
		if got := p.Accepts(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestValuesAsKeyboardsAndClipboardsDeliverThem(t *testing.T) {
	pattern := func(re string, list int) config.Param {
		return config.Param{Kind: config.PatternParam, Pattern: re, List: list}
	}
	host, anything, rooms := pattern("[a-z0-9.]+(-[a-z0-9]+)?", 0), pattern(".+", 0), pattern("[a-z ]+", 3)
	number := config.Param{Kind: config.IntegerParam, Max: 5000}
	choice := config.Param{Kind: config.ChoiceParam, Choices: []string{"Bob’s", "o'neil", "a–b", "a‐b"}}
	for _, c := range []struct {
		param config.Param
		typed []string
		want  string // empty: refused
	}{
		{host, []string{"db–1", "db—1", "db‑1", "ｄｂ－１", "ｄｂー１", "`db-1`", "```db-1```", "*`db-1`*", "_db-1_", "“db-1”", "'db-1'", "「db-1」", "\u200edb-1\u200b"}, "db-1"},
		{host, []string{"db。example"}, "db.example"},
		{host, []string{"`db-1", "__db__", "\u202edb-1", "d\u200bb", "dЬ-1", "Db-1", "db²", "`-rf`", "``"}, ""},
		{number, []string{"４２", "٤٢", "۴۲", "४२", "𝟜𝟚", "`42`"}, "42"},
		{number, []string{"−42", "1，200", "1٬200", "4²", "4 2"}, ""},
		{config.Param{Kind: config.DecimalParam, Max: 5000, Decimals: 2}, []string{"٤٫٥", "４．５"}, "4.50"},
		{config.Param{Kind: config.DurationParam, Max: 1 << 50}, []string{"９０ｍ"}, "1h30m"},
		{config.Param{Kind: config.TimeParam}, []string{"2026–12–26T02：00：00Z"}, "2026-12-26T02:00:00Z"},
		{choice, []string{"bob's", "Bob‘s", "`Bob’s`"}, "Bob’s"},
		{choice, []string{"O’Neil"}, "o'neil"},
		{choice, []string{"a-b"}, ""},
		{rooms, []string{`"north wing","south wing"`, "`north wing,south wing`", "north\u00a0wing，south wing", "north wing، “south wing”"}, "north wing,south wing"},
		{rooms, []string{`"a, b","c"`}, ""},
		{pattern("[a-z,]+", 1), []string{"a，b"}, ""},
		// What is valid stays what it is, and what has two readings has none.
		{anything, []string{"`a—b’s`"}, "`a—b’s`"},
		{pattern(".+", 3), []string{"北、南"}, "北、南"},
		{pattern("[a-z_]+", 0), []string{"_tmp_", "`_tmp_`"}, "_tmp_"},
		{pattern("[a-z-]+", 0), []string{"a—b"}, ""},
		{pattern(`[\p{Katakana}-]+`, 0), []string{"サーバ"}, ""},
	} {
		for _, typed := range c.typed {
			got, err := c.param.Check(typed)
			if again, _ := c.param.Check(got); got != c.want || (err == nil) != (c.want != "") || again != got {
				t.Errorf("%s %s: Check(%q) = %q, %v; want %q", c.param.Kind, c.param.Pattern, typed, got, err, c.want)
			}
		}
	}
}

func TestSettingsAsKeyboardsDeliverThem(t *testing.T) {
	if op := parse(t, with("    approvals: １", "    cooldown: ３０ｍ")).Operations[0]; op.Approvals != 1 || op.Cooldown != 30*time.Minute {
		t.Errorf("%d approvals, and a cooldown of %s", op.Approvals, op.Cooldown)
	}
	refusedOnce(t, []badFile{
		{with("  ops: [`U0REQUEST`]"), "c.yaml:6: a value is in backticks"},
		{strings.Replace(minimal, "title: ", "title：", 1), "c.yaml:9: the colon is a full-width one"},
		{withEnv("[ＣOUNTERSIGN_WEBHOOK_SECRET]"), "a webhook's signing secret"},
	})
}

func TestSpellingsWithOneMeaning(t *testing.T) {
	span := config.Param{Kind: config.DurationParam, Min: int64(time.Minute), Max: int64(400 * 24 * time.Hour)}
	number := config.Param{Kind: config.IntegerParam, Max: 1 << 40}
	money := config.Param{Kind: config.DecimalParam, Max: 1 << 40, Decimals: 2}
	moment, user := config.Param{Kind: config.TimeParam}, config.Param{Kind: config.UserParam}
	words := config.Param{Kind: config.PatternParam, Pattern: ".+", List: 3, Default: "x,y"}
	numbers := config.Param{Kind: config.IntegerParam, Max: 9, List: 3}
	for _, c := range []struct {
		param config.Param
		typed []string
		want  string // empty: refused, with an example
	}{
		{span, []string{"1h 30m", "90 min", "1 Hour, 30 Minutes", "1 hr and 30 mins", "1.5 hours", "1,5h", "1H30M", "PT1H30M", "PT90M", "5400 seconds"}, "1h30m"},
		{span, []string{"1.5d", "1 day 12 h", "P1DT12H"}, "36h"},
		{span, []string{"2w", "2 weeks", "P2W"}, "14d"},
		{span, []string{"90", "1:30", "1M", "P1M", "1 month", "1h 30", "1 2h", "30 min 1 h", "1h-2h", "1,500 min", "30501 weeks", "P"}, ""},
		{number, []string{"1200.0", "1200.00", "+1200", "1_200", "1'200"}, "1200"},
		{number, []string{"1.200", "1.000", "1,200", "452,453,454", "452 453", "10.100.200", "3.5", "3,0", "1k", "0x10"}, ""},
		{money, []string{"1,200.50", "1.200,50", "1 200,5", "1\u202f200,50", "1’200.50", "1200,50", "1200.5000"}, "1200.50"},
		{money, []string{"1,200,000", "1.200.000", "12,00,000.00"}, "1200000.00"},
		{money, []string{".5", "0,5"}, "0.50"},
		{money, []string{"1,200", "1.200", "1,2.50", "1,200.505", "$5", "1 2", "."}, ""},
		{moment, []string{
			"2026-12-29 17:00 UTC", "2026-12-29T17:00Z", "2026-12-29 17:00:00+00", "2026-12-29T18:00:00.000+0100", "2026/12/29 5pm gmt",
			"29 Dec 2026 22:30 UTC+5:30", "December 29, 2026 at 9:00 AM -08:00", "2026-12-29 12:00 America/New_York", "2026-12-29 16:30 -00:30",
		}, "2026-12-29T17:00:00Z"},
		{moment, []string{
			"2026-12-29 17:00 CST", "2026-12-29 17:00 Local", "2026-12-29 17:00 Europe/Nowhere", "2026-12-29 17:00 +25", "01/02/2027 17:00 UTC",
			"2026-12-29", "2026-02-30 17:00 UTC", "2026-12-29 17pm UTC", "2026-11-01 01:30 America/New_York",
		}, ""},
		{user, []string{"<@U0ANN>", "<@U0ANN|ann>"}, "U0ANN"},
		{user, []string{"@ann", "<@U0ANN> <@U0BOB>"}, ""},
		{words, []string{`["a b", "c"]`, `['a b', 'c']`, "[“a b”, “c”]", "[a b, c]", "[\n \"a\\u0020b\",\n \"c\"\n]\n", "`[\"a b\",\"c\"]`", "• a b\n• c", "a b\rc", "```json\n[\"a b\", \"c\"]\n```", "- a b\r\n- c"}, "a b,c"},
		{words, []string{`["a"]`, `['a']`}, "a"},
		{words, []string{`["a", "b"`, "// note\n[\"a\", \"b\"]", `[["a"], ["b"]]`, `[["a"]]`, `[{"id": 1}]`, `["a", null]`, `("a", "b")`, `{"a": 1, "b": 2}`, `["[\"a\"]"]`}, ""},
		{numbers, []string{"[1, 2.0]", "1;2", "1\t2"}, "1,2"},
		// These only look like syntax.
		{words, []string{"[::1]"}, "[::1]"},
		{words, []string{"[a], [b]"}, "[a],[b]"},
		{words, []string{"a;b"}, "a;b"},
		{config.Param{Kind: config.PatternParam, Pattern: ".+"}, []string{`["a", "b"]`}, `["a", "b"]`},
		{config.Param{Kind: config.TextParam, Max: 99}, []string{`["a", "b"] `}, `["a", "b"] `},
		{config.Param{Kind: config.DecimalParam, Max: 9999, Decimals: 3}, []string{"1.200"}, "1.200"},
	} {
		for _, typed := range c.typed {
			got, err := c.param.Check(typed)
			if got != c.want || (err != nil && !strings.Contains(err.Error(), " as ")) {
				t.Errorf("%s: Check(%q) = %q, %v; want %q", c.param.Kind, typed, got, err, c.want)
			}
			if again, _ := c.param.Check(got); err == nil && again != got {
				t.Errorf("%q is later checked as %q", got, again)
			}
		}
	}
}

func TestARefusalsExampleIsAccepted(t *testing.T) {
	for _, p := range []config.Param{
		{Kind: config.IntegerParam, Min: 1, Max: 9},
		{Kind: config.IntegerParam, Min: 5000, Max: 9000},
		{Kind: config.DecimalParam, Min: 1, Max: 900, Decimals: 2},
		{Kind: config.DurationParam, Min: int64(time.Minute), Max: int64(time.Hour)},
		{Kind: config.UserParam},
	} {
		_, err := p.Check("?")
		_, example, _ := strings.Cut(err.Error(), "such as ")
		if got, _ := p.Check(example); got == "" || got != example {
			t.Errorf("the example in %q is read as %q", err, got)
		}
	}
}

func TestCommasBesideAnotherSeparatorSplitNoNumber(t *testing.T) {
	numbers := config.Param{Kind: config.IntegerParam, Max: 9999, List: 9}
	for _, typed := range []string{"1,200;3,400", "1,200\t3,400", "1,5;2,7"} {
		if got, err := numbers.Check(typed); err == nil {
			t.Errorf("%q is read as %q", typed, got)
		}
	}
}

func TestAnEmptyArrayInTextDoesNotAskForTheDefault(t *testing.T) {
	hosts := config.Param{Kind: config.PatternParam, Pattern: ".+", List: 3, Default: "all"}
	for _, typed := range []string{"[]", "[ ]\n", "```json\n[]\n```"} {
		if got, err := hosts.Check(typed); err == nil {
			t.Errorf("%q is read as %q", typed, got)
		}
	}
}
