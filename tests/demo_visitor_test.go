package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

// A demoVisitor has a demo of their own open. The test fails if the page
// reports an error, opens a dialog or asks anybody else for anything.
type demoVisitor struct {
	*browsertest.Tab
	t   *testing.T
	url string
}

func visitDemo(t *testing.T) demoVisitor {
	t.Parallel()
	v := demoVisitor{browsertest.New(t), t, startDemo(t)}
	t.Cleanup(func() {
		foreign := slices.DeleteFunc(v.Requests(), func(url string) bool { return strings.HasPrefix(url, v.url+"/") || strings.HasPrefix(url, "data:") })
		if len(foreign)+len(v.Dialogs())+len(v.Errors()) > 0 {
			t.Errorf("requests %q, dialogs %q, errors %q", foreign, v.Dialogs(), v.Errors())
		}
	})
	v.Open(v.url)
	v.Text("[data-person][aria-pressed=true]")
	return v
}

// be opens the workspace, unless it is open, as a sample person.
func (v demoVisitor) be(handle string) {
	v.t.Helper()
	if !v.Visible("#people") {
		v.Open(v.url)
	}
	button := fmt.Sprintf("[data-person=%s]", handle)
	v.Click(button)
	v.Text(button + "[aria-pressed=true]")
}

// labelled is an expression for the last control with a label that is within reach.
func labelled(label string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("a, button, summary, input, select, textarea")].findLast(e =>
		e.checkVisibility() && !e.closest("[inert]") && (e.ariaLabel ?? e.firstChild?.textContent) === %s)`, browsertest.Quote(label))
}

func (v demoVisitor) press(label string) {
	v.t.Helper()
	v.Exec(`document.querySelector("[data-target]")?.removeAttribute("data-target")`)
	v.Wait(labelled(label) + `?.toggleAttribute("data-target", true)`)
	v.Click("[data-target]")
}

// pressIn chooses a button of the newest message that has both it and the text.
func (v demoVisitor) pressIn(text, label string) {
	v.t.Helper()
	v.Wait(fmt.Sprintf(`((button) => button && !button.click())([...document.querySelectorAll("#feed .message :is(a, button)")].findLast(e =>
		e.textContent === %s && e.closest(".message").textContent.includes(%s)))`, browsertest.Quote(label), browsertest.Quote(text)))
}

func (v demoVisitor) command(text string) {
	v.t.Helper()
	v.Type("#typed", "/countersign "+text+kb.Enter)
}

func (v demoVisitor) closeModal() {
	v.t.Helper()
	v.press("Close")
	v.Wait(`document.getElementById("overlay").hidden`)
}

func (v demoVisitor) focusOn(label string) {
	v.t.Helper()
	v.Wait("document.activeElement === " + labelled(label))
}

// tabTo reaches a control with the Tab key alone.
func (v demoVisitor) tabTo(target string) {
	v.t.Helper()
	v.Wait(target)
	for range 80 {
		if browsertest.Eval[bool](v.Tab, "document.activeElement === "+target) {
			return
		}
		v.Press(kb.Tab)
	}
	v.t.Fatalf("the Tab key never reaches %s", target)
}

// answerOnDevice uses the keyboard, and relies on where the page puts the focus.
func (v demoVisitor) answerOnDevice(shown, screenshot string) {
	v.t.Helper()
	v.focusOn("Open the responder")
	v.Press(kb.Enter)
	v.WaitText("#device-payload", shown)
	v.Wait(`document.activeElement.id === "password"`)
	v.Press(todaysPassword() + kb.Enter)
	v.focusOn("Type it into Slack")
	v.Screenshots(screenshot)
	v.Press(kb.Enter)
	v.focusOn("Code")
	v.Press(kb.Enter)
	v.WaitText("#modal", saysCodeAccepted)
}

// approveOnDevice is for a device that is open, and posts its answer.
func (v demoVisitor) approveOnDevice(shown, screenshot string) {
	v.t.Helper()
	v.WaitText("#device-payload", shown)
	v.Wait(`document.activeElement.id === "password"`)
	v.Press(todaysPassword())
	v.Screenshots(screenshot)
	v.Press(kb.Enter)
}

// answerWithPasskey follows the modal's link in this tab, which has the authenticator.
func (v demoVisitor) answerWithPasskey(handle, shown string) {
	v.t.Helper()
	v.Wait(labelled("Open the responder"))
	v.Open(browsertest.Eval[string](v.Tab, labelled("Open the responder")+".href"))
	v.WaitText("#details", shown)
	v.Type("#password", todaysPassword()+kb.Enter)
	code := strings.Join(strings.Fields(v.Text("#code")), "")
	requests := slices.DeleteFunc(v.Requests(), func(url string) bool {
		return strings.HasPrefix(url, "data:") || url == v.url+responder.StatusPath
	})
	if last := requests[len(requests)-1]; !strings.HasPrefix(last, v.url+"/respond") {
		v.t.Errorf("the responder asked for %s", last)
	}
	v.be(handle)
	v.Type("[data-control=code]", code+kb.Enter)
	v.WaitText("#modal", saysCodeAccepted)
}
