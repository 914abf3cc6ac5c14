package configdiff

import (
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
)

// LaxerForPipeline finds a rule that a pipeline may get in place of the operation's i-th,
// whose requester_in it never meets, and that asks for less in some respect.
func LaxerForPipeline(c *config.Config, op *config.Operation, i int) (j int, found bool) {
	if op.Rules[i].RequesterIn == "" {
		return 0, false
	}
	var earlier []config.Rule // those above j that a pipeline can meet
	for j, rule := range op.Rules {
		if rule.RequesterIn != "" {
			continue
		}
		rule.Quorum = request.PipelineQuorum(rule.Quorum) // nil if the rule refuses pipelines
		both := region{op, []config.Rule{op.Rules[i], rule}}
		if j > i && rule.Quorum != nil && both.reaches(op.Rules[:i], earlier) && (diff{before: c, after: c}).laxer(op.Rules[i], rule) {
			return j, true
		}
		earlier = append(earlier, rule)
	}
	return 0, false
}
