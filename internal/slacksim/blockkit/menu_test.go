package blockkit_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim/blockkit"
)

func TestTheAnswerToASearchIsChecked(t *testing.T) {
	const option = `{"text":P"a","value":"a"}`
	for answer, valid := range map[string]bool{
		`{"options":[]}`: true,
		`{"option_groups":[{"label":P"g","options":[` + option + `]}]}`: true,
		`{"option_groups":[{"label":P"g","options":[]}]}`:               false,
		``:                            false,
		`{}`:                          false,
		`{"response_action":"clear"}`: false,
		`{"options":[` + option + `,` + option + `]}`:                           false,
		`{"options":[{"text":M"a","value":"a"}]}`:                               false,
		`{"options":[{"text":P"` + strings.Repeat("a", 76) + `","value":"a"}]}`: false,
	} {
		if _, err := blockkit.ParseMenu(expand(answer)); (err == nil) != valid {
			t.Errorf("%s: %v", answer, err)
		}
	}
	if parse(input(`{"type":"external_select","initial_option":{"text":P"a","value":"`+strings.Repeat("a", 151)+`"}}`)) == nil {
		t.Error("an initial option's value can be too long")
	}
}
