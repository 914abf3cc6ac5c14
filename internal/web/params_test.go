package web

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
)

func TestAnEmptyJSONArrayLeavesAValueOut(t *testing.T) {
	hosts := config.Param{Kind: config.PatternParam, Pattern: ".+", List: 3, Default: "a,b"}
	typed, err := decodeParam(hosts, []byte("[]"))
	if got, _ := hosts.Check(typed); got != hosts.Default || err != nil {
		t.Errorf("it asks for %q (%v), and not for the default, as it did in a release", got, err)
	}
}
