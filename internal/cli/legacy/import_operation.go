package legacy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/legacy/keyname"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// A draftOperation is an operation as the draft shows it.
type draftOperation struct {
	Name, Title, Source string
	Risk                config.Risk
	Approvals           int
	Cooldown            string
	Remarks             []string

	oldName string
}

var (
	criticalWords = keyname.NewSet("critical severe extreme highest")
	lesserWords   = keyname.NewSet("high elevated medium moderate normal low risk")
)

// addOperation adds an operation to the draft. One that is listed twice gets
// the stricter of each setting.
func (im *importer) addOperation(op operation) {
	i := slices.IndexFunc(im.Operations, func(d *draftOperation) bool { return d.oldName == op.name() })
	if i < 0 {
		i, im.Operations = len(im.Operations), append(im.Operations, im.newOperation(op))
	}
	d := im.Operations[i]
	im.carried[op.idField], im.carried[op.title], im.carried[op.risk] = true, true, true
	if op.risk != nil && op.risk.value != "" {
		d.takeRisk(op.risk.value)
	}
	if op.password != nil && op.password.yes() {
		im.carried[op.password] = true
	} else if op.password != nil {
		im.reasons[op.password] = "every operation takes the requester's code"
	}
	approvals, known := approvalsOf(op.approval)
	if im.carried[op.approval] = known; !known {
		d.Remarks = append(d.Remarks, "The registry does not say whether it needs approval, so it does.")
	}
	d.Approvals = max(d.Approvals, approvals)
	if op.cooldown.node != nil {
		cooldown := ruling(im.groups[op.cooldown.meaning]).amount
		im.carried[op.cooldown.node] = true
		d.Cooldown = cooldown.String()
		if cooldown.number == 0 {
			d.Cooldown = "0s"
		} else if cooldown.dimension != seconds || !acceptsOperation("x", "cooldown: "+d.Cooldown) {
			d.Cooldown = fmt.Sprintf("# %s: a time such as 30m; the registry has %s", Blank, cooldown)
		}
	} else if op.cooldownField != nil && op.cooldownField.value != "" && !op.cooldownField.no() && d.Cooldown == "" {
		d.Cooldown = fmt.Sprintf("# %s: a time such as 30m; see %s", Blank, plain.Visible(op.cooldownField.String()))
	}
}

// takeRisk maps any scale onto Countersign's two levels. In doubt, it is the higher.
func (d *draftOperation) takeRisk(level string) {
	words := keyname.Split(level)
	if words.All(lesserWords) {
		return
	}
	d.Risk = config.Critical
	if !words.Any(criticalWords) {
		d.Remarks = append(d.Remarks, fmt.Sprintf("The registry's risk, %s, is no known level, so it counts as critical.", level))
	}
}

func acceptsOperation(name, setting string) bool {
	return accepted("operations: {%q: {title: t, requesters: admins, approvals: 0, run: {command: [c]}, %s}}", name, setting)
}

func (im *importer) newOperation(op operation) *draftOperation {
	d := &draftOperation{Name: op.name(), Title: op.id, Source: op.record.String(), Risk: config.High, oldName: op.name()}
	usable := func(name string) bool {
		return !slices.ContainsFunc(im.Operations, func(o *draftOperation) bool { return o.Name == name }) && acceptsOperation(name, "risk: high")
	}
	if !usable(d.Name) {
		d.Name = "op_" + d.Name
		for n := 1; !usable(d.Name) && n <= len(im.Operations)+1; n++ {
			d.Name = "op_" + strconv.Itoa(n)
		}
		d.Remarks = append(d.Remarks, fmt.Sprintf("Renamed: Countersign cannot use the name %s.", op.id))
	}
	if op.title != nil && op.title.value != "" {
		d.Title = op.title.value
	}
	const longestTitle = 75
	if d.Title = plain.Readable(strings.Join(strings.Fields(d.Title), " ")); len([]rune(d.Title)) > longestTitle {
		d.Remarks = append(d.Remarks, "Full title: "+d.Title)
		d.Title = string([]rune(d.Title)[:longestTitle-1]) + "…"
	}
	return d
}

// approvalsOf reads yes, no or a number. In doubt, an operation needs one.
func approvalsOf(field *node) (approvals int, known bool) {
	if field == nil {
		return 1, false
	}
	if n, err := strconv.ParseUint(field.value, 10, 8); err == nil {
		return int(n), true
	}
	if !field.yes() && !field.no() {
		return 1, false
	}
	if exempting := field.words.Any(keyname.NewSet("skip no without auto self bypass")); field.yes() == exempting {
		return 0, true
	}
	return 1, true
}
