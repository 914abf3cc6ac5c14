package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/web"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func (c *client) status(challenge string) api.Status {
	c.t.Helper()
	return read[api.Status](c.sendTo(responder.StatusPath, 200, about(challenge)))
}

func TestThePageHearsWhatWouldHoldARequest(t *testing.T) {
	c := newClient(t)
	c.create(delayed)
	page, r, now := c.open(), c.Await(request.Pending), c.Clock.Now()
	c.Freeze()
	s := c.status(page)
	equal(t, "the notes", fmt.Sprint(*s.Notes), fmt.Sprint(api.Notes{UserName: "Sample U0APPROVE", Risk: "high", LastsSeconds: 86400}))
	s.Notes = nil
	equal(t, "the status", s, api.Status{
		Request: r.ID, Now: now, State: request.Pending, Phase: request.AwaitingApproval, Until: r.Expires,
		Obstacle: request.Frozen, Earliest: now.Add(10 * time.Minute), Missing: 1,
		Part: "wanted", Challenge: request.ChallengeOpen, Open: true, Postable: true, CanDeny: true,
	})
	c.send(200, c.sign(webtest.Approver, page))
	equal(t, "the status after approving", c.status(page), api.Status{
		Request: r.ID, Now: now, State: request.Scheduled, Phase: request.OnHold, Hold: request.Frozen, Obstacle: request.Frozen,
		Part: "approved", Challenge: request.ChallengeAnswered,
	})
}

func TestThePageHearsWhoEndedARequest(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	page := c.open()
	c.post(200, path+"/cancel", "")
	equal(t, "who cancelled", c.status(page).Ending.By, api.Requester)

	path = c.create(deploy)
	page = c.open()
	stopped := read[api.Stopped](c.sendTo(responder.DenyPath, 200, fmt.Sprintf(`{"challenge": %q, "note": "not today"}`, page)))
	equal(t, "the reply", stopped, api.Stopped{Request: c.get(path).ID, State: request.Denied})
	equal(t, "the note", c.get(path).Outcome.Note, "not today")
	equal(t, "the ending", *c.status(page).Ending, api.Ending{At: c.Clock.Now(), By: api.You})
}

func TestAFloodOfThePagesCallsCrowdsOutNoAnswer(t *testing.T) {
	c := newClient(t)
	c.create(deploy)
	page := c.open()
	entered, release := make(chan bool, web.MaxDeviceCalls), make(chan bool)
	c.Faults.Plan(slices.Repeat([]gatetest.Fault{gatetest.After(func() { entered <- true; <-release })}, cap(entered))...)
	statuses := make(chan int)
	call := func(path string) {
		w, req := httptest.NewRecorder(), fromPage(http.MethodPost, pageOrigin, about(page))
		req.URL.Path = path
		c.ServeHTTP(w, req)
		statuses <- w.Code
	}
	for range web.MaxDeviceCalls {
		go call(responder.DenyPath)
		<-entered
	}
	for range web.MaxDeviceQueue - web.MaxDeviceCalls + 1 {
		go call(responder.StatusPath)
	}
	equal(t, "the call with no room", <-statuses, 503)
	c.send(200, c.sign(webtest.Approver, c.open()))
	close(release)
	for range web.MaxDeviceQueue {
		<-statuses
	}
}

func TestADeadLinkSaysWhyAndAGuessLearnsNothing(t *testing.T) {
	c := newClient(t)
	dead := func(link string, texts ...string) {
		t.Helper()
		page := c.visit(410, link).Body.String()
		for _, text := range texts {
			equal(t, page+" has "+text, strings.Contains(page, text), true)
		}
	}
	c.create(deploy)
	r := c.Await(request.Pending)
	link := c.Gate.ApprovalLink(r, webtest.Approver)
	dead(c.Gate.ApprovalLink(r, "U0ADMIN"), "Only members of supervisors")

	guess := c.visit(404, link[:len(link)-1]).Body.String()
	equal(t, "a guess at no request", c.visit(404, strings.Replace(link, string(r.ID), "r-aaaaaaaa", 1)).Body.String(), guess)
	c.Deny("")
	dead(link, "was denied", "must ask again")
	equal(t, "a guess at a dead link", c.visit(404, link[:len(link)-1]).Body.String(), guess)

	c.create(deploy)
	link = c.Gate.ApprovalLink(c.Await(request.Pending), webtest.Approver)
	if err := c.Gate.Host("test").Suspend(t.Context(), webtest.Approver); err != nil {
		t.Fatal(err)
	}
	dead(link, "suspended", "Ask an admin")
}
