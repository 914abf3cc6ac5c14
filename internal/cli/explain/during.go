package explain

import (
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// tryLaterRules is for rules with during, where another rule may hold by the time of the
// start. Like the gate, it judges the approvals by that rule, and warns of the change.
func (a *Answer) tryLaterRules(p *policy.Policy, r *request.Request, q Question, roster directory.Roster) {
	facts := request.Facts{Circumstances: p.Circumstances(r, a.Starts), People: map[config.UserID]request.Participant{}}
	for _, id := range append([]config.UserID{q.As}, q.Approvers...) {
		groups := slices.DeleteFunc(r.GroupsToStart(id, facts.TimedRules, a.Starts), func(name config.GroupName) bool { return !roster.Has(name, id) })
		facts.People[id] = request.Participant{Groups: groups}
	}
	if a.Runs && !facts.MeetsRuleOfTheMoment(r) {
		a.Runs, a.Cancelled = false, true
	}
	switch change := r.StatusFor(request.Viewer{}, p.Circumstances(r, q.At)).RuleChange; {
	case change == nil:
	case !change.Already:
		a.note("it should start before %s: from then %s", change.From.In(q.Zone).Format(timeLayout), describe.Cancellation(change.Rule, change.Certain))
	case !a.Runs:
		a.note("at its earliest start %s", describe.Cancellation(change.Rule, change.Certain))
	}
}
