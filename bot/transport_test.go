package bot

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slackerr"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestResponseURLsStayOutOfMetrics(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	tr := newTransport(server.URL+"/", slog.New(slog.DiscardHandler))
	tr.metrics.Store(metrics.New())
	for _, path := range []string{"/chat.update", "/actions/T1/secret"} {
		resp, err := (&http.Client{Transport: tr}).Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
	}
	series := make(chan prometheus.Metric, 2)
	if tr.metrics.Load().SlackCalls.Collect(series); len(series) != 1 {
		t.Errorf("the calls made %d series, want 1", len(series))
	}
}

func (l *liveBot) wantMetric(series string) {
	l.t.Helper()
	page := httptest.NewRecorder()
	l.metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !strings.Contains(page.Body.String(), "\n"+series+"\n") {
		l.t.Errorf("the metrics lack %s", series)
	}
}

func TestFailuresAreCountedByName(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	for _, fault := range []slacksim.Fault{"is_archived", "is_archived", "never_heard_of", slacksim.Lost, slacksim.RateLimited} {
		l.sim.Fail("chat.postMessage", fault, 1)
		if _, _, err := l.slack.api().PostMessageContext(l.ctx, "C0OPS", slack.MsgOptionText("hello", false)); err == nil {
			t.Errorf("%s is no error", fault)
		}
	}
	l.wantMetric(`countersign_slack_errors_total{error="is_archived"} 2`)
	l.wantMetric(`countersign_slack_errors_total{error="other"} 1`)
	l.wantMetric(`countersign_slack_errors_total{error="http_error"} 1`)
	l.wantMetric(`countersign_slack_errors_total{error="ratelimited"} 1`)
	l.wantMetric(`countersign_slack_calls_total{method="chat.postMessage",status="200"} 3`)
	if times := l.logged("error=is_archived"); times != 1 {
		t.Errorf("a repeated refusal was logged %d times, want once", times)
	}
}

// answerWith makes every call get the same body.
func (l *liveBot) answerWith(body string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	l.t.Cleanup(server.Close)
	l.policy.Slack.APIURL = server.URL + "/"
	l.slack = NewWorkspace(l.policy.Config, secret.New("xoxb-sample"), l.log)
}

func TestARefusalsDetailsAreLoggedWithoutWhatTheyQuote(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	l.answerWith(`{"ok":false,"error":"invalid_blocks","response_metadata":{"messages":["[ERROR] \"quince\" is too long [json-pointer:/blocks/2/text]"]}}`)
	_, _ = l.slack.api().AuthTestContext(l.ctx)
	if l.logged("json-pointer:/blocks/2/text") != 1 || l.logged("quince") != 0 {
		t.Errorf("the log is:\n%s", &l.written)
	}
}

func TestAnEchoThatCannotBeDecodedIsNoFailure(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	l.sim.UseNewEchoes()
	api, hello := l.slack.api(), sayText("hello").words
	channel, id, err := api.PostMessageContext(l.ctx, "C0OPS", slack.MsgOptionBlocks(hello...), slack.MsgOptionText("hello", false))
	noError(t, err)
	_, _, _, err = api.UpdateMessageContext(l.ctx, channel, id, slack.MsgOptionBlocks(hello...), slack.MsgOptionText("hello", false))
	noError(t, err)
	noError(t, l.publishHome(l.ctx, &event{user: "U0ADMIN"}))
}

func TestPeopleAreToldWhyADialogDidNotOpen(t *testing.T) {
	l := newLiveBot(t, config.SocketMode)
	l.listen()
	l.awaitReady()
	l.sim.Fail("views.open", "token_expired", 1)
	l.command("")
	l.await("a reply", func() bool { return len(l.admin.Ephemerals("C0OPS")) > 0 })
	if told := l.admin.Ephemerals("C0OPS")[0].String(); !strings.Contains(told, "token_expired") {
		t.Errorf("the person is told: %s", told)
	}
}

func TestAnOutsizeAnswerIsRefusedByName(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	l.answerWith(`{"ok":true}` + strings.Repeat(" ", slackerr.MaxAnswer))
	if _, err := l.slack.api().AuthTestContext(l.ctx); err == nil || !strings.Contains(err.Error(), "longer than 8 MiB") {
		t.Errorf("the call gives %v", err)
	}
}
