package terminal

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

// words is the table that the page reads too, whose words.js does what this file does.
var words = func() (table struct {
	Phases   map[request.Phase]string
	States   map[request.State]string
	Builtins map[string]builtinWords
	Params   map[string]struct{ Label, Lead string }
},
) {
	if err := json.Unmarshal(responder.Words(), &table); err != nil {
		panic(err) // the file is embedded
	}
	return table
}()

type builtinWords struct {
	Title   string
	Params  []string // those that it may have, in the order in which they are shown
	Changes []string // parameters that come with their earlier value, as old_NAME
	Copies  bool     // it carries the values of the request that it is about, as params.NAME
}

// standing says where a request stands after an approval, in text that is safe to print.
// An older server gives no phase and no hold, and a later one may give an unknown phase.
func standing(state request.State, phase request.Phase, hold string) string {
	sentence, known := words.Phases[phase]
	if !known {
		sentence, known = words.States[state]
	}
	if !known {
		sentence = `The request's state is now "` + string(state) + `".`
	}
	if hold != "" {
		sentence += " " + hold
	}
	return plain.Visible(sentence)
}

// A reading is a built-in operation in the device's own words. It holds every
// value of the payload's title and parameters, with hidden characters not yet spelled out.
type reading struct {
	Title  string
	Rows   []labelled
	Copied map[string]string // the values of the request that it is about
}

// A labelled text has the device's label, never one from the server.
type labelled struct {
	Label string
	Text  string
}

// oneWord matches the values that cannot imitate the arrow between two of them.
var oneWord = regexp.MustCompile(`^[a-z0-9+]+$`)

// readBuiltin words a built-in operation, whose name no configured one can have. It declines
// if it cannot account for every parameter, and the payload is then shown as it is.
func readBuiltin(p verify.Payload) (reading, bool) {
	builtin, known := words.Builtins[p.Operation]
	if !known {
		return reading{}, false
	}
	r, left := reading{Title: builtin.Title, Copied: map[string]string{}}, maps.Clone(p.Params)
	if p.Title != "" && p.Title != builtin.Title {
		r.Rows = append(r.Rows, labelled{"Also titled", p.Title})
	}
	for _, name := range builtin.Changes {
		from, to := left["old_"+name], left[name]
		if !oneWord.MatchString(from) || !oneWord.MatchString(to) {
			return reading{}, false
		}
		row := labelled{"Changes", name + ": " + from + " → " + to}
		if from == to {
			row = labelled{"Keeps", name + ": " + to}
		}
		r.Rows = append(r.Rows, row)
		delete(left, "old_"+name)
		delete(left, name)
	}
	for _, name := range builtin.Params {
		if value, given := left[name]; given {
			r.Rows = append(r.Rows, labelled{words.Params[name].Label, words.Params[name].Lead + value})
		}
		delete(left, name)
	}
	for name, value := range left {
		original, copied := strings.CutPrefix(name, "params.")
		if !copied || !builtin.Copies {
			return reading{}, false
		}
		r.Copied[original] = value
	}
	return r, true
}
