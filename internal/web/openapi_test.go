package web_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/web"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/verify"
)

func description(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func sameSet(t *testing.T, what string, actual, described []string) {
	t.Helper()
	if slices.Sort(actual); !slices.Equal(actual, slices.Sorted(slices.Values(described))) {
		t.Errorf("%s:\n  real      %q\n  described %q", what, actual, slices.Sorted(slices.Values(described)))
	}
}

func TestDescriptionHasExactlyTheMembers(t *testing.T) {
	schemas := description(t).Components.Schemas
	for _, body := range []any{api.Operations{}, api.Operation{}, api.Param{}, api.Draft{}, api.Request{}, api.Approval{}, api.Outcome{}, api.Grant{}, api.Claim{}, api.Result{}, api.Accepted{}, api.Status{}, api.Ending{}, api.Notes{}, api.Secret{}, verify.Text{}, api.Stopped{}, api.Failure{}, api.Error{}} {
		var all, always []string
		typ := reflect.TypeOf(body)
		for field := range typ.Fields() {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
			if all = append(all, name); !optional {
				always = append(always, name)
			}
		}
		schema := schemas[typ.Name()].Value
		sameSet(t, "members of "+typ.Name(), all, slices.Collect(maps.Keys(schema.Properties)))
		sameSet(t, "required members of "+typ.Name(), always, schema.Required)
	}
}

// TestDescriptionHasExactlyTheAnswers brings about every described answer of
// every route, and validates each exchange.
func TestDescriptionHasExactlyTheAnswers(t *testing.T) {
	c, doc := newClient(t), description(t)
	seen := validateExchanges(c, doc)
	listsOperations(c)
	stray, spent := deviceAnswers(c), pageAsks(c)
	serverRuns(c)
	callerRuns(c)
	c.Freeze()
	c.post(423, "", deploy)
	everyRouteFails(c, stray, spent)

	var routes, answers []string
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			routes = append(routes, method+" "+path)
			for status := range op.Responses.Map() {
				answers = append(answers, op.OperationID+" "+status)
			}
		}
	}
	sameSet(t, "routes", web.APIRoutes(), routes)
	sameSet(t, "answers", slices.Collect(maps.Keys(seen)), answers)
}

func validateExchanges(c *client, doc *openapi3.T) (seen map[string]bool) {
	router, err := legacy.NewRouter(doc)
	if err != nil {
		c.t.Fatal(err)
	}
	seen = map[string]bool{}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	c.observe = func(req *http.Request, body string, a answer) {
		c.t.Helper()
		route, params, err := router.FindRoute(req)
		if err != nil {
			c.t.Fatalf("%s %s: %v", req.Method, req.URL, err)
		}
		seen[fmt.Sprint(route.Operation.OperationID, " ", a.Code)] = true
		req.Body = io.NopCloser(strings.NewReader(body))
		in := &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route, Options: options}
		malformed := a.Code == http.StatusBadRequest || a.Code == http.StatusRequestEntityTooLarge
		if err := openapi3filter.ValidateRequest(c.t.Context(), in); (err != nil) != malformed {
			c.t.Errorf("%s %s got %d, but the description says: %v", req.Method, req.URL, a.Code, err)
		}
		out := &openapi3filter.ResponseValidationInput{RequestValidationInput: in, Status: a.Code, Header: a.Header(), Options: options}
		if err := openapi3filter.ValidateResponse(c.t.Context(), out.SetBodyBytes(a.Body.Bytes())); err != nil {
			c.t.Errorf("%s %s: %v", req.Method, req.URL, err)
		}
	}
	return seen
}

func listsOperations(c *client) {
	var listed []string
	for _, op := range read[api.Operations](c.call(200, http.MethodGet, api.OperationsPath, "")).Operations {
		listed = append(listed, fmt.Sprint(op.Name, " ", op.Caller, " ", len(op.Params)))
	}
	equal(c.t, "the operations", strings.Join(listed, ", "), "print false 2, deploy true 0, brief true 0, delayed true 0")
}

func callerRuns(c *client) {
	path := c.create(delayed)
	c.post(409, path+"/claim", "")
	c.Approve()
	equal(c.t, "claimable in the veto window", c.get(path).Claimable, false)
	equal(c.t, "Retry-After", c.post(429, path+"/claim", "").Header().Get("Retry-After"), "600")
	c.Clock.Advance(10 * time.Minute)
	r := c.get(path)
	equal(c.t, "claimable", r.Claimable, true)
	equal(c.t, "the preview", r.Preview, "3 hosts")
	c.post(409, path+"/result", `{"exit_status": 0}`)
	equal(c.t, "the claim", read[api.Claim](c.post(200, path+"/claim", "")), api.Claim{ID: r.ID, TimeoutSeconds: 3600})
	c.post(409, path+"/claim", "")
	c.post(409, path+"/cancel", "")
	c.post(400, path+"/result", `{}`)
	c.post(413, path+"/result", strings.Repeat(" ", web.MaxBody+1))
	c.post(200, path+"/result", `{"exit_status": 0}`)
	r = read[api.Request](c.post(200, path+"/result", `{"exit_status": 0}`))
	equal(c.t, "the state", r.State, request.Succeeded)
	equal(c.t, "the revert's time", r.Grant.Due, c.Clock.Now().Add(24*time.Hour))
	c.post(409, path+"/result", `{"exit_status": null}`)

	equal(c.t, "the state", read[api.Request](c.post(200, c.create(deploy)+"/cancel", "")).State, request.Cancelled)
}

func serverRuns(c *client) {
	draft := printing(`"accounts": ["a1", 12345678901234567890], "mode": 7`)
	c.post(201, "", draft, api.KeyHeader, "ticket 88")
	c.post(409, "", deploy, api.KeyHeader, "ticket 88")
	c.Approve()
	c.Await(request.Succeeded)
	again := read[api.Request](c.post(200, "", draft, api.KeyHeader, "ticket 88"))
	equal(c.t, "the output", again.Outcome.Output, "7 a1 12345678901234567890\x1b[2J\n")
	equal(c.t, "the cooldown's end", c.post(429, "", draft).failure().RetryAt, c.Clock.Now().Add(time.Hour))
	c.post(400, "", `{"operation": "print"}`)
	c.post(400, "", deploy, api.KeyHeader, strings.Repeat("k", 256))
	c.post(403, "", strings.Replace(deploy, "deploy", "other", 1))
	c.post(413, "", strings.Repeat(" ", web.MaxBody+1))
}

// deviceAnswers returns a body whose answer is to a challenge that has expired.
func deviceAnswers(c *client) (stale string) {
	path := c.create(deploy)
	stale = c.sign(webtest.Approver, c.open())
	c.Clock.Advance(5 * time.Minute)
	c.send(409, stale)
	c.send(200, c.sign(webtest.Approver, c.open()))
	c.send(403, stale)
	c.send(400, `{"answer": 7}`)
	c.send(413, strings.Repeat(" ", 5000))
	c.post(200, path+"/cancel", "")
	return stale
}

func everyRouteFails(c *client, stray, spent string) {
	devices := func(status int) {
		c.send(status, stray)
		c.sendTo(responder.StatusPath, status, spent)
		c.sendTo(responder.DenyPath, status, spent)
	}
	each := func(path string, status int, headers ...string) {
		c.t.Helper()
		if status != http.StatusNotFound {
			c.post(status, "", deploy, headers...)
			c.call(status, http.MethodGet, api.OperationsPath, "", headers...)
		}
		c.call(status, http.MethodGet, path, "", headers...)
		c.post(status, path+"/cancel", "", headers...)
		c.post(status, path+"/claim", "", headers...)
		c.post(status, path+"/result", `{"exit_status": 1}`, headers...)
	}
	path := "/" + string(c.Requests()[0].ID)
	each("/r-aaaaaaaa", 404)
	each(path, 404, "Authorization", "bearer "+c.NewToken("another"))
	each(path, 401, "Authorization", "")
	each(path, 401, "Authorization", "Basic "+c.Token)
	each(path, 401, "Authorization", "Bearer "+c.Token+"A")
	c.CloseDatabase()
	each(path, 503)
	devices(503)
	c.Faults.Store = nil // any use of it now panics
	each(path, 500)
	devices(500)
}

// pageAsks returns a body whose challenge is of a request that is over.
func pageAsks(c *client) (spent string) {
	c.create(deploy)
	spent = about(c.open())
	c.sendTo(responder.StatusPath, 200, spent)
	c.sendTo(responder.DenyPath, 200, spent)
	c.sendTo(responder.DenyPath, 409, spent)
	c.sendTo(responder.StatusPath, 200, spent)
	for _, path := range []string{responder.StatusPath, responder.DenyPath} {
		c.sendTo(path, 403, about("cs1.e30"))
		c.sendTo(path, 400, `{"challenge": 7}`)
		c.sendTo(path, 413, strings.Repeat(" ", 17<<10))
	}
	c.sendTo(responder.DenyPath, 400, `{"challenge": "cs1.e30", "note": 7}`)
	return spent
}
