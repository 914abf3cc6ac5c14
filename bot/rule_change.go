package bot

import (
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// ruleChange warns that the start could come at a time whose rule would cancel the request.
func ruleChange(v gate.View) []paragraph {
	change := v.Status.RuleChange
	if change == nil {
		return nil
	}
	then := describe.Cancellation(change.Rule, change.Certain)
	if change.Already {
		return []paragraph{line(bold("⚠️ Another rule applies"), text(". If it starts "), date(change.From), text(", "+then+"."))}
	}
	return []paragraph{line(bold("⚠️ It should start before "), date(change.From), text(". From then "+then+"."))}
}
