package bot

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/sync/singleflight"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
)

// A Workspace is the way to Slack's Web API.
type Workspace struct {
	cfg       *config.Config
	log       *slog.Logger
	transport *transport
	http      *http.Client
	botToken  secret.Value[string]
	// The client holds the token, and fmt would print it.
	client secret.Value[*slack.Client]

	// Whether Slack has ever accepted the bot token, and the app-level one. Until it has, a rejected
	// token stops the server. They are kept here because a reload makes a new Bot.
	signedIn, everConnected atomic.Bool

	self      atomic.Pointer[signIn]
	signingIn singleflight.Group
	directory *directory.Cache
	views     views
}

// NewWorkspace makes no call yet.
func NewWorkspace(cfg *config.Config, botToken secret.Value[string], log *slog.Logger) *Workspace {
	return NewScaledWorkspace(cfg, botToken, log, 1)
}

// NewScaledWorkspace is [NewWorkspace] for a simulator whose rate limits are
// rateScale times Slack's. The scale must be at least 1.
func NewScaledWorkspace(cfg *config.Config, botToken secret.Value[string], log *slog.Logger, rateScale float64) *Workspace {
	w := &Workspace{cfg: cfg, log: log, botToken: botToken, transport: newTransport(cfg.Slack.APIURL, log)}
	w.http = &http.Client{
		Transport: newPacer(cfg.Slack.APIURL, rateScale, w.transport),
		// A redirect would carry the token, which travels in the body, elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	w.client = secret.New(w.newClient(botToken.Reveal()))
	w.directory = directory.NewCache(people{w}, rateScale, log)
	return w
}

// newClient leaves debug logging off: it would print what people type.
func (w *Workspace) newClient(botToken string, options ...slack.Option) *slack.Client {
	return slack.New(botToken, append(options, slack.OptionAPIURL(w.cfg.Slack.APIURL), slack.OptionHTTPClient(w.http))...)
}

func (w *Workspace) api() *slack.Client { return w.client.Reveal() }

// A signIn is what Slack said about the bot itself, and when.
type signIn struct {
	*slack.AuthTestResponse
	at time.Time
}

// identity asks Slack once a day. Callers share the call, which outlives one who gives up.
func (w *Workspace) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := w.self.Load(); self != nil && time.Since(self.at) < 24*time.Hour {
		return self.AuthTestResponse, nil
	}
	call := w.signingIn.DoChan("", func() (any, error) {
		return nil, surviving(func() error {
			self, err := w.api().AuthTestContext(context.Background()) // the transport bounds it
			if err == nil {
				w.self.Store(&signIn{self, time.Now()})
			}
			return err
		})
	})
	select {
	case result := <-call:
		if result.Err != nil {
			return nil, result.Err
		}
		return w.self.Load().AuthTestResponse, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Directory returns what is known about the workspace's people and user groups.
func (w *Workspace) Directory() *directory.Cache { return w.directory }

// Account returns what Slack said about a person at most maxAge ago.
func (w *Workspace) Account(ctx context.Context, id gate.UserID, maxAge time.Duration) (directory.Account, error) {
	return w.directory.Account(ctx, id, maxAge)
}

// Members returns who was in a user group at most maxAge ago.
func (w *Workspace) Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]gate.UserID, error) {
	return w.directory.Members(ctx, id, maxAge)
}
