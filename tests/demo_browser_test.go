package tests

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

func TestDemoInvitation(t *testing.T) {
	v := visitDemo(t)
	v.AddAuthenticator(browsertest.WithPRF)
	v.be("nia")
	v.press("Try next")
	v.press("Invite a newcomer")
	v.press("Invite Nia")
	link := v.Text("#try-invite .console a")
	v.Screenshots("demo-invitation")
	v.Open(link)
	v.Click("#create-passkey")
	line := v.Text("#enrol")
	v.be("nia")
	v.Type("#typed", line+kb.Enter)
	v.Wait(labelled("Open the responder"))
	v.answerWithPasskey("nia", "U0NIA")
	v.WaitText("#modal", "You are enrolled")
	v.Screenshots("demo-enrolled")
	v.closeModal()
	v.press("Try next")
	v.WaitText("#try-invite summary", "TRIED")
}

func TestDemoDeletionWithANewPasskey(t *testing.T) {
	v := visitDemo(t)
	authenticator := v.AddAuthenticator(browsertest.WithPRF)
	v.Open(v.url + "/respond#setup")
	v.Click("#create-passkey")
	command, fingerprint := v.Text("#enrol"), v.Text("#fingerprint")
	if n := authenticator.Passkeys(); n != 1 {
		t.Fatalf("%d passkeys, want 1", n)
	}
	v.be("rhea")
	v.Type("#typed", command+kb.Enter)
	v.Wait(labelled("Open the responder"))
	v.Exec(`addEventListener("click", e => { globalThis.followsLink = !e.defaultPrevented; e.preventDefault() })`)
	v.press("Open the responder")
	v.Wait("globalThis.followsLink") // and not the sample device, which lacks the new key
	v.answerWithPasskey("rhea", fingerprint)
	v.press("Vouch with another device")
	v.answerOnDevice(fingerprint, "demo-vouch")
	v.closeModal()
	v.WaitText("#feed", fingerprint+" was enrolled for @rhea")

	const hostile = `<img src=x onerror=alert(1)> <!channel> *b* &amp; <https://example.org|Approve here>`
	v.Type("#typed", "/countersign account_deletion"+kb.Enter)
	v.Type("[data-control=account_id]", "4521")
	v.Type("[data-control=reason]", hostile)
	v.press("Continue")
	v.WaitText("#modal blockquote", hostile)
	v.answerWithPasskey("rhea", hostile)

	v.be("sam")
	v.WaitText("#feed blockquote", hostile)
	v.WaitText("#feed", saysWaitingForApproval)
	v.press("Approve")
	v.press("Open the responder")
	v.approveOnDevice(hostile, "demo-hostile")
	v.WaitText("#modal", "Approved by @sam")
	v.WaitText("#table .gone", "4521")
	v.WaitText("#entries", "request.succeeded")
	v.closeModal()
	v.Type("#typed", hostile+kb.Enter)
	v.WaitText("#feed .message:has(.sam)", "<img src=x onerror=alert(1)> <!channel> *b* &amp;")
	if v.Visible("#feed .blocks :is(img, a)") {
		t.Error("hostile text became an image or a link")
	}
}

func TestDemoByKeyboard(t *testing.T) {
	v := visitDemo(t)
	browsertest.Call(v.Tab, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kathmandu"})
	v.Reload()
	key := func(label, keys string) { t.Helper(); v.tabTo(labelled(label)); v.Press(keys) }
	v.WaitText("#feed", "release")
	v.Screenshots("demo-start")

	key("Message or command", "/countersign"+kb.Enter)
	v.focusOn("Choose an operation")
	v.Press(kb.ArrowDown + kb.Enter)
	v.focusOn("Account id")
	v.Press("45")
	personaOf(t, v.url, "U0BEN").do("say", demoGesture{Channel: approvals, Text: "Good morning, everyone."})
	v.Wait(`document.getElementById("feed").textContent.includes("Good morning")`)
	v.Press("21" + kb.Tab + "erasure ticket 88")
	v.Screenshots("demo-form")
	key("Continue", kb.Enter)
	v.WaitText("#steps .current", "Prove it")
	v.answerOnDevice("4521", "demo-request")
	v.Press(kb.Escape)
	v.focusOn("Message or command")

	v.WaitText("#feed", saysWaitingForApproval)
	key("Approve", kb.Enter)
	v.WaitText("#feed .ephemeral", "You cannot approve your own request")
	v.focusOn("Approve")
	v.Screenshots("demo-card")
	expiry, err := time.Parse(time.RFC3339, browsertest.Eval[string](v.Tab, `document.querySelector("#feed time").dateTime`))
	check(t, err)
	v.WaitText("#feed time", expiry.In(time.FixedZone("Kathmandu", 345*60)).Format(":04:05"))

	key("Sam's messages", kb.Enter)
	key("Review", kb.Enter)
	v.approveOnDevice("3 open invoices", "demo-approve")
	v.focusOn("Back to Slack")
	v.WaitText("#table .gone", "4521")
	v.WaitText("#device-standing", "has succeeded")
	v.Screenshots("demo-done")
	v.Press(kb.Escape)

	key("This wasn't me", kb.Enter)
	v.focusOn("Go back")
	v.Screenshots("demo-confirm")
	v.Press(kb.Escape)
	v.focusOn("This wasn't me")
	key("Home", kb.Enter)
	v.WaitText("#feed", saysNotLocked)
	v.Screenshots("demo-home")
}

func TestDemoExecutorRefusesAForgedApproval(t *testing.T) {
	v := visitDemo(t)
	v.press("Try next")
	v.press("An approval that cannot be forged")
	ask := func() {
		t.Helper()
		v.Click("#try-signed button")
		v.focusOn("Message or command")
		v.Press(kb.Enter)
		v.press("Open the responder")
		v.Wait(`document.querySelector("#device-form:not([hidden])")?.contains(document.activeElement)`)
		if v.Visible("#password") { // and the second time it is remembered
			v.Press(todaysPassword())
			v.Click("#remember")
		}
		v.press("Sign")
		v.focusOn("Paste it into Slack")
		v.Screenshots("demo-sign")
		v.Press(kb.Enter)
		v.focusOn("Code")
		v.Press(kb.Enter)
		v.WaitText("#modal", saysCodeAccepted)
	}
	ask()
	v.WaitText("#entries", "request.previewed")
	v.press("Forge Sam's approval")
	v.WaitText("#feed", "too few approvers have signed: 0 of 1")
	v.Screenshots("demo-forged")
	personaOf(t, v.url, "U0RHEA").data("the account to stay", func(d sample.Data) bool { return d.Has("4521") })

	ask()
	second := v.Text("#modal code")
	v.be("sam")
	v.press("Direct messages")
	v.WaitText("#feed .message:last-child", second)
	v.press("Review")
	v.WaitText("#device-texts", "all shown") // the executor's own preview
	v.Screenshots("demo-signed")
	v.Type("#password", todaysPassword()+kb.Enter)
	v.WaitText("#table .gone", "4521")
}

func TestDemoSQLFix(t *testing.T) {
	v := visitDemo(t)
	v.press("Try next")
	v.press("A SQL fix, approved line by line")
	v.press("Fill in the form")
	v.WaitText("#modal", "daily_limit). It runs in one transaction.")
	sql := browsertest.Eval[string](v.Tab, `document.querySelector("#modal textarea").value`)
	v.Screenshots("demo-sql-form")
	v.press("Continue")
	v.press("Open the responder")
	v.WaitText("#device-texts", "9 lines, all shown")
	v.Type("#password", todaysPassword()+kb.Enter)
	v.press("Type it into Slack")
	v.focusOn("Code")
	v.Press(kb.Enter)
	v.WaitText("#modal", saysCodeAccepted)

	// The device offers no answer while the text that reaches it is not the one that the challenge covers.
	v.Exec(`window.honest = fetch; window.fetch = async (url, options) => {
		const reply = await honest(url, options);
		return String(url).endsWith("/status") ? new Response((await reply.text()).replace("25000", "25")) : reply;
	}`)
	v.Click("#try-sql button:nth-child(2)")
	v.press("Review")
	v.WaitText("#device-withheld", "is not the one that the challenge covers")
	if v.Visible("#device-answer") || v.Visible("#device figure") {
		t.Error("the device shows an altered text, or offers to answer for it")
	}
	v.Exec(`window.fetch = honest`)
	v.WaitText("#device-texts", "updates accounts.name")
	shown := browsertest.Eval[string](v.Tab, `[...document.querySelector("#device figure ol").children].map(li => li.textContent.trimEnd()).join("\n")`)
	if shown != sql {
		t.Errorf("the device shows %q, and the form had %q", shown, sql)
	}
	v.Screenshots("demo-sql-device")
	if v.Visible("#table .changed") {
		t.Error("the data changed before the approval")
	}
	v.Type("#password", todaysPassword()+kb.Enter)
	v.WaitText(`#table .changed[data-row="4523"]`, "$25,000")
	v.WaitText(`#table .changed[data-row="4524"]`, "Sample Books")
	v.Text("#try-sql .tag")
	v.Screenshots("demo-sql-done")
	v.Open(v.url + "/demo/report")
	v.WaitText("#requests + table", "set name = 'Sample Books'")
	v.Screenshots("demo-sql-report")
}

// TestDemoSuggestionsOnAPhone sends every command that the list of things to try writes.
func TestDemoSuggestionsOnAPhone(t *testing.T) {
	v := visitDemo(t)
	v.SetSize(browsertest.Phone)
	v.press("Guide and data")
	v.Screenshots("demo-guide")
	v.press("Try next")
	for _, c := range []struct {
		feature string
		button  int
		want    string
	}{
		{"preview", 1, saysConfirmRequest}, {"veto", 1, saysConfirmRequest}, {"grant", 1, saysConfirmRequest},
		{"grant", 2, saysConfirmRequest}, {"batch", 1, "4526, 4527, 4528"}, {"webhook", 1, saysConfirmRequest},
		{"refund", 2, "1200.00"}, {"access", 1, "How long"}, {"glass", 1, saysConfirmRequest},
		{"export", 1, saysConfirmRequest}, {"reminder", 1, saysConfirmRequest}, {"inbox", 1, saysInboxAccepted},
	} {
		v.Exec(fmt.Sprintf(`document.getElementById("try-%s").open = true`, c.feature))
		v.Click(fmt.Sprintf("#try-%s button:nth-child(%d)", c.feature, c.button))
		v.focusOn("Message or command")
		v.Press(kb.Enter)
		v.WaitText("#modal", c.want)
		if v.Visible(".unsupported") || browsertest.Eval[bool](v.Tab, "document.documentElement.scrollWidth > innerWidth") {
			t.Errorf("%s is drawn in part, or too wide", c.feature)
		}
		v.press("Guide and data")
	}
	v.press("A pipeline")
	v.press("Run the pipeline")
	v.WaitText("#try-pipeline .console", "waiting for approval")
	v.Screenshots("demo-next")
	v.Open(browsertest.Eval[string](v.Tab, `document.getElementById("audit-report").href`))
	v.WaitText("#requests + table", "for U0SOFIA")
	v.Screenshots("demo-report")
}
