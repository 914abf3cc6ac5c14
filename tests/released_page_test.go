package tests

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
)

// A releasedPage is a release's responder page, in the newcomer's browser. It names
// the elements itself, because package respondertest follows the present page.
type releasedPage struct {
	*site
	tab *browsertest.Tab
}

// A page on a static host stays as it is when the server is upgraded.
func TestAReleasedPageAnswersThePresentServer(t *testing.T) {
	t.Parallel()
	forEachRelease(t, firstRelease, func(t *testing.T, r release) {
		if r.number < signingRelease {
			testTypedCodes(hostReleasedPage(t, r))
		} else {
			testLongAnswers(hostReleasedPage(t, r))
		}
	})
}

func hostReleasedPage(t *testing.T, r release) releasedPage {
	s, publicURL, static := publicSite(t, "  purge: {title: Purge, requesters: supervisors, approvals: 0, signed: true, run: {command: [./record, purge]}}\n")
	args := []string{"respond", "--page"}
	if r.number >= signingRelease {
		args = append(args, "--server", publicURL)
	}
	var html string
	s.using(r.binary(t), func() { html = s.cli(args...) })
	static.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, html) })
	tab := browsertest.New(t)
	tab.AddAuthenticator(browsertest.WithPRF)
	return releasedPage{s, tab}
}

// testTypedCodes is for a page that knows no invitations, and can only show a code.
func testTypedCodes(p releasedPage) {
	home, _, _ := strings.Cut(p.invite(p.newcomer), "#")
	p.tab.Follow(home)
	p.tab.Click("#to-setup")
	p.cli("admin", "enroll", string(p.newcomer.id), p.createPasskey()[2])

	id := p.requester.ask(deletionOf("1"))
	p.newcomer.click(p.newcomer.sees(id, "[Approve]"), "Approve")
	p.typeCode()
	p.requester.hears(id, "Succeeded")
	p.wantRuns("delete 1")
}

func testLongAnswers(p releasedPage) {
	// The enrolment takes a typed code.
	p.tab.Follow(p.invite(p.newcomer))
	p.newcomer.slash(strings.Join(p.createPasskey()[1:], " "))
	p.typeCode()
	p.newcomer.hears(saysWasEnrolled)

	// The page posts an approval, and can read the server's reply.
	id := p.requester.ask(deletionOf("1"))
	p.confirm(linkOf(p.t, p.newcomer.hears(id, "[Approve]").Blocks, "Review"))
	p.tab.WaitText("#approved", "Approved")
	p.requester.hears(id, "Succeeded")

	// The requester of a signed operation pastes the page's long answer into Slack.
	p.newcomer.slash("purge reason=erasure")
	p.confirm(p.dialogLink())
	p.tab.Text("#copy-signed")
	p.newcomer.typeCode(browsertest.Eval[string](p.tab, "document.getElementById('long').textContent"), saysCodeAccepted)
	p.newcomer.hears("purge", "Succeeded")
	p.wantRuns("delete 1", "purge")
}

// createPasskey returns the words of the slash command that enrols it.
func (p releasedPage) createPasskey() []string {
	p.tab.Click("#create-passkey")
	return strings.Fields(p.tab.Text("#enrol"))
}

func (p releasedPage) dialogLink() string {
	return linkOf(p.t, p.newcomer.modal("cs1.").Blocks, "Open the responder")
}

func (p releasedPage) confirm(link string) {
	p.tab.Follow(link)
	p.tab.Type("#password", todaysPassword())
	p.tab.Click("#answer button.primary")
}

// typeCode answers the open dialog with the code that the page shows.
func (p releasedPage) typeCode() {
	p.confirm(p.dialogLink())
	p.newcomer.typeCode(strings.Join(strings.Fields(p.tab.Text("#code")), ""), saysCodeAccepted)
}
