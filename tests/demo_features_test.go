package tests

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/screening"
)

type demoCast struct{ rhea, sam, sofia, ada persona }

// TestDemoFeatures starts whatever takes time first, and looks at it last.
func TestDemoFeatures(t *testing.T) {
	t.Parallel()
	url := startDemo(t)
	c := demoCast{personaOf(t, url, "U0RHEA"), personaOf(t, url, "U0SAM"), personaOf(t, url, "U0SOFIA"), personaOf(t, url, "U0ADA")}
	opened := func(port int) func(sample.Data) bool {
		return func(d sample.Data) bool {
			return slices.Contains(d.Firewall, sample.Rule{Action: "allow", Source: "203.0.113.0/24", Port: port})
		}
	}

	neglected := c.rhea.ask("urgent_write_off account_id=4521 reason=error")
	role := c.sam.approve(c.rhea.ask("role_escalation person=@ben role=admin reason=incident"))
	c.rhea.data("the role", func(d sample.Data) bool { return d.Roles["U0BEN"] == "admin" })
	vetoed := c.sam.approve(c.ada.ask("firewall_rule_change action=allow source=203.0.113.0/24 port=23 reason=vendor"))
	c.sofia.click("Deny", vetoed, saysWaitsUntil)
	c.sofia.modal("Deny")
	c.sofia.do("submit", demoGesture{})
	c.sofia.approve(c.rhea.ask("firewall_rule_change action=allow source=203.0.113.0/24 port=22 reason=vendor"))

	c.withoutApprovers()
	c.stalePreview()
	c.batch()
	c.earlyRevert()
	c.refundAndBreakGlass()
	c.pipeline()
	c.rhea.slash("inbox")
	c.rhea.modal(screening.Builtin()[0].Text.String())
	if desk := c.rhea.read(http.Get(url + "/desk")); !bytes.Equal(desk, screening.Desk()) {
		t.Errorf("/desk is not the desk: %.200s", desk)
	}

	c.rhea.data("the firewall rule, and not the vetoed one", func(d sample.Data) bool { return opened(22)(d) && !opened(23)(d) })
	c.rhea.finds(vetoed, "Denied")
	c.rhea.finds(role, "Reverted")
	c.rhea.data("the role to end", func(d sample.Data) bool { return d.Roles["U0BEN"] == "" })
	c.sam.finds(neglected, "Reminder")
	c.emergencies()
	c.report(url)
}

func (c demoCast) withoutApprovers() {
	c.rhea.ask("bulk_data_export dataset=customers reason=report")
	c.rhea.data("the export", func(d sample.Data) bool {
		return slices.Equal(d.Exports, []sample.Export{{File: "customers-1.csv", Rows: 8}})
	})
	id := c.rhea.ask("certificate_rotation host=api.example.com reason=routine")
	c.rhea.finds(id, "signature verified")
	c.rhea.data("the certificate", func(d sample.Data) bool { return d.Certificates[0].Serial == 2 && d.Certificates[0].Via == id })
}

func (c demoCast) stalePreview() {
	id := c.rhea.ask("account_deletion account_id=4521 reason=erasure")
	c.sam.finds(id, "3 open invoices")
	c.sam.do("home", demoGesture{})
	c.sam.until("the request in Home", func(s demoState) bool { return strings.Contains(s.Home.String(), id) })
	c.rhea.do("invoice", demoGesture{Text: "4521"})
	c.sam.approve(id)
	c.rhea.finds(id, "The preview has changed", "4 open invoices")
	c.rhea.data("the account to stay", func(d sample.Data) bool { return d.Has("4521") })
}

func (c demoCast) batch() {
	id := c.sam.approve(c.rhea.ask("batch_deletion account_ids=4526,4527,4528 reason=dormant"))
	c.rhea.finds(id, "1 of 2")
	c.sofia.approve(id)
	c.rhea.data("three accounts to go", func(d sample.Data) bool { return len(d.Accounts) == 5 && d.Has("4525") })
}

func (c demoCast) earlyRevert() {
	id := c.sam.approve(c.rhea.ask("payment_threshold_override account_id=4521 limit=250000 reason=payroll"))
	c.rhea.data("the higher limit", func(d sample.Data) bool { return d.Accounts[0].Limit == 250_000 })
	c.rhea.click("Revert now", id, "Succeeded", "Revert now")
	c.rhea.answer()
	c.rhea.data("the usual limit", func(d sample.Data) bool { return d.Accounts[0].Limit == 10_000 })
}

func (c demoCast) refundAndBreakGlass() {
	c.sofia.approve(c.sam.approve(c.rhea.ask("refund account_id=4521 amount=1200 reason=SUP-12")))
	c.rhea.data("the refund", func(d sample.Data) bool {
		return slices.Equal(d.Refunds, []sample.Refund{{Account: "4521", Dollars: "1200.00"}})
	})

	id := c.rhea.ask("database_access database=production for=1h reason=outage")
	c.rhea.slash("status " + id)
	c.rhea.click("Break glass", id, "[Break glass]")
	c.rhea.modal("Reason")
	c.rhea.do("submit", demoGesture{Form: slacksim.Form{"Reason": "nobody is awake"}})
	c.rhea.answer()
	c.rhea.data("the access", func(d sample.Data) bool { return slices.Equal(d.Access["U0RHEA"], []string{"production"}) })
	c.sam.click("Accept", id, "[Accept]")
	c.sam.answer()
}

func (c demoCast) pipeline() {
	c.rhea.do("pipeline", demoGesture{})
	c.sam.approve("demo sample deploy 42")
	c.rhea.until("the pipeline", func(s demoState) bool {
		return s.Data.Release == 42 && strings.Contains(s.Pipeline.Text, "release 42 is live") && strings.HasSuffix(s.Pipeline.Text, "[exit status 0]")
	})
}

func (c demoCast) emergencies() {
	c.ada.slash("freeze")
	c.rhea.slash("bulk_data_export")
	c.rhea.finds("Countersign is frozen")
	c.ada.ask("unfreeze")
	c.rhea.finds(saysFreezeEnded)

	c.sam.click("This wasn't me", "This wasn't me")
	c.ada.finds("@sam was suspended")
	c.ada.ask("restore @sam")
	c.sam.finds("@sam was restored")

	// The only admin gets back in from the host, with a new device.
	c.ada.click("This wasn't me", "This wasn't me")
	c.sam.finds("@ada was suspended")
	for _, command := range []string{"restore", "enroll"} {
		c.ada.do("host", demoGesture{Text: command})
		c.ada.until(command, func(s demoState) bool { return strings.HasSuffix(s.Host.Text, "[exit status 0]") })
	}
	c.sam.approve(c.ada.ask("urgent_write_off account_id=4521 reason=error"))
	c.ada.data("the write-off", func(d sample.Data) bool { return d.Accounts[0].Invoices == 0 })
}

func (c demoCast) report(url string) {
	page := string(c.rhea.read(http.Get(url + "/demo/report")))
	for _, want := range []string{
		"audit report: demo", "4527", "nobody is awake", "review accepted", "Freezes (1)", "for <bdi>Sofia (sample)",
		"against its seats: 13 passed.", "1 of supervisors if amount is at most 500.00", "Members of ops may break glass, which security reviews",
	} {
		if !strings.Contains(page, want) {
			c.rhea.t.Errorf("the report lacks %q", want)
		}
	}
	if strings.Contains(page, `class="warning"`) || strings.Contains(page, "host:demo") {
		c.rhea.t.Errorf("the report has a warning, or the demo's own setting up:\n%s", page)
	}
}
