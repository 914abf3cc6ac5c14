package configdiff

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/text/describe"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

func (d diff) operations() {
	for _, b := range d.after.Operations {
		a, had := d.before.Operation(b.Name)
		if at := d.at(string(b.Name)); at.optional(had, true, true, false) {
			at.operation(a, &b)
		}
	}
	for _, a := range d.before.Operations {
		_, has := d.after.Operation(a.Name)
		d.at(string(a.Name)).optional(true, has, true, false)
	}
}

var (
	confirmWords = map[bool]string{false: "code", true: "link"}
	outputWords  = map[bool]string{false: "shown", true: "secret"}
)

func (d diff) operation(a, b *config.Operation) {
	text(d.at("title"), a.Title, b.Title, false)
	d.at("requesters").role(a.Requesters, b.Requesters)
	d.rules(a, b)
	set(d.at("exclude"), a.Exclude, b.Exclude, false, true)
	d.at("cooldown").duration(a.Cooldown, b.Cooldown, less)
	d.at("channel").channel(a.Channel, b.Channel)
	d.at("signed").flag(a.Signed, b.Signed, a.Signed)
	text(d.at("executor"), executorOf(a), executorOf(b), a.Executor != nil)
	text(d.at("confirm"), confirmWords[a.ConfirmByLink], confirmWords[b.ConfirmByLink], b.ConfirmByLink)
	text(d.at("reason.pattern"), a.Reason.Pattern, b.Reason.Pattern, a.Reason.Pattern != "")
	text(d.at("reason.hint"), a.Reason.Hint, b.Reason.Hint, false)
	text(d.at("start_at"), a.StartAt, b.StartAt, a.StartAt != "")
	d.at("params").params(a, b)
	if at := d.at("window"); at.optional(a.Window != nil, b.Window != nil, false, true) {
		at.window(a.Window, b.Window)
	}
	if at := d.at("break_glass"); at.optional(a.BreakGlass != nil, b.BreakGlass != nil, true, false) {
		at.at("requesters").role(a.BreakGlass.Requesters, b.BreakGlass.Requesters)
		at.at("reviewers").role(a.BreakGlass.Reviewers, b.BreakGlass.Reviewers)
		at.at("review_within").duration(a.BreakGlass.ReviewWithin, b.BreakGlass.ReviewWithin, more)
	}
	// A preview is a command that runs before anybody approves.
	if at := d.at("preview"); at.optional(a.Preview != nil, b.Preview != nil, true, true) {
		at.step(*a.Preview, *b.Preview, more)
	}
	d.at("run").step(a.Run, b.Run, more)
	if at := d.at("revert"); at.optional(a.Revert != nil, b.Revert != nil, true, true) {
		at.revert(a, b)
	}
}

// step takes the direction in which time and retries weaken: more for a run, less for its revert.
func (d diff) step(a, b config.Step, weaker direction) {
	d.at("command").unprinted(!slices.Equal(a.Command, b.Command))
	set(d.at("env"), a.Env, b.Env, true, true)
	d.at("env").variables(a.SetEnv, b.SetEnv)
	d.at("webhook").unprinted(a.Webhook != b.Webhook)
	text(d.at("secret"), a.Secret, b.Secret, true)
	d.at("caller").flag(a.Caller, b.Caller, true)
	text(d.at("stdin"), a.Stdin, b.Stdin, true)
	text(d.at("show"), a.Show, b.Show, a.Show == config.ShowPrivate || b.Show == config.ShowCut)
	text(d.at("output"), outputWords[a.SecretOutput], outputWords[b.SecretOutput], a.SecretOutput)
	d.at("timeout").duration(a.Timeout, b.Timeout, weaker)
	d.at("idempotent").flag(a.Idempotent, b.Idempotent, b.Idempotent == (weaker == more))
}

// variables never prints a plain value, which like a command may hold credentials.
func (d diff) variables(a, b []config.Variable) {
	spell := func(all []config.Variable) (names []string) {
		for _, v := range all {
			if v.From != "" {
				v.Name += " from " + v.From
			}
			names = append(names, v.Name)
		}
		return names
	}
	set(d, spell(a), spell(b), true, true)
	for _, v := range b {
		d.at(v.Name).unprinted(slices.ContainsFunc(a, func(old config.Variable) bool { return old.Name == v.Name && old.Value != v.Value }))
	}
}

func (d diff) revert(a, b *config.Operation) {
	spell := func(r *config.Revert) string {
		if r.AfterParam != "" {
			return "{" + r.AfterParam + "}"
		}
		return quantity.Duration(r.After)
	}
	shortest := a.Revert.After
	if p, ok := a.Param(a.Revert.AfterParam); ok {
		shortest = time.Duration(p.Min)
	}
	text(d.at("after"), spell(a.Revert), spell(b.Revert), b.Revert.After > shortest)
	d.at("supersede").flag(a.Revert.Supersede, b.Revert.Supersede, b.Revert.Supersede)
	d.step(a.Revert.Step, b.Revert.Step, less)
}

func (d diff) params(a, b *config.Operation) {
	var orderBefore, orderAfter []string
	for _, p := range b.Params {
		old, had := a.Param(p.Name)
		if at := d.at(p.Name); at.optional(had, true, true, true) {
			at.param(old, p)
			orderAfter = append(orderAfter, p.Name)
		}
	}
	for _, p := range a.Params {
		if _, has := b.Param(p.Name); d.at(p.Name).optional(true, has, true, true) {
			orderBefore = append(orderBefore, p.Name)
		}
	}
	text(d, strings.Join(orderBefore, ", "), strings.Join(orderAfter, ", "), false)
}

func (d diff) param(a, b config.Param) {
	text(d.at("label"), a.Label, b.Label, false)
	text(d.at("hint"), a.Hint, b.Hint, false)
	text(d.at("default"), a.Default, b.Default, false) // it is shown and signed like any value
	// A search is a command that runs on a Slack account's word alone.
	if at := d.at("search"); at.optional(a.Search != nil, b.Search != nil, true, false) {
		at.step(*a.Search, *b.Search, more)
	}
	if a.Kind != b.Kind {
		text(d, a.Kind, b.Kind, true)
		return
	}
	text(d.at("pattern"), a.Pattern, b.Pattern, true)
	set(d.at("choices"), a.Choices, b.Choices, true, false)
	if a.Decimals != b.Decimals {
		d.at("decimals").add(true, "from %d to %d", a.Decimals, b.Decimals)
	}
	if before, after := describe.Range(a, a.Min, a.Max), describe.Range(b, b.Min, b.Max); before != after {
		d.add(b.Min < a.Min || b.Max > a.Max, "%s, in place of %s", after, before)
	}
	if a.List != b.List {
		// A webhook gets a list in another shape than a single value.
		d.at("list").add(b.List > a.List || b.List == 0, "from %d to %d items", cmp.Or(a.List, 1), cmp.Or(b.List, 1))
	}
}

func (d diff) window(a, b *config.Schedule) {
	text(d, a.Name, b.Name, false)
	text(d.at("zone"), a.Zone, b.Zone, true)
	set(d.at("days"), dayNames(a.Days), dayNames(b.Days), true, false)
	if a.From != b.From || a.To != b.To {
		wider := b.From < a.From || b.From+request.WindowLength(b) > a.From+request.WindowLength(a)
		d.add(wider, "%s, in place of %s", describe.Hours(b), describe.Hours(a))
	}
	reopened := slices.ContainsFunc(a.Except, func(old config.Dates) bool {
		return !slices.ContainsFunc(b.Except, func(e config.Dates) bool { return e.First <= old.First && old.Last <= e.Last })
	})
	set(d.at("except"), dateRanges(a.Except), dateRanges(b.Except), false, reopened)
}

func dayNames(days []time.Weekday) (names []string) {
	for _, day := range days {
		names = append(names, day.String())
	}
	return names
}

func dateRanges(all []config.Dates) (ranges []string) {
	for _, dates := range all {
		ranges = append(ranges, strings.Join(slices.Compact([]string{dates.First, dates.Last}), ".."))
	}
	return ranges
}
