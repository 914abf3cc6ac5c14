package tests

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/testutil/respondertest"
)

// An invitee is the newcomer, with a phone that has passkeys.
type invitee struct {
	*person
	tab *browsertest.Tab
}

func newInvitee(t *testing.T) invitee {
	s, tab := phoneSite(t, "")
	return invitee{s.newcomer, tab}
}

// createPasskey returns the line that the page then shows.
func (p invitee) createPasskey(invitation string) string {
	line, _ := respondertest.Enrol(p.site.t, p.tab, invitation)
	return line
}

// finish sends the line in Slack, and answers with the new key.
func (p invitee) finish(line string) {
	p.tab.WaitOnScreen("[data-copy=enrol]")
	p.tab.Click("[data-copy=enrol]")
	p.slash(strings.TrimPrefix(line, "/countersign "))
	code := respondertest.Code(p.tab, linkOf(p.site.t, p.modal("cs1.").Blocks, "Open the responder"), todaysPassword())
	p.tab.Click("#copy-code")
	p.typeCode(code)
	p.modal("You are enrolled")
}

func TestEnrollingFromAnInvitationAndApprovingWithEmptyStorage(t *testing.T) {
	p := newInvitee(t)
	p.finish(p.createPasskey(p.site.invite(p.person)))
	if got, want := p.tab.Spent(), (browsertest.Effort{Taps: 7, Keys: 5, Prompts: 3}); got != want {
		t.Errorf("enrolling took %+v in the browser, want %+v", got, want)
	}
	p.hears("You are enrolled", saysWasEnrolled)

	// Slack's browser on iOS has the passkey, but none of Safari's storage.
	p.tab.Exec(`new Promise((done) => { localStorage.clear(); indexedDB.deleteDatabase("countersign").onsuccess = () => done() })`)
	id := p.site.requester.ask(deletionOf("1"))
	link := linkOf(t, p.hears(saysApprovalWanted, id).Blocks, "Review")
	p.tab.Follow(link)
	p.tab.WaitText("#confirm", "with a passkey")
	wantAbsent(t, printed(p.tab.Text("#challenge")), "holds no key")
	p.tab.Screenshots("keys-empty-storage")
	respondertest.Approve(p.tab, link, todaysPassword())
	p.site.requester.hears(id, "Succeeded")
}

func TestANewInvitationAfterARevocation(t *testing.T) {
	p := newInvitee(t)
	first := p.createPasskey(p.site.invite(p.person))
	p.finish(first)
	p.site.cli("admin", "revoke", string(p.id), string(p.record().Devices[0].Fingerprint))

	invitation := p.site.invite(p.person)
	second := p.createPasskey(invitation)
	if strings.Fields(second)[2] == strings.Fields(first)[2] {
		t.Fatal("the page offered the revoked key")
	}
	p.tab.Follow(invitation)
	p.tab.WaitText("#enrol", second)
	p.finish(second)
}
