package configdiff_test

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
)

func TestGap(t *testing.T) {
	for settings, want := range map[string]string{
		"rules: [{when: {n: {max: 5}}}]":                                   "n is 5.01",
		"rules: [{when: {n: {max: 5}}}, {when: {n: {min: 6}}}]":            "n is 5.01",
		"rules: [{when: {n: {max: 5}}}, {when: {n: {min: 5.01}}}]":         "",
		"rules: [{when: {n: {min: 2}}}]":                                   "n is 1.00",
		"rules: [{when: {n: [1]}}]":                                        "n is 1.01",
		"rules: [{when: {env: [a]}}, {when: {env: [b], n: {max: 5}}}]":     "n is 5.01 and env is b",
		"rules: [{when: {env: [a]}}, {when: {env: [b]}}]":                  "",
		"rules: [{when: {for: {max: 1h}}}]":                                "for is 1h0m1s",
		"rules: [{when: {ids: {items: {max: 2}}}}]":                        "the number of ids is 3",
		"rules: [{when: {host: {pattern: '.*'}}}, {requester_in: admins}]": "",
		"rules: [{during: day}]":                                           "it starts on a Monday at 00:00 in Asia/Tokyo",
		"rules: [{during: day}], window: day":                              "",
		"rules: [{during: day}, {during: night}]":                          "",
		"rules: [{during: night}, {when: {env: [a]}}]":                     "env is b and it starts on a Monday at 09:00 in Asia/Tokyo",
	} {
		c, err := config.Parse("c.yaml", []byte(`{site: s, database: d, slack: {mode: socket, channel: C0A}, groups: {admins: [U0A]},
schedules: {day: {zone: Asia/Tokyo, from: '09:00', to: '17:00'}, night: {zone: Asia/Tokyo, from: '17:00', to: '09:00'}},
operations: {op: {title: T, requesters: admins, approvals: 0, run: {command: [x]}, `+settings+`, params: {n: {min: 1, max: 9, decimals: 2},
env: {choices: [a, b]}, for: {duration: {min: 1m, max: 2h}}, ids: {pattern: x+, list: 3}, host: {pattern: x+}}}}}`), ".")
		if err != nil {
			t.Fatal(err)
		}
		if got := configdiff.Gap(&c.Operations[0]); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
