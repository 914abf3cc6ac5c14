package configdiff_test

import (
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
)

func TestANewOrChangedSearchWeakens(t *testing.T) {
	with := func(search string) *config.Config { return sample(t, "full", "{1,12}', list: true", "{1,12}'"+search) }
	none, find, other := with(""), with(", search: {command: [./find, '{query}']}"), with(", search: {command: [./other, '{query}']}")
	for name, c := range map[string]struct {
		before, after *config.Config
		weakens       bool
	}{"added": {none, find, true}, "changed": {find, other, true}, "removed": {find, none, false}} {
		if changes := configdiff.Compare(c.before, c.after); len(changes) != 1 || configdiff.Weakens(changes) != c.weakens {
			t.Errorf("%s: %v", name, changes)
		}
	}
}
