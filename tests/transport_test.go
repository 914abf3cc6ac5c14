package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

func statusOf(t testing.TB, request *http.Request) int {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestOnlyASignedFreshRequestOfModestSizeActs(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		url := s.servers[0].url + "/slack/events"
		freeze, err := s.admin.CommandPayload(approvals, "freeze")
		check(t, err)
		contentType, body := freeze.HTTP()
		post := func(body []byte, secret string, age time.Duration, change func(*http.Request)) int {
			request, err := http.NewRequestWithContext(s.ctx(), http.MethodPost, url, bytes.NewReader(body))
			check(t, err)
			request.Header.Set("Content-Type", contentType)
			slacksim.Sign(request.Header, secret, time.Now().Add(-age), body)
			change(request)
			return statusOf(t, request)
		}
		asIs, secret := func(*http.Request) {}, s.sim.SigningSecret
		chunked := func(r *http.Request) { r.ContentLength = -1 }
		if s.opt.mode == config.SocketMode {
			for _, secret := range []string{secret, s.sim.AppToken, ""} {
				if status := post(body, secret, 0, asIs); status != http.StatusNotFound {
					t.Errorf("in Socket Mode the route answers %d", status)
				}
			}
			return
		}

		check(t, s.sim.VerifyURL(s.ctx(), url))
		before := s.cli("audit", "export")
		oversized := []byte(string(body) + "&padding=" + strings.Repeat("x", 1<<20))
		for what, status := range map[string][2]int{
			"unsigned":        {http.StatusUnauthorized, post(body, secret, 0, func(r *http.Request) { r.Header.Del("X-Slack-Signature") })},
			"another secret":  {http.StatusUnauthorized, post(body, "another", 0, asIs)},
			"stale":           {http.StatusUnauthorized, post(body, secret, 6*time.Minute, asIs)},
			"from the future": {http.StatusUnauthorized, post(body, secret, -10*time.Minute, asIs)},
			"altered": {http.StatusUnauthorized, post(bytes.Replace(body, []byte("freeze"), []byte("status"), 1), secret, 0,
				func(r *http.Request) { r.Body = io.NopCloser(bytes.NewReader(body)) })},
			"in the query":       {http.StatusOK, post([]byte("ssl_check=1"), secret, 0, func(r *http.Request) { r.URL.RawQuery = string(body) })},
			"not JSON":           {http.StatusBadRequest, post([]byte("payload=%7B"), secret, 0, asIs)},
			"oversized":          {http.StatusRequestEntityTooLarge, post(oversized, secret, 0, func(r *http.Request) { r.Header.Set("Expect", "100-continue") })},
			"oversized, chunked": {http.StatusRequestEntityTooLarge, post(oversized, secret, 0, chunked)},
		} {
			if status[0] != status[1] {
				t.Errorf("%s: status %d, want %d", what, status[1], status[0])
			}
		}
		if after := s.cli("audit", "export"); after != before {
			t.Errorf("the audit log changed:\n%s", after)
		}
		wantAbsent(t, s.admin.slash("status"), "Frozen")

		post(oversized[:1<<20], secret, time.Minute, chunked) // the same command, within the limits
		wantText(t, s.admin.slash("status"), "Frozen")
	})
}

// This test keeps Slack's three seconds: the simulator objects to a late answer.
func TestMembershipThatSlackIsSlowToConfirmIsANo(t *testing.T) {
	operation := strings.Replace(labelOperation, "requesters: ops", "requesters: supervisors", 1)
	onBothTransports(t, siteOptions{operations: operation}, func(t *testing.T, s *site) {
		s.super2.slash("")
		picker := s.super2.modal("Label something")
		id := s.requester.ask(deletionOf("1"))
		card := s.super1.sees(id, saysWaitingForApproval)
		s.allSent()
		s.sim.Delay("usergroups.list", time.Minute)
		s.restart() // the stored members let nobody approve
		s.sim.Delay("chat.postMessage", time.Minute)

		const why = "could not confirm the members of supervisors"
		chosen := make(chan error, 1)
		go func() {
			_, err := s.super2.Select(t.Context(), picker, "choose", "Label something")
			chosen <- err
		}()
		s.super1.pressRefused(card, "Approve", why)
		check(t, <-chosen)
		s.super2.modal(why)
		s.admin.ask(deletionOf("2")) // needs neither call
	})
}

func TestNoMessageIsLost(t *testing.T) {
	onBothTransports(t, siteOptions{}.lenient(), func(t *testing.T, s *site) {
		s.allSent()
		calls := func(method string) int { return len(s.sim.Calls(method)) }

		// An outage, and a restart in the middle of it.
		s.requester.slash(deletionOf("1"))
		s.requester.challenge()
		s.sim.SetOutage(true)
		posts := calls("chat.postMessage")
		id := s.requester.answer()
		s.eventually("a post to fail", func() bool { return calls("chat.postMessage") > posts })
		s.stopAll()
		s.sim.SetOutage(false)
		s.start()
		card := s.bystander.sees(id, saysWaitingForApproval)
		s.super1.hears(id, saysApprovalWanted)
		s.super2.hears(id, saysApprovalWanted)
		s.allSent()

		// The card is deleted. The simulator allows that through a click's response URL.
		var click struct {
			URL string `json:"response_url"`
		}
		check(t, json.Unmarshal(s.super1.click(card, "Approve").Payload.JSON, &click))
		request, err := http.NewRequestWithContext(s.ctx(), http.MethodPost, click.URL, strings.NewReader(`{"delete_original":true}`))
		check(t, err)
		statusOf(t, request)
		s.sim.Fail("chat.postMessage", slacksim.RateLimited, 1)
		posts = calls("chat.postMessage")
		s.super1.answer()
		s.requester.hears(id, "Succeeded")
		if again := s.bystander.sees(id, "Succeeded"); again.TS == card.TS {
			t.Error("the card was not deleted")
		}
		if after := s.sim.Calls("chat.postMessage")[posts:]; after[len(after)-1].At.Sub(after[0].At) < time.Second {
			t.Error("the bot did not wait for Retry-After")
		}
		s.wantRuns("delete 1")
	})
}

func TestACardFollowsTheBotToANewChannel(t *testing.T) {
	s := servedSite(t, siteOptions{}.lenient())
	id := s.requester.ask(deletionOf("1"))
	review := s.super1.hears(id, saysApprovalWanted)
	s.allSent()
	s.sim.SetChannel(slacksim.Channel{ID: approvals, Name: "approvals", Archived: true})
	s.sim.Join(elsewhere, slacksim.BotUserID)
	s.configure(strings.NewReplacer(string(approvals), string(elsewhere)).Replace)
	s.restart()
	s.super1.click(review, "Approve")
	s.super1.answer()
	_, err := s.bystander.WaitMessage(s.ctx(), elsewhere, id, "Succeeded")
	check(t, err)
}

func TestNobodyIsToldBeforeSlackSaysWhoTheyAre(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{}.lenient())
	s.failLookups(slacksim.Lost, 8) // once for each person told of their enrolment
	s.start()
	s.admin.hears(saysWasEnrolled)
	s.allSent()
	if told := s.guest.Messages(s.guest.DM()); len(told) > 0 {
		t.Errorf("a guest was told: %v", told)
	}
}

func TestSocketModeOutlastsDisconnects(t *testing.T) {
	s := servedSite(t, siteOptions{mode: config.SocketMode}.lenient())
	s.requester.slash(deletionOf("1"))
	s.requester.challenge()

	s.sim.Fail("apps.connections.open", slacksim.Lost, 1)
	s.sim.DropSockets()
	check(t, s.sim.WaitConnected(s.ctx(), 1))
	id := s.requester.answer()

	s.sim.RefreshSockets()
	check(t, s.sim.WaitConnected(s.ctx(), 1))
	s.super1.approve(id)
	s.requester.hears(id, "Succeeded")
	s.wantRuns("delete 1")
	if dials := len(s.sim.Calls("apps.connections.open")); dials != 4 {
		t.Errorf("the bot dialled %d times, want 4", dials)
	}
}

func TestARejectedTokenStopsTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, siteOptions{mode: config.SocketMode})
	wantRejected := func(name, token string) {
		t.Helper()
		var out bytes.Buffer
		cmd := s.command("serve", "--log-level=debug")
		cmd.Env, cmd.Stderr = append(cmd.Env, name+"="+token), &out
		check(t, cmd.Start())
		defer time.AfterFunc(waitTimeout, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("serve ended with %v, want status 1", err)
		}
		wantText(t, &out, name+" was rejected")
		wantAbsent(t, &out, token)
	}
	wantRejected("SLACK_BOT_TOKEN", "xoxb-mistaken")
	wantRejected("SLACK_APP_TOKEN", "xapp-mistaken")
	wantRejected("SLACK_APP_TOKEN", s.sim.BotToken)

	s.opt.mode = config.HTTPMode
	s.configure(nil)
	s.sim.Fail("auth.test", slacksim.Lost, 1) // an outage at start-up must not hide it
	s.sim.Fail("auth.test", "token_revoked", 1000)
	wantRejected("SLACK_BOT_TOKEN", s.sim.BotToken)
}
