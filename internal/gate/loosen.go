package gate

import (
	"slices"
	"strconv"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/screening"
)

// A lane's two switches, as words for the challenge.
type laneSetting struct{ base, hold bool }

var (
	laneWords    = []string{"allowed", "held", "disabled", "disabled+held"}
	laneSettings = []laneSetting{{true, false}, {true, true}, {false, false}, {false, true}}

	policyParams = []config.Param{
		{Name: "north", Label: "North lane", Kind: config.ChoiceParam, Choices: laneWords},
		{Name: "south", Label: "South lane", Kind: config.ChoiceParam, Choices: laneWords},
		{Name: "capacity", Label: "Capacity", Kind: config.IntegerParam, Max: 3},
	}
)

func policyAsParams(p screening.Policy) map[string]string {
	word := func(base, hold bool) string { return laneWords[slices.Index(laneSettings, laneSetting{base, hold})] }
	return map[string]string{
		"north": word(p.Base.North, p.Hold.North), "south": word(p.Base.South, p.Hold.South),
		"capacity": strconv.Itoa(p.Capacity),
	}
}

// policyFromParams takes values that policyParams have checked.
func policyFromParams(params map[string]string) screening.Policy {
	lane := func(name string) laneSetting { return laneSettings[slices.Index(laneWords, params[name])] }
	north, south := lane("north"), lane("south")
	capacity, _ := strconv.Atoi(params["capacity"])
	return screening.Policy{
		Base:     screening.Lanes{North: north.base, South: south.base},
		Hold:     screening.Lanes{North: north.hold, South: south.hold},
		Capacity: capacity,
	}
}

// replacesParam binds a request to the policy that it loosens, so that it
// cannot undo a tightening that came after it.
const replacesParam = "replaces"

func prepareLoosen(c *change, _ *actor, t *Terms) error {
	t.Params[replacesParam] = DescribePolicy(c.desk().Policy)
	return nil
}

func (c *change) loosenEffect(t Terms) (effect, error) {
	desk := c.desk()
	if DescribePolicy(desk.Policy) != t.Params[replacesParam] {
		return nil, errPolicyMoved
	}
	return c.policyEffect(desk, policyFromParams(t.Params))
}
