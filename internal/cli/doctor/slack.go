package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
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
	addScopes     = "add the manifest's scopes on the app's OAuth & Permissions page, and reinstall the app"
)

// A workspace is Slack, reached with a token that it accepts.
type workspace struct {
	api       *slack.Client
	directory *directory.Directory // as the server has, so that both judge an account alike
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
