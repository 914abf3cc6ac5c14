package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/web"
)

const pageOrigin = "https://page.example.com"

func (c *client) visit(status int, address string) answer {
	c.t.Helper()
	return expect(c.t, c.Site, httptest.NewRequest(http.MethodGet, address, nil), status)
}

// open follows the approver's link to the pending request, and returns where that leads.
func (c *client) open() string {
	c.t.Helper()
	return c.visit(http.StatusSeeOther, c.Gate.ApprovalLink(c.Await(request.Pending), webtest.Approver)).Header().Get("Location")
}

func (c *client) sign(device gate.UserID, challenge string) (body string) {
	return fmt.Sprintf(`{"answer": %q}`, gatetest.LongAnswer(c.t, gatetest.Device(device), challenge, c.Clock.Now()))
}

func fromPage(method, origin, body string) *http.Request {
	req := httptest.NewRequest(method, responder.AnswersPath, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Origin", origin)
	return req
}

// send posts as the page does, which must be allowed to read every reply.
func (c *client) send(status int, body string) answer {
	c.t.Helper()
	return c.sendTo(responder.AnswersPath, status, body)
}

func about(challenge string) (body string) { return fmt.Sprintf(`{"challenge": %q}`, challenge) }

func (c *client) sendTo(path string, status int, body string) answer {
	c.t.Helper()
	req := fromPage(http.MethodPost, pageOrigin, body)
	req.URL.Path = path
	a := expect(c.t, c.Site, req, status)
	equal(c.t, "the allowed origin", a.Header().Get("Access-Control-Allow-Origin"), pageOrigin)
	if c.observe != nil {
		c.observe(req, body, a)
	}
	return a
}

func TestOnlyThePageMayCallFromABrowser(t *testing.T) {
	c := newClient(t)
	for origin, want := range map[string]string{pageOrigin: pageOrigin, pageOrigin + ".evil.example": "", "http://page.example.com": "", "null": ""} {
		h := expect(t, c.Site, fromPage(http.MethodOptions, origin, ""), http.StatusNoContent).Header()
		equal(t, "allowed for "+origin, h.Get("Access-Control-Allow-Origin"), want)
		equal(t, "allowed headers", h.Get("Access-Control-Allow-Headers"), "Content-Type")
	}
	c.send(413, strings.Repeat(" ", web.MaxBody+1))
	equal(t, "allowed on another route", c.post(201, "", deploy, "Origin", pageOrigin).Header().Get("Access-Control-Allow-Origin"), "")
}

func TestALinkAndItsAnswers(t *testing.T) {
	c := newClient(t)
	c.create(deploy)
	link, page := c.Gate.ApprovalLink(c.Await(request.Pending), webtest.Approver), c.open()
	key := gatetest.Device(webtest.Approver).Public().Fingerprint()
	equal(t, "leads to the page", strings.HasPrefix(page, "https://Page.example.com:443/respond?keys="+string(key)+"#cs1."), true)
	c.visit(404, strings.Replace(link, string(webtest.Approver), "U0ADMIN", 1))

	refusal := c.send(403, c.sign("thief", page)).Body.String()
	equal(t, "the reply to nonsense", c.send(403, `{"answer": "12345678"}`).Body.String(), refusal)
	right := c.sign(webtest.Approver, page)
	equal(t, "the reply to a repeat", c.send(200, right).Body.String(), c.send(200, right).Body.String())

	dead := c.visit(410, link).Body.String()
	equal(t, "a dead link shows the state alone", strings.Contains(dead, "needs no more approvals") && !strings.Contains(strings.ToLower(dead), "deploy"), true)

	c.Reconfigure("public_url:", "#")
	c.visit(404, link)
	expect(t, c.Site, fromPage(http.MethodPost, pageOrigin, right), http.StatusNotFound)
}

func TestAFloodWaitsInARoomOfItsOwn(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	wrong := c.sign("thief", c.open())
	entered, release := make(chan bool, web.MaxDeviceCalls+1), make(chan bool)
	c.Faults.Plan(slices.Repeat([]gatetest.Fault{gatetest.After(func() { entered <- true; <-release })}, cap(entered))...)
	statuses := make(chan int)
	for range web.MaxDeviceQueue + 1 {
		go func() {
			w := httptest.NewRecorder()
			c.ServeHTTP(w, fromPage(http.MethodPost, pageOrigin, wrong))
			statuses <- w.Code
		}()
	}
	equal(t, "the call with no room", <-statuses, 503)
	for range web.MaxDeviceCalls {
		<-entered
	}
	c.get(path)
	c.Approve()
	equal(t, "further writers", len(entered), 0)
	close(release)
	for range web.MaxDeviceQueue {
		<-statuses
	}
}

func TestAPublicPathWorksWhetherOrNotTheProxyStripsIt(t *testing.T) {
	c := newClient(t)
	for _, path := range []string{"/tools/countersign", "/api", "/r"} {
		const host = "https://countersign.example.com"
		c.Reconfigure(host, host+path+"/")
		for _, kept := range []string{path, ""} {
			req := c.request(http.MethodPost, "", strings.NewReader(deploy))
			req.URL.Path = kept + req.URL.Path
			expect(t, c.Site, req, http.StatusCreated)
			link := strings.TrimPrefix(c.Gate.ApprovalLink(c.Await(request.Pending), webtest.Approver), host)
			c.visit(http.StatusSeeOther, kept+link)
			c.visit(http.StatusOK, kept+"/respond")
			c.sendTo(kept+responder.AnswersPath, http.StatusBadRequest, "{}")
			c.visit(http.StatusNotFound, kept+"/other/respond")
			c.Deny("")
		}
	}
}
