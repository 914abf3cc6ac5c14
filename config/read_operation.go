package config

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// reservedNames are the words that the bot's own commands take.
var reservedNames = []string{
	"help", "status", "enroll", "enrol", "devices", "unlock", "restore", "revoke",
	"freeze", "unfreeze", "suspend", "settle", "revert", "inbox", "loosen",
}

var operationSettings = []string{
	"title", "risk", "requesters", "approvers", "approvals", "rules", "exclude", "expires", "cooldown",
	"delay", "window", "start_at", "channel", "reason", "break_glass", "signed", "confirm", "params", "idempotent", "preview", "run", "revert",
	"executor", "max_age", "pipelines",
}

func readOperation(e entry, s section, known groups, schedules map[string]*Schedule, vars *variables) Operation {
	if slices.Contains(reservedNames, e.key) {
		e.refuse("has the name of one of the bot's own commands; choose another, such as %s_access", e.key)
	}
	base := readTerms(s, Rule{Risk: High, Expires: time.Hour})
	op := Operation{
		Name:  OperationName(e.key),
		Title: s.required("title", "Delete an account").caption(maxLabelLength),
		Risk:  base.Risk, Expires: base.Expires, Delay: base.Delay,
		Cooldown: s.optional("cooldown").duration(0, 0, year),
		Params:   readParams(s.optional("params"), vars),
		Channel:  s.optional("channel").channel(),
		Reason:   readReason(s.optional("reason")),
		Window:   readScheduleName(s.optional("window"), schedules),
		Signed:   s.optional("signed").boolean(),

		ConfirmByLink: confirmsByLink(s.optional("confirm")),
	}
	hasExecutor := !s.optional("executor").absent()
	if hasExecutor && !op.Signed {
		s.forbid("signed", "cannot be false for an operation with an executor, which believes only signatures")
		op.Signed = true
	}
	if op.Signed {
		s.forbid("break_glass", "would start a signed operation without its approvers' signatures")
	}
	op.Exclude = readExclude(s.optional("exclude"), op)
	op.StartAt = op.placeholderOf(s.optional("start_at"), TimeParam).Name
	steps := stepReader{op: op, vars: vars}
	op.Preview = steps.preview(s.optional("preview"))
	op.Run = steps.run(s.optional("run"), s.optional("idempotent"))
	op.Revert = steps.revert(s.optional("revert"))
	checkTexts(s, op)
	if hasExecutor {
		refuseAllButCommands(s)
		if op.Preview != nil && op.Preview.Show == ShowCut {
			op.Preview.Show = ShowWhole
		}
	}
	if op.Run.Caller {
		// Only a pipeline can ask, and its token says which operations it may ask for.
		op.Requesters = known.role(s.optional("requesters"))
		s.forbid("break_glass", onlyPipelines)
		s.forbid("confirm", onlyPipelines)
		if op.Searches() {
			e.refuse("has a search, which %s", onlyPipelines)
		}
		if op.TakesAddress() {
			e.refuse("has a parameter with requester: email, which %s", onlyPipelines)
		}
		if (op.Preview != nil && placeholder.Uses(op.Preview.Command, placeholder.Requester)) ||
			(op.Revert != nil && placeholder.Uses(op.Revert.Command, placeholder.Requester)) {
			e.refuse("uses {%s}, which %s", placeholder.Requester, onlyPipelines)
		}
	} else {
		op.Requesters = known.people(s.required("requesters", "admins"), "ask")
		op.BreakGlass = readBreakGlass(s.optional("break_glass"), known)
	}
	readApprovals(s, &op, base, known, schedules)
	known.checkPlaceholders(e.value, op)
	return op
}

const onlyPipelines = "is for people, and only a pipeline can ask when the caller runs the command"

func confirmsByLink(v value) bool { return oneOf(v, "code", "code", "link") == "link" }

func readReason(v value) Reason {
	s := v.section("pattern", "hint")
	return Reason{Pattern: readPattern(s.required("pattern", "'INC-[0-9]+'")), Hint: s.optional("hint").caption(maxHintLength)}
}

func readExclude(v value, op Operation) (names []string) {
	for _, item := range v.items() {
		switch p, ok := op.paramOf(item, item.term()); {
		case !ok:
		case p.Kind != UserParam:
			item.refuse("must name a parameter with user: true, which %s is not", p.Name)
		default:
			names = append(names, p.Name)
		}
	}
	return names
}

func readBreakGlass(v value, known groups) *BreakGlass {
	if v.absent() {
		return nil
	}
	s := v.section("requesters", "reviewers", "review_within")
	b := &BreakGlass{
		Requesters:   known.role(s.required("requesters", "oncall")),
		Reviewers:    known.people(s.required("reviewers", "admins"), "review"),
		ReviewWithin: s.optional("review_within").duration(day, time.Second, 30*day),
	}
	requesters, _ := known.listed(b.Requesters)
	if reviewers, ok := known.listed(b.Reviewers); ok && len(reviewers) == 1 && slices.Contains(requesters, reviewers[0]) {
		s.optional("reviewers").refuse("is one person, who can also break glass and cannot review that; add somebody to %s", b.Reviewers)
	}
	return b
}
