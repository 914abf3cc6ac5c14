package configdiff

import (
	"github.com/countersign-bot/countersign/config"
)

func executorOf(op *config.Operation) config.ExecutorName {
	if op.Executor == nil {
		return ""
	}
	return op.Executor.Name
}

// executors compares the server's entries. A new one weakens only if it trusts the page:
// an operation that comes to use it is a change of its own.
func (d diff) executors() {
	for _, name := range keysOfBoth(d.before.Executors, d.after.Executors) {
		a, had := d.before.Executors[name]
		b, has := d.after.Executors[name]
		if at := d.at(string(name)); at.optional(had, has, b.TrustPage, false) {
			at.at("url").unprinted(a.URL != b.URL)
			text(at.at("secret"), a.Secret, b.Secret, true)
			at.at("trust_page").flag(a.TrustPage, b.TrustPage, b.TrustPage)
		}
	}
}

// executorFile compares the settings that only an executor's own file has.
func (d diff) executorFile(a, b *config.Executor) {
	text(d.at("name"), a.Name, b.Name, a.Name != "")
	text(d.at("secret"), a.Secret, b.Secret, true)
	d.at("signers").unprinted(a.Signers != b.Signers)
	set(d.at("settled"), a.Settled, b.Settled, false, false)
	for _, op := range d.after.Operations {
		before, after, at := a.Operations[op.Name], b.Operations[op.Name], d.at("operations").at(string(op.Name))
		if before == nil {
			continue
		}
		at.at("max_age").duration(before.MaxAge, after.MaxAge, more)
		for _, name := range keysOfBoth(before.Pipelines, after.Pipelines) {
			// A holder cannot approve, so removing one weakens.
			if at := at.at("pipelines").at(name); at.optional(before.Pipelines[name] != nil, after.Pipelines[name] != nil, true, false) {
				set(at, before.Pipelines[name], after.Pipelines[name], false, true)
			}
		}
	}
}
