//go:build unix

package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/internal/web/api/client"
)

const printing = `{"accounts": ["a1", "b2"], "mode": "ok", "reason": "ticket 88"}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is the real server, which can lose its next answer to a POST.
type site struct {
	*webtest.Site
	t            *testing.T
	loseAnswer   atomic.Bool
	down         atomic.Bool
	toolsChanged atomic.Bool
	progress     atomic.Int64
}

func newSite(t *testing.T) *site {
	s := &site{Site: webtest.New(t), t: t}
	s.Clock.Set(time.Now().Add(time.Hour)) // so that no outcome is stale
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodPost && s.loseAnswer.Swap(false) {
			s.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("COUNTERSIGN_URL", server.URL)
	t.Setenv("COUNTERSIGN_TOKEN", s.Token)
	return s
}

// connect starts another MCP server, and returns the SDK's client for it.
func (s *site) connect(timing Timing) *mcp.ClientSession {
	c, err := client.FromEnv()
	must(s.t, err)
	server, err := New(s.t.Context(), c, "test", timing)
	must(s.t, err)
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(s.t.Context(), far, nil)
	must(s.t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { s.toolsChanged.Store(true) },
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { s.progress.Add(1) },
	}).Connect(s.t.Context(), near, nil)
	must(s.t, err)
	s.t.Cleanup(func() { session.Close() })
	return session
}

var patient = Timing{Call: time.Minute, Poll: 20 * time.Millisecond}

type answer struct {
	result
	text    string
	isError bool
}

func call(ctx context.Context, session *mcp.ClientSession, tool, args string) (a answer) {
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}
	params.SetProgressToken("progress")
	got, err := session.CallTool(ctx, params)
	if err != nil {
		return answer{text: err.Error(), isError: true}
	}
	a.text, a.isError = got.Content[0].(*mcp.TextContent).Text, got.IsError
	_ = json.Unmarshal([]byte(a.text), &a.result) // a refusal is a sentence
	return a
}

func start(ctx context.Context, session *mcp.ClientSession, tool, args string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- call(ctx, session, tool, args) }()
	return done
}

func (a answer) is(t *testing.T, status request.State, isError bool) answer {
	t.Helper()
	if a.Status != status || a.isError != isError {
		t.Fatalf("want %q and error %v, got error %v: %s", status, isError, a.isError, a.text)
	}
	return a
}

func withID(id request.ID) string { return `{"id": "` + string(id) + `"}` }

func TestRetriesShareOneRequest(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	session := s.connect(patient)
	var names []string
	for tool, err := range session.Tools(ctx, nil) {
		must(t, err)
		names = append(names, tool.Name)
	}
	if want := []string{"_cancel", "_wait", "print"}; !slices.Equal(names, want) {
		t.Errorf("the tools are %q, want %q", names, want)
	}

	s.loseAnswer.Store(true)
	abandoned, abandon := context.WithCancel(ctx)
	first := start(abandoned, session, "print", printing)
	webtest.Eventually(t, "there is progress", func() bool { return s.progress.Load() > 1 })
	abandon()
	<-first

	var pending answer
	hasty := s.connect(Timing{Call: 200 * time.Millisecond, Poll: time.Minute})
	webtest.Eventually(t, "a short call is answered", func() bool {
		pending = call(ctx, hasty, "print", `{"reason":"ticket 88","mode":"ok","unused":null,"accounts":["a1","b2"]}`)
		return !pending.isError
	})
	waiting := start(ctx, session, "_wait", withID(pending.is(t, request.Pending, false).ID))
	s.Approve()
	done := (<-waiting).is(t, request.Succeeded, false)
	if done.Data.Output != "ok a1 b2\\u{1B}[2J\n" || !slices.Equal(done.Approvers, []config.UserID{webtest.Approver}) {
		t.Errorf("the result is %s", done.text)
	}
	if again := call(ctx, session, "print", printing).is(t, request.Succeeded, false); !again.Repeated || len(s.Requests()) != 1 {
		t.Errorf("%d requests after %s", len(s.Requests()), again.text)
	}
	call(ctx, session, "_cancel", withID(done.ID)).is(t, "", true)
}

func TestWhatDidNotRunIsAnError(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.Clock.Set(time.Now().Add(-2 * staleAfter))
	session := s.connect(patient)
	const note = `no"}, "status": "succeeded`
	asked := start(ctx, session, "print", printing)
	s.Deny(note)
	if denied := (<-asked).is(t, request.Denied, true); denied.Data.Note != note || strings.Contains(denied.Message, note) {
		t.Errorf("the note is not data alone: %s", denied.text)
	}
	call(ctx, session, "print", printing).is(t, "", true) // stale

	asked = start(ctx, session, "print", strings.Replace(printing, "88", "89", 1))
	id := withID(s.Await(request.Pending).ID)
	s.loseAnswer.Store(true)
	call(ctx, session, "_cancel", id).is(t, request.Cancelled, false)
	(<-asked).is(t, request.Cancelled, true)

	for _, bad := range []struct{ tool, args, names string }{
		{"print", `{"accounts": ["A!"], "mode": "ok", "reason": "x"}`, "accounts"},
		{"print", `{"accounts": ["a,b"], "mode": "ok", "reason": "x"}`, "comma"},
		{"print", `{"accounts": ["a"], "mode": "ok"}`, "reason"},
		{"print", `{"accounts": ["a"], "mode": "ok", "reason": "x", "command": ["sh"]}`, "only these parameters"},
		{"print", `{"mode": "a", "mode": "b"}`, "repeats"},
		{"deploy", `{"reason": "x"}`, "unknown tool"},
		{"_wait", `{}`, "id"},
		{"_wait", withID("r-aaaaaaaa"), "request"},
	} {
		if a := call(ctx, session, bad.tool, bad.args).is(t, "", true); !strings.Contains(a.text, bad.names) {
			t.Errorf("%s %s: %q does not name %q", bad.tool, bad.args, a.text, bad.names)
		}
	}
	if n := len(s.Requests()); n != 2 {
		t.Errorf("%d requests, want 2", n)
	}
}

func TestItStartsWhileTheServerIsDown(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.down.Store(true)
	session := s.connect(Timing{Call: 2 * time.Second, Poll: patient.Poll})
	for _, tool := range []string{"print", "_wait"} {
		if a := call(ctx, session, tool, printing).is(t, "", true); !strings.Contains(a.text, "not available") {
			t.Errorf("%s: %s", tool, a.text)
		}
	}
	s.down.Store(false)
	webtest.Eventually(t, "the client hears of the tools", s.toolsChanged.Load)
	asked := start(ctx, session, "print", printing)
	webtest.Eventually(t, "there is progress", func() bool { return s.progress.Load() > 0 })
	s.down.Store(true)
	if a := (<-asked).is(t, request.Pending, false); !strings.Contains(a.Message, "not available") {
		t.Errorf("an old status passes for news: %s", a.text)
	}
}

func TestArgumentsAsClientsSendThem(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.Reconfigure("{pattern: '.+'}", "{label: How many, min: 1, max: 9}")
	session := s.connect(patient)
	for _, args := range []string{
		`{"accounts": "[\"a1\", \"b2\"]", "mode": 3.0, "reason": "x"}`,
		`"{\"accounts\": [\"a1\", \"b2\"], \"mode\": \"3\", \"reason\": \"y\"}"`,
	} {
		asked := start(ctx, session, "print", args)
		if got := s.Await(request.Pending).Params; got["accounts"] != "a1,b2" || got["mode"] != "3" {
			t.Errorf("%s asks for %v", args, got)
		}
		s.Deny("")
		<-asked
	}
	for args, want := range map[string]string{`{"accounts": "a", "mode": 3.5, "reason": "x"}`: "value of mode", `null`: "reason is required"} {
		if a := call(ctx, session, "print", args).is(t, "", true); !strings.Contains(a.text, want) {
			t.Errorf("%s: %s", args, a.text)
		}
	}
}

func TestSchema(t *testing.T) {
	tool := operationTool(api.Operation{Name: "scale", Title: "Scale", Params: []api.Param{
		{Name: "count", Kind: config.IntegerParam},
		{Name: "zones", Kind: config.ChoiceParam, Choices: []string{"east", "west"}, MaxItems: 2, Default: "east"},
	}})
	schema, err := tool.InputSchema.(*jsonschema.Schema).Resolve(nil)
	must(t, err)
	for args, valid := range map[string]bool{
		`{"count": 3, "reason": "x"}`:                            true,
		`{"count": 3, "reason": "x", "zones": ["east", "west"]}`: true,
		`{"count": 3, "reason": "x", "zones": ["north"]}`:        false,
		`{"count": 3, "reason": "x", "other": 1}`:                false,
		`{"count": 3.5, "reason": "x"}`:                          false,
		`{"count": 3}`:                                           false,
		`{"reason": "x"}`:                                        false,
	} {
		var value any
		must(t, json.Unmarshal([]byte(args), &value))
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("%s: %v", args, err)
		}
	}
}
