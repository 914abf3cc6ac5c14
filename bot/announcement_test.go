package bot

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/audit"
)

func TestManyChangesOfPeopleFitOneMessage(t *testing.T) {
	for name, changes := range map[string][]string{
		"many groups": slices.Repeat([]string{"groups.ops: adds U0123456789"}, 1000),
		"a large one": {"groups.ops: adds " + strings.Repeat("U0123456789, ", 1000)},
	} {
		m := announcement(&audit.Entry{Event: audit.ConfigChanged, Actor: audit.Server, Changes: changes}, false)
		if size := len(encode(m)); size > maxMessage {
			t.Errorf("%s: the message has %d bytes", name, size)
		}
	}
}
