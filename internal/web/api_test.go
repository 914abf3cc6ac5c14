package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/gatetest"
	"github.com/countersign-bot/countersign/internal/web"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func TestBadDraftsAreRefusedWithoutAnEcho(t *testing.T) {
	c := newClient(t)
	for _, tc := range []struct{ body, field, message string }{
		{``, "", "not valid JSON"},
		{`{"operation": hunter2}`, "", "at byte 15"},
		{deploy + `{}`, "", "not valid JSON"},
		{strings.Repeat("[", 100_000), "", "not valid JSON"},
		{`null`, "", "must be a JSON object"},
		{`["hunter2"]`, "", "must be a JSON object"},
		{"{\"reason\": \"\xff\"}", "", "not UTF-8"},
		{`{"reason": "a", "re\u0061son": "hunter2"}`, "", "repeats no name"},
		{`{"hunter2": 1}`, "", "only these members"},
		{`{"operation": "deploy", "Reason": "a"}`, "", "only these members"},
		{`{"reason": "a"}`, "operation", "required"},
		{`{"operation": "deploy", "reason": null}`, "reason", "required"},
		{`{"operation": "deploy", "reason": " ", "command": ["a"]}`, "reason", "required"},
		{`{"operation": "deploy", "reason": "a"}`, "command", "needs the command"},
		{`{"operation": "deploy", "reason": "a", "command": "hunter2"}`, "command", "array of strings"},
		{`{"operation": "deploy", "reason": "a", "command": ["a", null]}`, "command", "array of strings"},
		{`{"operation": "deploy", "reason": "a", "params": []}`, "params", "must be an object"},
		{printing(`"mode": "a", "mode": "hunter2"`), "params", "repeats no name"},
		{printing(`"mode": null`), "mode", "a whole number"},
		{printing(`"mode": 1.10`), "mode", "a whole number"},
		{printing(`"mode": true`), "mode", "a whole number"},
		{printing(`"hunter2": null`), "", "only these parameters"},
		{printing(`"accounts": [["a"]]`), "accounts", "short array"},
		{printing(`"accounts": [` + strings.Repeat("1,", 100_000) + `1]`), "accounts", "short array"},
		{printing(`"accounts": ["a,hunter2"], "mode": "a"`), "accounts", "comma"},
		{printing(`"accounts": ["a", " "], "mode": "a"`), "accounts", "item 2 is required"},
		{printing(`"accounts": "a", "mode": ["a", "b"]`), "mode", "takes one value"},
		{printing(`"accounts": ["hunter2!"], "mode": "a"`), "accounts", "not in the form"},
		{printing(`"accounts": [], "mode": "a"`), "accounts", "required"},
	} {
		a := c.post(400, "", tc.body)
		e := a.failure()
		if e.Kind != gate.Invalid || !strings.Contains(e.Message, tc.message) || (tc.field != "" && e.Fields[tc.field] == "") || strings.Contains(a.Body.String(), "hunter2") {
			t.Errorf("%.80s: got %s, want %q about %q", tc.body, a.Body, tc.message, tc.field)
		}
	}
	c.post(400, "", deploy, api.KeyHeader, "")
	equal(t, "the number of requests", len(c.Requests()), 0)
}

func TestValuesAsEncodersWriteThem(t *testing.T) {
	c := newClient(t)
	for _, tc := range []struct{ rule, sent, want string }{
		{"min: 1, max: 5000", "3.0", "3"},
		{"min: 1, max: 5000", "3.000", "3"},
		{"min: 1, max: 5000", "1e3", "1000"},
		{"min: 1, max: 5000", "3.5", ""},
		{"min: 1, max: 5000", "1e999999999", ""},
		{"min: 1, max: 9000000000000000000", "1.2345678901234568e18", ""},
		{"min: 1, max: 5000, list: 2", "[1.0, 2]", "1,2"},
		{"min: 1, max: 5000, decimals: 2", "49.9", "49.90"},
		{"min: 1, max: 5000, decimals: 2", "1.234", ""},
		{"choices: ['true', 'false']", "false", "false"},
		{"pattern: '.+', list: 2", `"[\"alpha\", \"beta\"]"`, "alpha,beta"},
		{"pattern: '.+', list: 2", `["say \"a\"", "<b>\\"]`, `say "a",<b>\`},
		{"pattern: '.+', list: 2", `["[a", "b]"]`, ""},
	} {
		c.Reconfigure("pattern: '.+'", tc.rule)
		body := printing(`"accounts": "a", "mode": ` + tc.sent)
		if tc.want == "" {
			equal(t, tc.sent+" is refused by name", c.post(400, "", body).failure().Fields["mode"] != "", true)
			continue
		}
		r := read[api.Request](c.post(201, "", body))
		equal(t, tc.sent, r.Params["mode"], tc.want)
		c.post(200, "/"+string(r.ID)+"/cancel", "")
	}
}

func TestABodyAsWindowsSavesItIsTheSameRequest(t *testing.T) {
	c := newClient(t)
	c.post(201, "", printing(`"accounts": "a, b", "mode": "x"`), api.KeyHeader, "k")
	saved := "\uFEFF" + printing("\r\n\"accounts\" : [ \"a\" ,\r\n\"b\" ], \"mode\": \"x\"\r\n") + "\r\n"
	equal(t, "the list", read[api.Request](c.post(200, "", saved, api.KeyHeader, "k")).Params["accounts"], "a,b")
}

func TestABadResultRecordsNothing(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	c.Approve()
	c.post(200, path+"/claim", "")
	for _, body := range []string{``, `{}`, `{"exit": 0}`, `{"exit_status": "0"}`, `{"exit_status": 0.5}`, `{"exit_status": 1, "exit_status": 0}`} {
		c.post(400, path+"/result", body)
	}
	equal(t, "the state", c.get(path).State, request.Running)
}

func TestOnlyOneOfManyClaimsSucceeds(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	c.Approve()
	statuses := make(chan int)
	for range 10 {
		go func() {
			w := httptest.NewRecorder()
			c.ServeHTTP(w, c.request(http.MethodPost, path+"/claim", nil))
			statuses <- w.Code
		}()
	}
	counts := map[int]int{}
	for range 10 {
		counts[<-statuses]++
	}
	equal(t, "the number of 200s", counts[200], 1)
	equal(t, "the number of 409s", counts[409], 9)
}

func TestAnUncertainCommitIsNoClaim(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	c.Approve()
	c.Faults.Plan(gatetest.Unacknowledged)
	e := c.post(503, path+"/claim", "").failure()
	if cause := gatetest.ErrInjected.Error(); e.Kind != api.Unavailable || strings.Contains(e.Message, cause) || !strings.Contains(c.Log.String(), cause) {
		t.Errorf("the cause belongs in the log alone; answer %+v, log %s", e, c.Log.String())
	}
	c.post(409, path+"/claim", "")
}

func TestEveryWriteHasADeadline(t *testing.T) {
	c := newClient(t)
	var bounded int
	check := func(ctx context.Context, db gate.Store, fn func(gate.Tx) error) error {
		if _, ok := ctx.Deadline(); ok {
			bounded++
		}
		return db.Update(ctx, fn)
	}
	c.Faults.Plan(check, check, check, check, check)
	c.post(200, c.create(deploy)+"/cancel", "")
	path := c.create(deploy)
	c.Approve()
	c.post(200, path+"/claim", "")
	c.post(200, path+"/result", `{"exit_status": 0}`)
	equal(t, "the number of writes with a deadline", bounded, 5)
}

func TestCallsBeyondTheLimitsAreBusy(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	var calls sync.WaitGroup
	var bodies []io.Closer
	fill := func(token string) {
		for range web.MaxCallsPerToken {
			body, send := io.Pipe()
			calls.Go(func() {
				c.ServeHTTP(httptest.NewRecorder(), c.request(http.MethodPost, "", body, "Authorization", "Bearer "+token))
				body.Close()
			})
			if _, err := io.WriteString(send, "{"); err != nil { // returns once the call has its place
				t.Fatal(err)
			}
			bodies = append(bodies, send)
		}
	}
	fill(c.Token)
	c.call(503, http.MethodGet, path, "")
	c.call(503, http.MethodGet, path, "", "Authorization", "bearer  "+c.Token)
	fill(c.NewToken("second"))
	busy := c.call(503, http.MethodGet, path, "", "Authorization", "Bearer "+c.NewToken("third"))
	equal(t, "the kind", busy.failure().Kind, api.Busy)
	equal(t, "Retry-After", busy.Header().Get("Retry-After"), "1")
	expect(t, c, httptest.NewRequest(http.MethodGet, "/readyz", nil), 200)
	for _, body := range bodies {
		body.Close()
	}
	calls.Wait()
	c.get(path)
}

func TestACallWaitsWhileTheStateLasts(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		equal(t, "another state", c.get(path+"?while=running").State, request.Pending)
		equal(t, "the wait for another state", time.Since(start), 0)
		equal(t, "an unchanged state", c.get(path+"?while=pending").State, request.Pending)
		equal(t, "the wait for nothing", time.Since(start), api.LongestWait)

		var waiting sync.WaitGroup
		for range web.MaxCallsPerToken {
			waiting.Go(func() { equal(t, "the state after a wait", c.get(path+"?while=pending").State, request.Scheduled) })
		}
		synctest.Wait()
		equal(t, "a call beyond the limit", c.get(path+"?while=pending").State, request.Pending)
		c.Approve()
		waiting.Wait()
		equal(t, "woken before the end", time.Since(start) < 2*api.LongestWait, true)
	})
}

func TestABodyOfUnknownLengthIsCapped(t *testing.T) {
	c := newClient(t)
	padded := func(size int) *http.Request {
		return c.request(http.MethodPost, "", io.MultiReader(strings.NewReader(deploy), strings.NewReader(strings.Repeat(" ", size-len(deploy)))))
	}
	expect(t, c, padded(web.MaxBody), 201)
	expect(t, c, padded(web.MaxBody+1), 413)
}

func TestStrayCallsGetJSON(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	equal(t, "the kind", c.post(404, path+"/approve", "").failure().Kind, gate.NotFound)
	wrong := c.call(405, http.MethodGet, path+"/cancel", "")
	equal(t, "the kind", wrong.failure().Kind, api.WrongMethod)
	equal(t, "Allow", wrong.Header().Get("Allow"), "POST")
}

func TestARevokedTokenSeesNothing(t *testing.T) {
	c := newClient(t)
	path := c.create(deploy)
	if err := c.Gate.Host("test").RevokeToken(t.Context(), "ci"); err != nil {
		t.Fatal(err)
	}
	equal(t, "the kind", c.call(401, http.MethodGet, path, "").failure().Kind, gate.Unauthenticated)
}
