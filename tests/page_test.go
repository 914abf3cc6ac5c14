package tests

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/testutil/respondertest"
	"github.com/countersign-bot/countersign/verify"
)

const pageOperations = `
  refund:
    title: Refund a customer
    requesters: supervisors
    approvals: 0
    risk: low
    confirm: link
    params: {amount: {min: 1, max: 500}}
    run: {command: [./record, refund, '{amount}']}
  role:
    title: Grant a role
    requesters: ops
    approvals: {supervisors: 1}
    risk: critical
    start_at: '{start}'
    params: {person: {user: true}, start: {time: true}}
    run: {command: [./record, grant]}
    revert: {after: 90m, command: [./record, revoke]}
  broken: {title: Fail, requesters: ops, approvals: {supervisors: 1}, run: {command: ['false']}}
`

// unreliableNetwork lets a test lose the page's calls, or only their replies, whose address matches a pattern.
const unreliableNetwork = `{
	const real = fetch;
	globalThis.fetch = async (url, options) => {
		if (globalThis.loseCalls?.test(url)) throw new TypeError("the call was lost");
		const response = await real(url, options);
		if (globalThis.loseReplies?.test(url)) throw new TypeError("the reply was lost");
		return response;
	};
}`

// A phone is the newcomer's, with an enrolled passkey, at the page of a running server.
type phone struct {
	*browsertest.Tab
	*site
}

func newPhone(t *testing.T) phone {
	s, tab := phoneSite(t, pageOperations+textOperations[1:])
	tab.BeforeLoad(unreliableNetwork)
	home, _, _ := strings.Cut(s.invite(s.newcomer), "#")
	_, key := respondertest.Enrol(t, tab, home+"#setup")
	s.cli("admin", "enroll", string(s.newcomer.id), key.String())
	return phone{tab, s}
}

// review has the requester ask, and opens the link that the approver is sent.
func (p phone) review(approver *person, command string) (id string) {
	p.t.Helper()
	id = p.requester.ask(command)
	p.Spent()
	p.Follow(linkOf(p.t, approver.hears(saysApprovalWanted, id).Blocks, "Review"))
	p.WaitText("#notes", "Link for")
	return id
}

func (p phone) says(screenshot string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.WaitText("#outcome", text)
	}
	p.WaitOnScreen("#outcome")
	p.Screenshots("page-" + screenshot)
}

func (p phone) wantEffort(what string, want browsertest.Effort) {
	p.t.Helper()
	if got := p.Spent(); got != want {
		p.t.Errorf("%s took %+v, want %+v", what, got, want)
	}
}

// wantAboveTheFold is for a page that has not been scrolled.
func (p phone) wantAboveTheFold(selector string) {
	p.t.Helper()
	if bottom := browsertest.Eval[float64](p.Tab, "scrollY + document.querySelector("+browsertest.Quote(selector)+").getBoundingClientRect().bottom"); bottom > float64(browsertest.Phone.Height) {
		p.t.Errorf("%s ends at %.0f, below the fold", selector, bottom)
	}
}

func TestPageConfirmsWithALink(t *testing.T) {
	p := newPhone(t)
	open := func(amount string) {
		p.newcomer.slash("refund reason=twice amount=" + amount)
		p.Spent()
		p.Follow(linkOf(t, p.newcomer.modal("cs1.").Blocks, "Open the responder"))
		p.WaitText("#just-asked", "Confirm only what you have just asked for")
		p.wantAboveTheFold("#confirm")
	}
	for amount, want := range []browsertest.Effort{{Taps: 3, Keys: 5, Prompts: 1}, {Taps: 2, Prompts: 1}} {
		open(strings.Repeat("1", amount+1))
		p.Screenshots("page-confirm")
		respondertest.Answer(p.Tab, todaysPassword())
		p.says("confirmed", "Confirmed", "has succeeded")
		p.wantEffort("asking", want)
		p.newcomer.modal("Succeeded")
	}

	open("500")
	p.Click("#disown")
	p.says("disowned", "You cancelled the request", "/countersign suspend")
	p.wantEffort("disowning", browsertest.Effort{Taps: 2})
	p.wantRuns("refund 1", "refund 11")
}

func TestPageDenies(t *testing.T) {
	p := newPhone(t)
	const note = "wrong <b>account</b>"
	id := p.review(p.newcomer, deletionOf("1"))
	p.Click("#deny")
	p.Press(note)
	p.Screenshots("page-denial")
	p.Click("#denial-send")
	p.says("denied", "You denied the request")
	p.wantEffort("denying", browsertest.Effort{Taps: 3, Keys: len(note)})
	p.requester.hears(id, note)

	// The server cannot be reached, and then only its reply is lost.
	p.review(p.newcomer, deletionOf("2"))
	p.Exec("loseCalls = /./")
	p.Click("#deny")
	p.Click("#denial-send")
	p.WaitText("#undenied", "nothing was denied. Use Slack")
	p.WaitOnScreen("#undenied")
	p.Screenshots("page-undenied")
	p.Exec("loseCalls = null; loseReplies = /deny/")
	p.Click("#denial-send")
	p.says("denied", "You denied the request")
	if p.Visible("#undenied") {
		t.Error("the page also says that nothing was denied")
	}

	// A colleague approves while the note is being written.
	id = p.review(p.newcomer, deletionOf("3"))
	p.Click("#deny")
	p.super1.approve(id)
	p.WaitText("#undenied", "Nothing was denied")
	p.says("too-late", "Your approval is not needed", "has succeeded")
	p.wantRuns("delete 3")
}

func TestPageFollowsARequest(t *testing.T) {
	p := newPhone(t)
	p.review(p.newcomer, deletionOf("4521"))
	p.wantAboveTheFold("#confirm")
	p.Screenshots("page-first")
	respondertest.Answer(p.Tab, todaysPassword())
	p.says("approved", "Approved", "has succeeded")
	p.wantEffort("the day's first approval", browsertest.Effort{Taps: 3, Keys: 5, Prompts: 1})

	p.review(p.newcomer, "broken reason=test")
	p.Click("#confirm")
	p.says("failed", "Approved, but it failed")
	p.wantEffort("approving", browsertest.Effort{Taps: 2, Prompts: 1})

	id := p.review(p.newcomer, deletionOf("4522"))
	p.Screenshots("page-read")
	p.admin.slash("freeze drill")
	p.WaitText("#forecast", "Countersign is frozen")
	p.Screenshots("page-forecast")
	p.Click("#confirm")
	p.says("frozen", "Approved, but on hold", "Countersign is frozen")
	p.requester.click(p.requester.sees(id, "[Cancel]"), "Cancel")
	p.says("cancelled", "The requester cancelled the request")
	p.wantRuns("delete 4521")
}

func TestPageExplainsWhatWentWrong(t *testing.T) {
	p := newPhone(t)
	id := p.review(p.super2, deletionOf("1"))
	p.WaitText("#stranger", "This link is for U0SUPER2 u0super2")
	p.Screenshots("page-anothers-link")

	// The page has not heard that a colleague was first when Approve is tapped.
	p.Follow(linkOf(t, p.newcomer.hears(saysApprovalWanted, id).Blocks, "Review"))
	p.Text("#notes")
	p.Exec("loseCalls = /status/")
	p.super1.approve(id)
	p.requester.hears(id, "Succeeded")
	p.Exec(`document.getElementById("answer").addEventListener("submit", () => { loseCalls = null })`)
	respondertest.Answer(p.Tab, todaysPassword())
	p.says("colleague", "Your approval is not needed", "has succeeded")

	// Every reply is lost, also beyond the challenge's expiry, although the request runs.
	id = p.review(p.newcomer, deletionOf("2"))
	p.Exec("loseReplies = /./")
	respondertest.Answer(p.Tab, todaysPassword())
	p.WaitText("#unsent", "may or may not have counted")
	p.Screenshots("page-lost")
	p.requester.hears(id, "Succeeded")
	const later = "{ const now = Date.now; Date.now = () => now() + 2 * 3600e3 } 0"
	p.Exec(later)
	p.says("lost-expired", "Your answer may have counted")
	p.Exec("loseReplies = null")
	p.says("approved", "Approved", "has succeeded")

	p.BeforeLoad(later)
	p.Follow(linkOf(t, p.newcomer.hears(saysApprovalWanted, p.requester.ask(deletionOf("3"))).Blocks, "Review"))
	p.says("clock", "This device's clock is ahead")
	p.wantRuns("delete 1", "delete 2")
}

func TestPageShowsNotesAndLocalTimes(t *testing.T) {
	p := newPhone(t)
	browsertest.Call(p.Tab, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kathmandu"})
	start := time.Now().Add(3 * time.Hour).UTC().Truncate(time.Minute)
	local := start.In(time.FixedZone("Kathmandu", 345*60)).Format("15:04") + " GMT+5:45"
	p.review(p.newcomer, "role person=U0BYSTANDER reason=cover start="+start.Format(time.RFC3339))
	for _, text := range []string{"u0bystander", "critical", "1 hour 30 minutes", local} {
		p.WaitText("#notes", text)
	}
	wantText(t, printed(p.Text("#params")), start.Format(time.RFC3339), local)
	p.wantAboveTheFold("#confirm")
	p.Screenshots("page-notes")

	p.SetSize(browsertest.Zoomed)
	p.Wait(`document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll("#facts dd")].every((e) => e.clientWidth > innerWidth * 2 / 3)`)
	p.SetSize(browsertest.Phone)
	respondertest.Answer(p.Tab, todaysPassword())
	p.says("waits", "waits for its start time", local)
}

// meddlingProxy lets a test change the texts in the server's status on their way to the page.
const meddlingProxy = `{
	const real = fetch;
	globalThis.fetch = async (url, options) => {
		const response = await real(url, options);
		if (!/status$/.test(url) || !localStorage.meddle) return response;
		const status = await response.json();
		if (localStorage.meddle === "withhold") delete status.texts;
		else if (status.texts) status.texts.sql.text = "select 1;";
		return Response.json(status);
	};
}`

func TestThePageShowsEveryLineAndAnswersForNoOtherText(t *testing.T) {
	p := newPhone(t)
	p.BeforeLoad(meddlingProxy)
	sql := "update accounts\n\tset name = '<b>Zoë</b>', note = 'a line that is far too long for the narrow screen of a phone'\n\nwhere id = 4521;\n"
	review := func(text string) (pipelineRun, string) {
		p.write("fix.sql", text)
		name := strconv.Itoa(len(text))
		token := strings.TrimSpace(p.cli("admin", "token", "create", "ci"+name, "--operation", "sql_fix", "--holder", "U0SUPER2"))
		run := p.runAs(token, "sql_fix", "--file", "sql=fix.sql")
		return run, linkOf(t, p.newcomer.hears(saysApprovalWanted, run.id).Blocks, "Review")
	}
	run, link := review(sql)
	for meddling, warning := range map[string]string{"withhold": "The server did not send it. Open the request in Slack again", "alter": "is not the one that the challenge covers"} {
		p.Exec("localStorage.meddle = " + browsertest.Quote(meddling))
		p.Follow(link)
		p.WaitText("#withheld", warning)
		if p.Visible("#confirm") || p.Visible("#texts figure") || !p.Visible("#deny-alone") {
			t.Errorf("%s: the page offers Approve, shows a text, or lacks Deny", meddling)
		}
		p.Screenshots("page-text-" + meddling)
	}
	p.Exec("delete localStorage.meddle")
	p.Follow(link)
	p.WaitText("#texts", "<b>Zoë</b>")
	p.Screenshots("page-text")
	respondertest.Answer(p.Tab, todaysPassword())
	run.exits(0)
	p.wantApplied(sql)

	run, link = review(longSQL())
	p.Follow(link)
	p.WaitText("#texts", "-- the last line")
	respondertest.Answer(p.Tab, todaysPassword())
	run.exits(0)
	p.wantApplied(longSQL())
}

func TestSlackAndThePageSayHowMuchOfAPreviewIsCut(t *testing.T) {
	p := newPhone(t)
	id := p.review(p.newcomer, "batch reason=erasures")
	p.WaitText("#facts", "251 more bytes are left out")
	p.Screenshots("page-cut-preview")
	p.bystander.sees(id, "The preview is cut: 251 bytes")
}

// Only a hostile server sends this text, whose one line has more pieces than a browser takes in a call.
func TestThePageSaysWhyItOffersNoAnswerForATextThatItCouldNotDraw(t *testing.T) {
	p := newPhone(t)
	p.write("fix.sql", "select 1;")
	run := p.runAs(p.token("sql_fix"), "sql_fix", "--file", "sql=fix.sql")
	link := linkOf(t, p.newcomer.hears(saysApprovalWanted, run.id).Blocks, "Review")
	p.amend(run.id, func(r *request.Request) { r.Texts["sql"] = verify.NewText(strings.Repeat("\r", 70_000)) })
	p.Follow(link)
	p.WaitText("#withheld", "This browser could not show it. Try another device")
	if p.Visible("#confirm") || p.Visible("#texts figure") {
		t.Error("the page offers Approve, or shows a part of the text")
	}
	p.wantAboveTheFold("#deny-alone")
	p.Screenshots("page-text-undrawn")
	p.Click("#deny-alone")
	p.Click("#denial-send")
	p.WaitText("#outcome", "You denied the request")
}
