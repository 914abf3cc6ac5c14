package tests

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/browsertest"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/respondertest"
	"github.com/countersign-bot/countersign/verify"
)

func TestFromAnInvitationToApprovingInThreeTaps(t *testing.T) {
	s, tab := phoneSite(t, "")
	p, password := s.newcomer, todaysPassword()

	line, key := respondertest.Enrol(t, tab, s.invite(p))
	p.hears("was invited")
	p.slash(strings.TrimPrefix(line, "/countersign "))
	p.typeCode(respondertest.Code(tab, linkOf(t, p.modal("cs1.").Blocks, "Open the responder"), password), saysCodeAccepted)
	s.bystander.sees(string(key.Fingerprint()), saysWasEnrolled, "An invitation from host:")
	tab.Exec("localStorage.clear()") // as on another day, no password is remembered

	for i, want := range []browsertest.Effort{{Taps: 3, Keys: 5, Prompts: 1}, {Taps: 2, Prompts: 1}} {
		id := s.requester.ask(deletionOf(fmt.Sprint(4521 + i)))
		call := p.hears(saysApprovalWanted, id)
		wantText(t, printed(call.Reading.Notification), "@u0requester asks for account_deletion")
		p.click(call, "Review")
		p.click(call, "Approve") // this dialog is only left open, to follow the result
		p.modal("cs1.")
		if got := respondertest.Approve(tab, linkOf(t, call.Blocks, "Review"), password); got != want {
			t.Errorf("approval %d took %+v, want %+v", i+1, got, want)
		}
		p.modal(saysYouApproved, id)
		s.requester.hears(id, "Succeeded")
		tab.Open(linkOf(t, call.Blocks, "Review"))
		tab.WaitText("h1", "has run")
	}
	s.wantRuns("delete 4521", "delete 4522")
}

// The thief has two Slack accounts and all that is in them, and a third person's invitation.
func TestWithoutADeviceALinkAndAnAccountDoNothing(t *testing.T) {
	s, publicURL, _ := publicSite(t, "")
	id := s.requester.ask(deletionOf("1"))
	call := s.super1.hears(saysApprovalWanted, id)
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	open := func() string {
		resp, err := browser.Get(linkOf(t, call.Blocks, "Review"))
		check(t, err)
		defer resp.Body.Close()
		return resp.Header.Get("Location")
	}
	post := func(answer string, want int) {
		resp, err := browser.Post(publicURL+responder.AnswersPath, "application/json", strings.NewReader(fmt.Sprintf(`{"answer": %q}`, answer)))
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != want {
			t.Errorf("status %d, want %d: %s", resp.StatusCode, want, body)
		}
	}

	thiefsKey := newKey()
	forged := gatetest.LongAnswer(t, thiefsKey, open(), time.Now())
	var flood sync.WaitGroup
	for range 30 {
		flood.Go(func() { post(forged, http.StatusForbidden) })
	}
	wantText(t, s.super1.slash("status"), saysNotLocked)
	flood.Wait()

	invitation, err := verify.ParseInvitation(s.invite(s.newcomer))
	check(t, err)
	s.super1.slash(strings.TrimPrefix(invitation.Line(thiefsKey.Public()), "/countersign "))
	s.super1.modal("fits no open invitation")

	// They send the owner a link to a request of their own, and the owner's device answers it.
	s.requester.slash(deletionOf("666"))
	post(gatetest.LongAnswer(t, s.requester.key, linkOf(t, s.requester.modal("cs1.").Blocks, "Open the responder"), time.Now()), http.StatusForbidden)

	if n := len(s.logged(audit.WrongCode)) + len(s.logged(audit.Approved)); n > 0 || len(s.logged(audit.Verified)) != 1 || len(s.super1.record().Devices) != 1 {
		t.Fatal("the thief has changed something")
	}

	// The owner's page could not post, so they paste its long answer.
	long := gatetest.LongAnswer(t, s.super1.key, open(), time.Now())
	s.super1.click(call, "Approve")
	s.super1.modal("cs1.")
	wantText(t, s.super1.submit(slacksim.Form{"Code": long}), saysCodeAccepted)
	s.requester.hears(id, "Succeeded")
	post(long, http.StatusOK)
	s.wantRuns("delete 1")
}
