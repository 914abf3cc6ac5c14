package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/secret"
)

// Live adds to a report what Slack makes of sample messages in each channel.
// It removes them again, also if ctx ends. rateScale is 1, except for a simulator
// whose rate limits are that many times Slack's.
func Live(ctx context.Context, cfg *config.Config, report *Report, rateScale float64) *Report {
	e := &examination{*report, cfg}
	token, err := secret.FromEnv("SLACK_BOT_TOKEN")
	if err != nil || !slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Check == BotToken && f.Status == OK }) {
		e.skip(aWorkingToken, Samples)
		return &e.Report
	}
	w := bot.NewScaledWorkspace(cfg, token, slog.New(slog.DiscardHandler), rateScale)
	for _, c := range e.channels() {
		for _, fault := range w.TrySamples(ctx, c.id) {
			e.slackFailed(Samples, "in "+string(c.id), withDetails(fault),
				"check "+c.setting+" and who may post there; if Slack objects to the message itself, report this line as a bug")
		}
		if ctx.Err() != nil {
			e.fail(Samples, "interrupted before all were tried", "run it again")
			break
		}
	}
	e.otherwise(Samples, "Slack took each kind of message in each channel, and all are removed")
	return &e.Report
}

// withDetails adds Slack's explanations whole, since they can quote only sample data.
func withDetails(err error) error {
	refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
	details := refusal.ResponseMetadata.Messages
	for _, e := range refusal.Errors {
		if e.Message != nil {
			details = append(details, *e.Message)
		}
	}
	if len(details) == 0 {
		return err
	}
	return fmt.Errorf("%w (%s)", err, strings.Join(details, "; "))
}
