//go:build unix

package tests

import (
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// sought gives the kinds of audit entry that a drill must leave, to show that it used each feature.
func (d *drill) sought() map[string]mark {
	sought := map[string]mark{
		"voided requests":                  isVoiding,
		"confirmations by link":            func(e audit.Entry) bool { return e.Operation == "linked" && isSigned(audit.Verified)(e) },
		"approvals by link":                func(e audit.Entry) bool { return e.Operation == "linked" && isSigned(audit.Approved)(e) },
		"denials on the page":              isPageDenial,
		"previews that changed":            isPreviewChange,
		"superseded grants":                isEvent(audit.Superseded),
		"reviews of break glass":           isEvent(audit.ReviewAccepted),
		"approvals that a look-up undid":   isEvent(audit.ApprovalDropped),
		"starts that waited for a look-up": func(e audit.Entry) bool { return e.Operation == "owned" && e.Event == audit.Held },
		"runs with a long text":            func(e audit.Entry) bool { return e.Operation == "text" && e.Event == audit.Succeeded },
	}
	if d.postgres != nil {
		sought["alarms of lost commits"] = isEvent(audit.CommitsLost)
	}
	return sought
}

func (d *drill) kills() (n int64) {
	for _, srv := range d.servers {
		if !srv.alive() && srv.cmd.ProcessState.String() == "signal: killed" {
			n++
		}
	}
	return n
}

// checkTrouble goes by what the simulator, the servers and the audit log saw, so that a drill
// whose faults missed cannot pass.
func (d *drill) checkTrouble() {
	met, delivered := map[string]int{"kills": int(d.kills()), "kills during a command": d.aimed}, map[string]bool{}
	count := func(what string, yes bool) {
		n := met[what]
		if yes {
			n++
		}
		met[what] = n // also if it is zero
	}
	for _, r := range d.sim.Traffic() {
		if r.Direction == slacksim.ToBot {
			count("429s", strings.Contains(r.Body, `"ratelimited"`))
			count("500s", strings.Contains(r.Body, `"internal_error"`))
			if r.Name == string(slacksim.SlashCommand) || r.Name == string(slacksim.Interactive) {
				count("repeated deliveries", delivered[r.Body])
				delivered[r.Body] = true
			}
		}
	}
	for _, srv := range d.servers {
		if d.opt.mode == config.SocketMode {
			met["reconnections"] += max(0, srv.connections()-1)
		}
		if d.postgres != nil {
			met["logged errors"] += strings.Count(srv.log(), `"level":"ERROR"`)
		}
	}
	for _, srv := range d.executor.host.servers {
		met["previews at the executor"] += strings.Count(srv.log(), `"msg":"previewed"`)
	}
	for _, f := range d.otherFaults(1) {
		met[f.name] = d.struck[f.name]
	}
	log := d.auditLog()
	for what, is := range d.sought() {
		for _, e := range log {
			count(what, is(e))
		}
	}
	d.t.Logf("faults: %v", met)
	for what, n := range met {
		if n == 0 {
			d.t.Errorf("there were no %s", what)
		}
	}
}
