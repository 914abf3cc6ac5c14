package config_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func TestParamCheck(t *testing.T) {
	anything := config.Param{Kind: config.PatternParam, Pattern: "(?s).*"}
	either := config.Param{Kind: config.PatternParam, Pattern: "a|ab"}
	choice := config.Param{Kind: config.ChoiceParam, Choices: []string{"Admin", "viewer"}}
	number := config.Param{Kind: config.IntegerParam, Min: 1, Max: 500}
	user := config.Param{Kind: config.UserParam}
	numbers := config.Param{Kind: config.IntegerParam, Min: 1, Max: 500, List: 3}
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
		{either, "abc", "", "must match a|ab"},
		{either, "xab", "", "must match a|ab"},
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
		{config.Param{}, "a", "", "has no rule"},
	} {
		got, err := c.param.Check(c.typed)
		if got != c.want || (err == nil) != (c.complaint == "") || (err != nil && !strings.Contains(err.Error(), c.complaint)) {
			t.Errorf("%s: Check(%q) = %q, %v; want %q, %q", c.param.Kind, c.typed, got, err, c.want, c.complaint)
		}
	}
}
