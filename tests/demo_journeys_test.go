package tests

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

func TestDemoLeadsFromACallToItsCard(t *testing.T) {
	v := visitDemo(t)
	v.SetSize(browsertest.Phone)
	rhea := personaOf(t, v.url, "U0RHEA")
	var ids []string
	for i := range 8 {
		ids = append(ids, rhea.ask(fmt.Sprintf("refund account_id=4521 amount=%d reason=SUP-12", 10+i)))
	}
	v.be("sam")
	v.Reload()
	v.Text("[data-person=sam][aria-pressed=true]")
	v.press("Direct messages")
	v.tabTo(fmt.Sprintf(`[...document.querySelectorAll("#feed [data-message]")].find(e => e.closest(".message").textContent.includes(%q))`, ids[1]))
	v.Press(kb.Enter)
	v.Text("[data-place=channel][aria-pressed=true]")
	v.WaitText(".message:focus", ids[1])
	v.WaitOnScreen(".message:focus h3")
	v.Screenshots("demo-its-card")

	v.press("Home")
	v.press("Show 1 more")
	v.WaitText("#modal", ids[7])
	v.Screenshots("demo-more")
	v.press("Details")
	v.WaitText("#modal-title", "Request")
	rhea.slash("status " + ids[7])
	rhea.click("Cancel", ids[7], "[Cancel]")
	v.WaitText("#modal", "Cancelled") // the dialog has updated itself
}

func TestDemoVetoAndAskAgain(t *testing.T) {
	v := visitDemo(t)
	id := personaOf(t, v.url, "U0RHEA").ask("firewall_rule_change action=allow source=203.0.113.0/24 port=22 reason=vendor")
	v.be("sam")
	v.press("Direct messages")
	v.pressIn(id, "Review")
	v.approveOnDevice("203.0.113.0/24", "demo-firewall")
	v.WaitText("#device-standing", "waits for its start time")
	v.Screenshots("demo-waits")
	v.be("sofia")
	v.pressIn(saysWaitsUntil, "Deny")
	v.WaitText("#modal-title", "Deny")
	v.Screenshots("demo-deny")
	v.Type("#modal .field [data-key]", "not this vendor")
	v.Click("#modal-submit")
	v.be("rhea")
	v.press("Direct messages")
	v.WaitText("#feed", "not this vendor")
	v.pressIn(id, "Ask again")
	v.Wait(`document.querySelector("[data-control=source]")?.value === "203.0.113.0/24"`)
	v.press("Continue")
	v.answerOnDevice("203.0.113.0/24", "demo-again")

	// Closing the Deny dialog ends its hold, which would otherwise outlast the wait below.
	personaOf(t, v.url, "U0SAM").approve("firewall_rule_change")
	v.be("sofia")
	v.pressIn(saysWaitsUntil, "Deny")
	v.WaitText("#modal", "While you keep this dialog open")
	v.Press(kb.Escape)
	v.WaitText("#entries", "request.succeeded")
}

func TestDemoBreakGlassExtendAndRevert(t *testing.T) {
	v := visitDemo(t)
	v.command("database_access database=production for=1h reason=outage")
	v.answerOnDevice("production", "demo-access")
	v.press("Break glass")
	v.Type("[data-control=reason]", "nobody is awake")
	v.Click("#modal-submit")
	v.answerOnDevice("database_access", "demo-glass")
	v.WaitText("#modal", "Succeeded")
	v.Screenshots("demo-glass-done")
	v.press("Extend")
	v.Wait(`document.querySelector("[data-control=database]")?.value === "production"`)
	v.Screenshots("demo-extend")
	v.press("Continue")
	v.answerOnDevice("production", "demo-extended")
	v.press("Cancel")
	v.WaitText("#entries", "request.cancelled")

	v.be("sam")
	v.pressIn("nobody is awake", "Flag")
	v.Type("#modal .field [data-key]", "there was no outage")
	v.Click("#modal-submit")
	v.be("ada")
	v.press("Direct messages")
	v.pressIn("there was no outage", "Revert now")
	v.answerOnDevice("Revert a grant now", "demo-revert")
	v.WaitText("#modal", "Reverted")
	v.closeModal()
	v.command("freeze suspected breach")
	v.WaitText("#entries", "freeze.")
	v.command("unfreeze")
	v.answerOnDevice("began at", "demo-unfreeze")
	v.WaitText("#entries", "freeze.ended")
}

func TestDemoCallsTheManagerAndThenSecurity(t *testing.T) {
	v := visitDemo(t)
	v.SetSize(browsertest.Phone)
	id := personaOf(t, v.url, "U0RHEA").ask("data_for_a_report dataset=invoices reason=board")
	v.WaitText("#feed", "Next, security is called")
	v.Screenshots("demo-later-call")
	for _, name := range []string{"sofia", "sam"} {
		v.be(name)
		v.press("Direct messages")
		v.WaitText("#feed", "Your approval is wanted")
	}
	v.pressIn(id, "Review")
	v.approveOnDevice("invoices", "demo-manager")
	v.WaitText("#feed", "Succeeded")
}

func TestDemoRefundIsConfirmedAndDeniedOnDevices(t *testing.T) {
	v := visitDemo(t)
	v.command("refund account_id=4521 amount=49.90 reason=SUP-12")
	v.press("Open the responder")
	v.WaitText("#device-just-asked", "Confirm only what you have just asked for")
	v.approveOnDevice("49.90", "demo-confirm-link")
	v.WaitText("#modal", saysWaitingForApproval)

	v.be("sam")
	v.press("Direct messages")
	v.press("Review")
	v.WaitText("#device-notes", "Risk low")
	v.Click("#device-deny")
	v.Press("charged only once" + kb.Enter)
	v.WaitText("#device-standing", "You denied the request")
	v.Screenshots("demo-denied")
	v.WaitText("#feed", "charged only once")
}

func TestDemoDeviceSaysHowMuchOfAPreviewIsCut(t *testing.T) {
	v := visitDemo(t)
	rhea := personaOf(t, v.url, "U0RHEA")
	id := rhea.ask("batch_deletion account_ids=4521,4522,4523,4524,4525,4526,4527,4528 reason=dormant")
	rhea.finds(id, "The preview is cut: 80 bytes")
	v.be("sam")
	v.press("Direct messages")
	v.pressIn(id, "Review")
	v.WaitText("#device-payload", "The server says that 80 more bytes are left out.")
	v.Screenshots("demo-cut-preview")
}

func TestDemoPicksACustomerByName(t *testing.T) {
	v := visitDemo(t)
	v.SetSize(browsertest.Phone)
	v.press("Guide and data")
	v.press("Try next")
	v.press("A customer, picked by name")
	v.Click("#try-search button")
	v.focusOn("Message or command")
	v.Press(kb.Enter)
	v.focusOn("Customer")
	v.Press("77")
	v.WaitText(".options", "As typed")
	v.Screenshots("demo-search-typed")
	v.Press(kb.Escape) // which closes the menu, and not the form
	v.Press("ery")
	v.WaitText(".options", "Sample Nursery (4525)")
	v.Screenshots("demo-search")
	v.Press(kb.ArrowDown + kb.Enter)
	v.Wait(`document.querySelector("[role=combobox]").value === "Sample Nursery (4525)"`)
	v.Type("[role=combobox]", "flor")
	v.WaitText(".options", "Sample Florist (4522)")
	v.Click("[role=option]")
	v.Type("[data-control=amount]", "12")
	v.Type("[data-control=reason]", "SUP-12")
	v.Screenshots("demo-search-picked")
	v.press("Continue")
	v.WaitText("#modal", saysConfirmRequest)
	v.WaitText("#modal", "4522")
}
