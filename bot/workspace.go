package bot

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A Workspace is the way to Slack's Web API, and the gate's directory of people.
type Workspace struct {
	cfg       *config.Config
	log       *slog.Logger
	pacer     *pacer
	transport *transport
	http      *http.Client
	// The client holds the token, and fmt would print it.
	client secret.Value[*slack.Client]

	// Whether Slack has ever accepted the bot token, and the app-level one. A reload is no start-up.
	signedIn, everConnected atomic.Bool

	self     cache[struct{}, *slack.AuthTestResponse]
	accounts cache[gate.UserID, directory.Account]
	groups   cache[config.UserGroupID, []gate.UserID]
	views    views
}

// NewWorkspace makes no call yet.
func NewWorkspace(cfg *config.Config, botToken secret.Value[string], log *slog.Logger) *Workspace {
	return NewScaledWorkspace(cfg, botToken, log, 1)
}

// NewScaledWorkspace is [NewWorkspace] for a simulator whose rate limits are
// rateScale times Slack's. The scale must be at least 1.
func NewScaledWorkspace(cfg *config.Config, botToken secret.Value[string], log *slog.Logger, rateScale float64) *Workspace {
	w := &Workspace{cfg: cfg, log: log, transport: newTransport(cfg.Slack.APIURL, log)}
	w.pacer = newPacer(cfg.Slack.APIURL, rateScale, w.transport)
	w.http = &http.Client{
		Transport: w.pacer,
		// A redirect would carry the token, which travels in the body, elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	w.client = secret.New(w.newClient(botToken.Reveal()))
	return w
}

// newClient leaves debug logging off: it would print what people type.
func (w *Workspace) newClient(botToken string, options ...slack.Option) *slack.Client {
	return slack.New(botToken, append(options, slack.OptionAPIURL(w.cfg.Slack.APIURL), slack.OptionHTTPClient(w.http))...)
}

func (w *Workspace) api() *slack.Client { return w.client.Reveal() }

func (w *Workspace) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	return w.self.get(ctx, struct{}{}, 24*time.Hour, w.api().AuthTestContext)
}

// Account implements [directory.Source].
func (w *Workspace) Account(ctx context.Context, id gate.UserID, maxAge time.Duration) (directory.Account, error) {
	if !w.accounts.has(id, maxAge) {
		if err := w.pacer.admitLookup(ctx, "users.info"); err != nil {
			return directory.Account{}, err
		}
	}
	return w.accounts.get(ctx, id, maxAge, func(ctx context.Context) (directory.Account, error) {
		self, err := w.identity(ctx)
		if err != nil {
			return directory.Account{}, err
		}
		user, err := w.api().GetUserInfoContext(ctx, string(id))
		if slackerr.Is(err, "user_not_found", "user_not_visible") {
			return directory.Account{ID: id, Status: directory.Outsider}, nil
		} else if err != nil {
			return directory.Account{}, err
		}
		return directory.Account{ID: id, Name: cmp.Or(user.RealName, user.Name), Zone: user.TZ, Status: statusOf(user, self)}, nil
	})
}

func statusOf(user *slack.User, self *slack.AuthTestResponse) directory.Status {
	// is_stranger is false for an outsider who shares a channel with the app,
	// and a colleague on Enterprise Grid may be in another workspace.
	same := func(theirs, ours string) bool { return ours != "" && theirs == ours }
	colleague := same(user.TeamID, self.TeamID) || same(user.Enterprise.EnterpriseID, self.EnterpriseID)
	switch {
	case user.Deleted:
		return directory.Deactivated
	case user.IsBot || user.IsAppUser || user.ID == "USLACKBOT":
		return directory.Bot
	case !colleague || user.IsStranger:
		return directory.Outsider
	case user.IsRestricted || user.IsUltraRestricted:
		return directory.Guest
	}
	return directory.FullMember
}

// Members implements [directory.Source].
func (w *Workspace) Members(ctx context.Context, id config.UserGroupID, maxAge time.Duration) ([]gate.UserID, error) {
	if !w.groups.has(id, maxAge) {
		if err := w.pacer.admitLookup(ctx, "usergroups.users.list"); err != nil {
			return nil, err
		}
	}
	return w.groups.get(ctx, id, maxAge, func(ctx context.Context) (members []gate.UserID, err error) {
		users, err := w.api().GetUserGroupMembersContext(ctx, string(id))
		if slackerr.Is(err, "no_such_subteam") {
			w.log.Warn("a configured user group does not exist, and so holds nobody", "group", id)
			return nil, nil
		}
		for _, user := range users {
			members = append(members, gate.UserID(user))
		}
		return members, err
	})
}
