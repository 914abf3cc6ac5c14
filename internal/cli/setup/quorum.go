package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// A Quorum says how few distinct people must answer a challenge for an operation
// to run, by the easiest of its ways.
type Quorum struct {
	Name      config.OperationName `json:"name"`
	Risk      config.Risk          `json:"risk"`
	People    int                  `json:"fewest_people"`
	Token     bool                 `json:"needs_token"` // a pipeline's token stands in for the requester
	Approvals int                  `json:"approvals"`
	Who       string               `json:"who"`
	Notes     []string             `json:"notes"`
	Ways      []Way                `json:"ways,omitempty"` // for an operation with rules or break glass
}

// A Way is one rule of an operation, or breaking glass.
type Way struct {
	When       string `json:"when"`
	BreakGlass bool   `json:"break_glass"`
	People     int    `json:"fewest_people"`
	Approvals  int    `json:"approvals"`
	Who        string `json:"who"`
}

func (w Way) String() string { return w.When + ": " + people(w.People) + ": " + w.Who }

func people(n int) string { return phrase.Count(n, "person", "people") }

// Fewest works out an operation's quorum. Overlapping groups never lower the
// count, as nobody fills two roles in one request. They change who can make it
// up, which the notes say.
func Fewest(c *config.Config, op *config.Operation) Quorum {
	q := Quorum{Name: op.Name, Risk: op.Risk, Token: op.Run.Caller, Notes: []string{}}
	var roles []config.GroupName
	if q.Token {
		q.note("whoever can use the token but is not named as its holder can also approve")
	} else {
		roles = append(roles, op.Requesters)
	}
	for i, rule := range op.AllRules() {
		if i > 0 && configdiff.Shadowed(op, i) {
			continue
		}
		q.Ways = append(q.Ways, way(op, rule))
		roles = append(roles, rule.RequesterIn)
		for _, seats := range rule.Quorum {
			if seats.Count > 0 {
				roles = append(roles, seats.Group)
			}
		}
		if !q.Token && rule.Quorum.Total() > 0 {
			q.noteOverlap(c, op, rule)
		}
	}
	if b := op.BreakGlass; b != nil {
		who := fmt.Sprintf("1 of %s, alone; %s reviews it afterwards", b.Requesters, b.Reviewers)
		q.Ways, roles = append(q.Ways, Way{When: "breaking glass", BreakGlass: true, People: 1, Who: who}), append(roles, b.Requesters, b.Reviewers)
	}
	for _, name := range roles {
		if sources := c.Groups[name].Sources(); len(sources) > 0 {
			q.note("%s rests on %s: their members are not known here, and whoever can edit them can join", name, describe.Sources(sources))
		}
	}
	easiest := slices.MinFunc(q.Ways, func(a, b Way) int { return cmp.Compare(a.People, b.People) })
	q.People, q.Approvals, q.Who = easiest.People, easiest.Approvals, easiest.Who
	if len(op.Rules) == 0 && op.BreakGlass == nil {
		q.Ways = nil
	}
	return q
}

func way(op *config.Operation, rule config.Rule) Way {
	w := Way{When: describe.When(op, rule), People: rule.Quorum.Total(), Approvals: rule.Quorum.Total(), Who: "a pipeline's token"}
	if len(op.Rules) == 0 {
		w.When = "ordinarily"
	}
	if !op.Run.Caller {
		w.People++
		w.Who = "1 of " + string(cmp.Or(rule.RequesterIn, op.Requesters))
	}
	if w.Approvals == 0 {
		w.Who += ", alone"
	} else {
		w.Who += ", then " + describe.Quorum(rule.Quorum)
	}
	return w
}

func (q *Quorum) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(q.Notes, note) {
		q.Notes = append(q.Notes, note)
	}
}

// noteOverlap speaks of the requesters who are also among a rule's approvers.
func (q *Quorum) noteOverlap(c *config.Config, op *config.Operation, rule config.Rule) {
	var both, stranded []config.UserID
	roster := directory.Listed(c.Groups)
	for _, id := range c.Groups[op.Requesters].Users {
		in := func(name config.GroupName) bool { return roster.Has(name, id) }
		if (rule.RequesterIn != "" && !in(rule.RequesterIn)) || !slices.ContainsFunc(rule.Quorum, func(s config.Seats) bool { return in(s.Group) }) {
			continue
		}
		both = append(both, id)
		if roster.Unfilled(rule.Quorum, func(other config.UserID) bool { return other == id }) > 0 {
			stranded = append(stranded, id)
		}
	}
	switch groups := describe.Groups(rule.Quorum); {
	case len(stranded) > 0:
		q.note("a request by %s can never be approved: too few others are in %s", firstFew(stranded), groups)
	case len(both) > 0:
		q.note("nobody outside %s is needed: %s can both ask and approve, though never for the same request", groups, firstFew(both))
	}
}

func firstFew(ids []config.UserID) string {
	const most = 5
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", phrase.Join(ids[:most], ", "), len(ids)-most)
	}
	return phrase.Join(ids, ", ")
}

// String is the quorum for a terminal: a line, and one more for each way and note.
func (q Quorum) String() string {
	lines := []string{fmt.Sprintf("%s (%s): %s", q.Name, q.Risk, people(q.People))}
	if len(q.Ways) == 0 {
		lines[0] += ": " + q.Who
	}
	for _, w := range q.Ways {
		lines = append(lines, w.String())
	}
	return strings.Join(append(lines, q.Notes...), "\n    ")
}
