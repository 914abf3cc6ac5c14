package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

const (
	// Replicas allow each other 15 seconds to report a result, and a challenge
	// lasts minutes.
	notableSkew = 5 * time.Second
	harmfulSkew = time.Minute

	aWorkingToken = "a working bot token"
	copyBotToken  = "copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page into SLACK_BOT_TOKEN"
	copyAppToken  = "make an app-level token (xapp-…) with connections:write on the app's Basic Information page, and put it in SLACK_APP_TOKEN"
	copySecret    = "copy the Signing Secret from the app's Basic Information page into SLACK_SIGNING_SECRET"
	addScopes     = "add the manifest's scopes on the app's OAuth & Permissions page, and reinstall the app"
)

// A workspace is Slack, reached with a token that it accepts.
type workspace struct {
	api       *slack.Client
	directory *directory.Directory // the server's own, so that both judge an account alike
	botName   string
}

func (e *examination) checkBotToken(ctx context.Context) *workspace {
	token, err := secret.FromEnv("SLACK_BOT_TOKEN")
	if err != nil {
		e.fail(BotToken, err.Error(), copyBotToken)
		e.skip(aWorkingToken, Scopes, Clock)
		return nil
	}
	var rec recorder
	api := rec.client(e.cfg.Slack.APIURL, token.Reveal())
	self, err := withRetry(ctx, api.AuthTestContext)
	if err != nil {
		e.slackFailed(BotToken, "cannot sign in to Slack with SLACK_BOT_TOKEN", err, copyBotToken)
		e.skip(aWorkingToken, Scopes)
		e.checkClock(rec)
		return nil
	}
	switch kind, _, _ := strings.Cut(token.Reveal(), "-"); kind {
	case "xoxe.xoxb":
		e.fail(BotToken, "SLACK_BOT_TOKEN rotates: it expires within 12 hours, and Countersign does not renew it",
			"rotation cannot be turned off, so create a new app from the manifest")
	case "xoxp", "xoxe.xoxp":
		e.fail(BotToken, "SLACK_BOT_TOKEN is a person's token, not the bot's", copyBotToken)
	default:
		e.ok(BotToken, fmt.Sprintf("@%s in %s (%s)", self.User, self.Team, self.TeamID))
	}
	e.checkScopes(slackerr.Scopes(rec.header))
	e.checkClock(rec)
	return &workspace{api, directory.New(e.cfg.Groups, directory.Patient(bot.NewWorkspace(e.cfg, token, slog.New(slog.DiscardHandler)).Directory()), nil), self.User}
}

func (e *examination) checkScopes(granted []string) {
	wanted := deploy.ScopesFor(e.cfg)
	if len(granted) == 0 {
		e.warn(Scopes, "Slack's answer listed no scopes", "compare the app's OAuth & Permissions page with the manifest")
		return
	}
	for _, scope := range wanted {
		switch {
		case slices.Contains(granted, scope):
		case scope == directory.AddressScope:
			e.fail(Scopes, "the bot lacks "+scope+", and the configuration uses e-mail addresses", "add it on the app's OAuth & Permissions page, and reinstall the app")
		case slices.Contains(deploy.RequiredScopes(e.cfg), scope):
			e.fail(Scopes, "the bot lacks "+scope, addScopes)
		default:
			e.warn(Scopes, "the bot lacks "+scope+", though this configuration runs without it", addScopes)
		}
	}
	summary := "exactly those of the manifest"
	if slices.Contains(granted, directory.AddressScope) { // never too much, since invitations may use it
		wanted, summary = append(wanted, directory.AddressScope), "those of the manifest, and "+directory.AddressScope
	} else if !slices.Contains(wanted, directory.AddressScope) && slices.ContainsFunc(slices.Collect(maps.Values(e.cfg.Groups)), config.Group.PerRequest) {
		e.warn(Scopes, "the bot lacks "+directory.AddressScope+", so a look-up with placeholders fails if it prints an e-mail address",
			"print user ids, or add the scope on the app's OAuth & Permissions page and reinstall the app")
	}
	if extra := slices.DeleteFunc(granted, func(scope string) bool { return slices.Contains(wanted, scope) }); len(extra) > 0 {
		e.warn(Scopes, "the token can do more than Countersign needs: "+strings.Join(extra, ", "),
			"remove these on the app's OAuth & Permissions page, revoke the token, and install the app again")
	}
	e.otherwise(Scopes, summary)
}

// checkClock reports only the skew that the Date header proves. That is cut to
// the second, and was written at some time during the call.
func (e *examination) checkClock(rec recorder) {
	date, err := http.ParseTime(rec.header.Get("Date"))
	if err != nil {
		e.skip("a dated answer from Slack", Clock)
		return
	}
	skew, direction := date.Sub(rec.answered), "behind"
	if skew < 0 {
		skew, direction = rec.sent.Sub(date.Add(time.Second)), "ahead of"
	}
	message := fmt.Sprintf("this host's clock is about %v %s Slack's", skew.Round(time.Second), direction)
	const fix = "synchronise the clock with NTP; challenges, signatures and the daily password depend on it"
	switch {
	case skew > harmfulSkew:
		e.fail(Clock, message, fix)
	case skew > notableSkew:
		e.warn(Clock, message, fix)
	default:
		e.ok(Clock, fmt.Sprintf("within %v of Slack's", notableSkew))
	}
}

func (e *examination) checkTransport(ctx context.Context) {
	if e.cfg.Slack.Mode == config.HTTPMode {
		e.checkSigningSecret()
		if slices.ContainsFunc(e.cfg.Operations, config.Operation.Searches) {
			e.ok(Transport, "a search needs the app's Options Load URL to be its Request URL, which cannot be checked from here")
		}
		return
	}
	token, err := secret.FromEnv("SLACK_APP_TOKEN")
	if err != nil {
		e.fail(Transport, err.Error(), copyAppToken)
		return
	}
	var rec recorder
	api := rec.client(e.cfg.Slack.APIURL, "", slack.OptionAppLevelToken(token.Reveal()))
	address, err := withRetry(ctx, func(ctx context.Context) (string, error) {
		_, address, err := api.StartSocketModeContext(ctx)
		return address, err
	})
	switch {
	case err != nil:
		e.slackFailed(Transport, "cannot sign in to Slack with SLACK_APP_TOKEN", err, copyAppToken)
	case rec.answer.SocketModeOff():
		e.fail(Transport, "Socket Mode is turned off for the app, so Slack sends nothing to the socket",
			"turn it on on the app's Socket Mode page, or set slack.mode to http")
	default:
		e.checkSocketHost(ctx, address)
	}
	e.otherwise(Transport, "Slack accepts SLACK_APP_TOKEN, and its host for sockets answers; only the server opens a socket")
}

// checkSocketHost asks the sockets' host for its front page, since a proxy or firewall may pass
// only the API's. It opens no socket: Slack would send people's clicks to that connection.
func (e *examination) checkSocketHost(ctx context.Context, address string) {
	socket, err := url.Parse(address)
	if err != nil { // the error would quote the address, which is a credential
		e.fail(Transport, "Slack's address for a socket is not a URL", "check slack.api_url")
		return
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, strings.Replace(socket.Scheme, "ws", "http", 1)+"://"+socket.Host, nil)
	if err == nil {
		_, err = new(recorder).Do(req) //nolint:bodyclose // the recorder has closed it
	}
	if err != nil {
		e.fail(Transport, "cannot reach "+socket.Host+", where Slack's sockets are: "+oneLine(err),
			"let this host reach all subdomains of slack.com, in the firewall and in any HTTPS_PROXY")
	}
}

func (e *examination) checkSigningSecret() {
	switch signing, err := secret.FromEnv("SLACK_SIGNING_SECRET"); {
	case err != nil:
		e.fail(Transport, err.Error(), copySecret)
	case strings.HasPrefix(signing.Reveal(), "xox") || strings.HasPrefix(signing.Reveal(), "xapp-"):
		e.fail(Transport, "SLACK_SIGNING_SECRET holds a token, not a signing secret", copySecret)
	default:
		e.ok(Transport, "SLACK_SIGNING_SECRET is set; only a delivery from Slack can show that it is the right one")
	}
}
