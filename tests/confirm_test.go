package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
)

func TestTheDialogFollowsAConfirmationByLinkAndStillTakesACode(t *testing.T) {
	s, publicURL, _ := publicSite(t, `
  ping: {title: Ping, requesters: admins, approvals: 0, risk: low, confirm: link, run: {command: ['true']}}`)
	p := s.admin
	p.slash("ping reason=posted")
	dialog := p.modal("confirm there")
	link := linkOf(t, dialog.Blocks, "Open the responder")
	body := `{"answer": "` + gatetest.LongAnswer(t, p.key, link, time.Now()) + `"}`
	resp, err := http.Post(publicURL+responder.AnswersPath, "application/json", strings.NewReader(body))
	check(t, err)
	check(t, resp.Body.Close())
	p.modal("posted", "Succeeded")
	// A page whose reply was lost shows a code, which may be typed before the dialog has followed.
	wantText(t, p.must(p.SubmitStale(t.Context(), dialog, slacksim.Form{"Code": "12345678"})), "posted", "Succeeded")

	p.hears(p.ask("ping reason=typed"), "Succeeded")
}
