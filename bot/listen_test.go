package bot

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// A liveBot is the sample bot in a simulated workspace. It is also its own log.
type liveBot struct {
	*Bot
	t     *testing.T
	ctx   context.Context
	sim   *slacksim.Sim
	admin *slacksim.Client

	mu      sync.Mutex
	written strings.Builder
}

func newLiveBot(t *testing.T, mode config.SlackMode) *liveBot {
	t.Parallel()
	sim, err := slacksim.Start(slacksim.Options{Deadline: time.Minute})
	noError(t, err)
	t.Cleanup(sim.Close)
	sim.SetUser(slacksim.User{ID: "U0ADMIN"})
	sim.Join("C0OPS", "U0ADMIN", slacksim.BotUserID)
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	l, sample := &liveBot{t: t, ctx: ctx, sim: sim, admin: sim.Client("U0ADMIN")}, sampleBot(t)
	sample.policy.Slack.Mode, sample.policy.Slack.APIURL = mode, sim.APIURL()
	transport := map[config.SlackMode]string{config.SocketMode: sim.AppToken, config.HTTPMode: sim.SigningSecret}[mode]
	l.Bot = New(NewWorkspace(sample.policy.Config, secret.New(sim.BotToken), slog.New(slog.NewTextHandler(l, nil))), sample.gate, secret.New(transport), metrics.New())
	return l
}

func (l *liveBot) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written.Write(p)
}

func (l *liveBot) logged(text string) (times int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.written.String(), text)
}

// listen returns what ends the listening, and waits for that.
func (l *liveBot) listen() (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		if err := l.Listen(ctx); err != nil {
			l.t.Errorf("Listen: %v", err)
		}
	})
	stop = func() { cancel(); listening.Wait() }
	l.t.Cleanup(stop)
	return stop
}

func (l *liveBot) await(what string, done func() bool) {
	l.t.Helper()
	for !done() {
		if l.ctx.Err() != nil {
			l.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (l *liveBot) awaitReady() {
	l.t.Helper()
	l.await("readiness", func() bool { return l.slack.signedIn.Load() && l.Ready() == nil && l.Authorized() == nil })
}

func (l *liveBot) command(text string) {
	l.t.Helper()
	_, err := l.admin.Command(l.ctx, "C0OPS", text)
	noError(l.t, err)
}

func (l *liveBot) frozen() bool {
	status, err := l.gate.Affairs(l.ctx, "U0ADMIN")
	noError(l.t, err)
	return status.Freeze != nil
}

func TestTheOldSocketServesUntilTheNewOneIsOpen(t *testing.T) {
	l := newLiveBot(t, config.SocketMode)
	l.listen()
	l.awaitReady()
	l.sim.Fail(connectMethod, slacksim.Lost, 1000)
	l.sim.WarnSockets()
	l.await("another dial", func() bool { return len(l.sim.Calls(connectMethod)) > 1 })
	l.command("status")
	noError(t, l.Ready())

	l.sim.Recover(connectMethod)
	l.await("the new socket", func() bool { return l.logged("connected to Slack") == 2 })
	l.command("status")
}

func TestListenCanBeCalledAgain(t *testing.T) {
	l := newLiveBot(t, config.SocketMode)
	for range 3 {
		stop := l.listen()
		l.awaitReady()
		l.command("status")
		stop()
		if l.Ready() == nil {
			t.Error("the bot is ready without a socket")
		}
		l.await("the socket to close", func() bool { return l.sim.Connections() == 0 })
	}

	// Only at start-up does a rejected token end it.
	l.sim.RejectBotToken("token_expired")
	l.sim.Fail(connectMethod, "token_revoked", 2)
	l.listen()
	noError(t, l.sim.WaitConnected(l.ctx, 1))
	l.command("status")
}

func TestABadTokenShowsUntilItIsFixedAndStopsAreTaken(t *testing.T) {
	for name, spoil := range map[string]func(*slacksim.Sim){
		"token_expired": func(sim *slacksim.Sim) { sim.RejectBotToken("token_expired") },
		"chat:write": func(sim *slacksim.Sim) { // which no call here needs
			sim.SetScopes(slices.DeleteFunc(deploy.Scopes(), func(s string) bool { return s == "chat:write" })...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLiveBot(t, config.SocketMode)
			l.sim.SetScopes(deploy.RequiredScopes(l.policy.Config)...)
			l.listen()
			l.awaitReady()
			spoil(l.sim)
			_, _ = l.slack.Account(l.ctx, "U0ADMIN", 0)
			if err := l.Authorized(); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("Authorized says %v", err)
			}
			if l.command("freeze"); !l.frozen() {
				t.Error("the freeze was not taken")
			}
			l.sim.RejectBotToken("")
			l.sim.SetScopes(deploy.Scopes()...)
			l.awaitReady()
		})
	}
}

func TestTheBotIsNotReadyWhileSocketModeIsOff(t *testing.T) {
	l := newLiveBot(t, config.SocketMode)
	l.sim.SetSocketMode(false)
	l.listen()
	l.await("the cause in the log", func() bool { return l.logged(errSocketModeOff.Error()) > 0 || l.Ready() == nil })
	if l.Ready() == nil {
		t.Error("the bot is ready")
	}
	l.sim.SetSocketMode(true)
	l.awaitReady()
}

// postSigned returns the status. With no secret it leaves the post unsigned.
func (l *liveBot) postSigned(body, signingSecret string, age time.Duration) int {
	post, answer := httptest.NewRequest(http.MethodPost, "/slack/events", strings.NewReader(body)), httptest.NewRecorder()
	if signingSecret != "" {
		slacksim.Sign(post.Header, signingSecret, time.Now().Add(-age), []byte(body))
	}
	l.Handler().ServeHTTP(answer, post)
	return answer.Code
}

const freezeForm = "command=/countersign&text=freeze&user_id=U0ADMIN&trigger_id=1"

func TestARunOfBadSignaturesIsLoggedOnceWithItsCause(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	for cause, post := range map[string]func(){
		"cause=mismatch":  func() { l.postSigned(freezeForm, "another", 0) },
		"cause=timestamp": func() { l.postSigned(freezeForm, l.sim.SigningSecret, time.Hour) },
		"cause=malformed": func() { l.postSigned(freezeForm, "", 0) },
	} {
		if post(); l.logged(cause) != 0 {
			t.Errorf("one post was logged with %s", cause)
		}
		for range 20 {
			post()
		}
		if times := l.logged(cause); times != 1 {
			t.Errorf("a run was logged %d times with %s, want once", times, cause)
		}
	}
}

func TestAnUnsignedSSLCheckIsAnsweredAndDoesNothing(t *testing.T) {
	l := newLiveBot(t, config.HTTPMode)
	for _, body := range []string{"ssl_check=1&token=legacy", "ssl_check=1&" + freezeForm} {
		if status := l.postSigned(body, "", 0); status != http.StatusOK || l.frozen() {
			t.Errorf("%s: status %d, frozen %v", body, status, l.frozen())
		}
	}
	if l.postSigned(freezeForm, l.sim.SigningSecret, 0); !l.frozen() {
		t.Error("the same command does nothing when it is signed either")
	}
}
