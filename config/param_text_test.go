package config_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func TestATextChangesOnlyInWhatEditorsAdd(t *testing.T) {
	p := config.Param{Kind: config.TextParam, Max: 24}
	for typed, want := range map[string]string{
		"\ufeff a\r\n\tb \r\n": " a\n\tb \n", "-- “x”, `y`": "-- “x”, `y`",
		strings.Repeat("x\r\n", 12): strings.Repeat("x\n", 12),
		strings.Repeat("x", 25):     "has 25 bytes, and may have 24 bytes",
		" \n":                       "is required",
		"a\nb\rc":                   "holds the control or invisible character U+000D on line 2",
		"a\n\n\u202eb":              "holds the control or invisible character U+202E on line 3",
		"a\xff":                     "is not valid UTF-8",
	} {
		got, err := p.Check(typed)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%+q gives %+q, want %+q", typed, got, want)
		}
	}
}

func TestBadTextsAndSecrets(t *testing.T) {
	const stdin = "    run: {command: [./apply], stdin: '{id}'}"
	text := func(settings ...string) string {
		return with(append([]string{"      id: {text: true}", stdin}, settings...)...) + "public_url: https://countersign.example.com\n"
	}
	if p, _ := parse(t, text()).Operations[0].Param("id"); p.Max != 16<<10 {
		t.Errorf("a text may have %d bytes by default", p.Max)
	}
	refusedOnce(t, []badFile{
		{with("      id: {text: {}}", stdin), "set public_url"},
		{with("    preview: {command: [./x], show: private}"), "set public_url"},
		{text("      id: {text: {max: 65KiB}}"), "from 1 byte to 64 KiB"},
		{text("      id: {text: {max: 1MB}}"), "a size, such as 64KiB"},
		{text("      ids: {text: {max: 64 KiB}}"), "may total 80 KiB"},
		{text("      id: {text: true, list: 2}"), "does not apply to a text"},
		{text("    run: {command: [./apply, '{id}']}"), "only on its standard input"},
		{text("    run: {webhook: 'https://example.com/', stdin: '{id}'}"), "only to a command"},
		{text("    revert: {after: 1h, command: [./undo]}"), "cannot go with a text"},
		{with(stdin), "must name a text parameter"},
		{with("    signed: true", "    run: {command: [./x], output: secret}"), "cannot be secret for a signed operation"},
	})
}
