package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A tokenReport is what an answer from Slack showed about the bot token.
type tokenReport struct {
	at      time.Time
	refusal string   // the code, if the token or its scopes were to blame
	scopes  []string // empty if the answer listed none
}

// Authorized reports whether the bot token works and has the scopes that the
// configuration needs, going by Slack's latest answer. The bot takes events
// either way, so that people can still stop things.
func (b *Bot) Authorized() error {
	report := b.slack.transport.token.Load()
	if report == nil {
		return nil
	}
	if len(report.scopes) > 0 {
		missing := slices.DeleteFunc(deploy.RequiredScopes(b.policy.Config), func(scope string) bool { return slices.Contains(report.scopes, scope) })
		if len(missing) > 0 {
			return fmt.Errorf("SLACK_BOT_TOKEN lacks %s; add the manifest's scopes, and reinstall the app", strings.Join(missing, ", "))
		}
	}
	if report.refusal != "" {
		return fmt.Errorf("SLACK_BOT_TOKEN was rejected (%s); run countersign doctor", report.refusal)
	}
	return nil
}

// CheckTokens fails as Listen would at start-up, if Slack answers at once. It opens no socket.
func (b *Bot) CheckTokens(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ackBudget)
	defer cancel()
	if _, err := b.slack.identity(ctx); tokenRejected(err) {
		return badBotToken(err)
	}
	if b.policy.Slack.Mode == config.SocketMode {
		if _, err := b.socketAddress(ctx); tokenRejected(err) {
			return badAppToken(err)
		}
	}
	return nil
}

func badBotToken(err error) error {
	return fmt.Errorf("SLACK_BOT_TOKEN was rejected (%w); copy the Bot User OAuth Token again", err)
}

func badAppToken(err error) error {
	return fmt.Errorf("SLACK_APP_TOKEN was rejected (%w); it must be an app-level token with connections:write", err)
}

// watchBotToken keeps [Bot.Authorized] current when no other call does. It
// fails only if Slack rejects the token without ever having accepted it.
func (b *Bot) watchBotToken(ctx context.Context) error {
	if !b.slack.signedIn.Load() {
		// Asking until Slack answers keeps an outage at start-up from hiding a bad token.
		err := backoff.Do(ctx, func() (again bool, err error) {
			_, err = b.slack.identity(ctx)
			return err != nil && !tokenRejected(err), err
		})
		if tokenRejected(err) {
			return badBotToken(err)
		}
		b.slack.signedIn.Store(err == nil)
	}
	const whileFailing, whileIdle = 3 * time.Second, time.Minute
	for retry.Sleep(ctx, whileFailing); ctx.Err() == nil; retry.Sleep(ctx, whileFailing) {
		if report := b.slack.transport.token.Load(); report == nil || time.Since(report.at) > whileIdle || b.Authorized() != nil {
			_, _ = b.slack.api().AuthTestContext(ctx) // the transport takes note of the answer
		}
	}
	return nil
}

func tokenRejected(err error) bool { return slackerr.Is(err, slackerr.BadToken...) }
