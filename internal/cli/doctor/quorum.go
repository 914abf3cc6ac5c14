package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/configdiff"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// able returns the members of a group who can answer a challenge.
func (r *roster) able(group config.GroupName) (ids []gate.UserID, known bool) {
	resolved, known := r.Roster[group]
	return slices.DeleteFunc(slices.Clone(resolved.Members), func(id gate.UserID) bool { return !r.ready[id] }), known || group == ""
}

func (e *examination) checkQuorums(r *roster) {
	switch admins, known := r.able(config.Admins); {
	case !known:
		e.skip("the members of admins", Quorum)
	case len(admins) == 0:
		e.fail(Quorum, "no admin can answer a challenge, so nobody can vouch for a device", "run 'countersign admin enroll USER KEY' for each admin")
	case len(admins) == 1:
		e.warn(Quorum, "only one admin can answer a challenge, and nobody could unlock them from Slack", "name a second in groups.admins, and enrol their device")
	}
	var fewest []string
	for _, op := range e.cfg.Operations {
		e.checkQuorum(r, &op)
		q := setup.Fewest(e.cfg, &op)
		if q.Ways == nil {
			fewest = append(fewest, fmt.Sprintf("%s %d", op.Name, q.People))
		}
		for _, way := range q.Ways {
			fewest = append(fewest, fmt.Sprintf("%s %d (%s)", op.Name, way.People, way.When))
		}
	}
	e.otherwise(Quorum, "every operation has enough people with devices; the fewest who can run each: "+cmp.Or(strings.Join(fewest, ", "), "none"))
}

func (e *examination) checkQuorum(r *roster, op *config.Operation) {
	known, failures := true, e.Failures
	able := func(group config.GroupName) []gate.UserID {
		ids, ok := r.able(group)
		known = known && ok
		return ids
	}
	requesters := able(op.Requesters)
	// among returns the requesters who are also in a group, if one is named.
	among := func(group config.GroupName) []gate.UserID {
		members := able(group)
		return slices.DeleteFunc(slices.Clone(requesters), func(id gate.UserID) bool { return group != "" && !slices.Contains(members, id) })
	}
	check := func(name string, quorum config.Quorum, askers []gate.UserID) {
		for _, seats := range quorum {
			_, resolved := r.Roster[seats.Group]
			known = known && resolved
		}
		if op.Run.Caller {
			askers = nil
		}
		if known {
			e.checkSeats(r, name, quorum, askers)
		}
	}
	for i, rule := range op.AllRules() {
		name := string(op.Name)
		if len(op.Rules) > 0 {
			name += " (" + describe.When(op, rule) + ")"
		}
		if rule.Quorum.Total() == 0 || configdiff.Shadowed(op, i) {
			continue
		}
		check(name, rule.Quorum, among(rule.RequesterIn))
	}
	if b := op.BreakGlass; b != nil {
		check("the review of breaking glass on "+string(op.Name), config.Quorum{{Group: b.Reviewers, Count: 1}}, among(b.Requesters))
	}
	switch {
	case !known:
		e.skip("the members of the groups of "+string(op.Name), Quorum)
	case len(requesters) == 0 && !op.Run.Caller && e.Failures == failures:
		e.warn(Quorum, fmt.Sprintf("nobody in %s can answer a challenge, so nobody can ask for %s in Slack", op.Requesters, op.Name), "have them enrol a device")
	}
}

func (e *examination) checkSeats(r *roster, name string, quorum config.Quorum, askers []gate.UserID) {
	groups := describe.Groups(quorum)
	fix := fmt.Sprintf("have more of %s enrol a device, or add people", groups)
	if open := r.Unfilled(quorum, func(id gate.UserID) bool { return !r.ready[id] }); open > 0 {
		e.fail(Quorum, fmt.Sprintf("%s needs %s, but only %d of %s can answer a challenge and fill a seat",
			name, phrase.Count(quorum.Total(), "approval", "approvals"), quorum.Total()-open, groups), fix)
		return
	}
	// Nobody approves their own request.
	stranded := slices.DeleteFunc(askers, func(asker gate.UserID) bool {
		return r.Unfilled(quorum, func(id gate.UserID) bool { return !r.ready[id] || id == asker }) == 0
	})
	if len(stranded) > 0 {
		e.warn(Quorum, fmt.Sprintf("a request for %s by %s would have too few other approvers", name, r.names(stranded)), fix)
	}
}
