// Package inbox is the shared screening inbox as it is stored, and its policy
// as the parameters of a request. It is pure.
package inbox

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/screening"
)

// An Inbox is the accepted messages and their policy. Its JSON is its stored form.
type Inbox struct {
	screening.State
	Previews map[config.UserID]Preview `json:"previews,omitempty"`
}

// A Preview is one person's candidate inbox.
type Preview struct {
	ID string `json:"id"` // so that a commit is of the very preview that was shown
	screening.Preview
}

// Decide screens the accepted messages.
func (in *Inbox) Decide() screening.Export { return screening.Decide(in.Inbox, in.Policy) }

// A lane is one lane's two switches. A challenge shows them as the word that has the same place in laneWords.
type lane struct{ base, hold bool }

var (
	laneWords = []string{"allowed", "held", "disabled", "disabled+held"}
	lanes     = []lane{{true, false}, {true, true}, {false, false}, {false, true}}

	// PolicyParams are the parameters that spell out a policy.
	PolicyParams = []config.Param{
		{Name: "north", Label: "North lane", Kind: config.ChoiceParam, Choices: laneWords},
		{Name: "south", Label: "South lane", Kind: config.ChoiceParam, Choices: laneWords},
		{Name: "capacity", Label: "Capacity", Kind: config.IntegerParam, Max: 3},
	}
)

// Params returns a policy as values of [PolicyParams].
func Params(p screening.Policy) map[string]string {
	word := func(base, hold bool) string { return laneWords[slices.Index(lanes, lane{base, hold})] }
	return map[string]string{"north": word(p.Base.North, p.Hold.North), "south": word(p.Base.South, p.Hold.South), "capacity": strconv.Itoa(p.Capacity)}
}

// Policy is the inverse of [Params], for values that [PolicyParams] have checked.
func Policy(params map[string]string) screening.Policy {
	north, south := lanes[slices.Index(laneWords, params["north"])], lanes[slices.Index(laneWords, params["south"])]
	capacity, _ := strconv.Atoi(params["capacity"])
	return screening.Policy{
		Base:     screening.Lanes{North: north.base, South: south.base},
		Hold:     screening.Lanes{North: north.hold, South: south.hold},
		Capacity: capacity,
	}
}

// Bind adds to a request's parameters the policy that it replaces, so that it
// cannot undo a tightening that comes later.
func Bind(params map[string]string, replaced screening.Policy) {
	for name, value := range Params(replaced) {
		params["old_"+name] = value
	}
}

// bound returns the values of the policy that a request replaces.
func bound(params map[string]string) map[string]string {
	// The first release stored the three in one value: "north allowed, south held, capacity 2".
	if f := strings.Fields(strings.ReplaceAll(params["replaces"], ",", "")); len(f) == 6 {
		return map[string]string{"north": f[1], "south": f[3], "capacity": f[5]}
	}
	return map[string]string{"north": params["old_north"], "south": params["old_south"], "capacity": params["old_capacity"]}
}

// Replaces reports whether a request's parameters are bound to the policy.
func Replaces(params map[string]string, p screening.Policy) bool {
	return maps.Equal(bound(params), Params(p))
}

// Changes says what parameters that went through [Bind] change, such as "south: held → allowed".
func Changes(params map[string]string) (changes []string) {
	for _, p := range PolicyParams {
		if old := bound(params)[p.Name]; old != params[p.Name] {
			changes = append(changes, p.Name+": "+old+" → "+params[p.Name])
		}
	}
	return changes
}

// Describe says in words what a policy is.
func Describe(p screening.Policy) string {
	params := Params(p)
	return fmt.Sprintf("north %s, south %s, capacity %d", params["north"], params["south"], p.Capacity)
}
