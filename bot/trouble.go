package bot

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/internal/slackerr"
	"github.com/countersign-bot/countersign/internal/text/describe"
)

// trouble tells a person why a call to Slack failed, and what may help.
func trouble(err error) string {
	const tryAgain, report = " Please try again.", " Tell whoever runs Countersign."
	refusal, refused := errors.AsType[slack.SlackErrorResponse](err)
	status, _ := errors.AsType[slack.StatusCodeError](err)
	netErr, _ := errors.AsType[net.Error](err) // a context's deadline is one too
	wait, limited := slackerr.RetryAfter(err)
	switch {
	case limited:
		return fmt.Sprintf("Slack is limiting Countersign's calls. Try again in %s.", describe.Duration((wait + time.Second - 1).Truncate(time.Second)))
	case tokenRejected(err):
		return "Slack rejects Countersign's token (" + refusal.Err + ")." + report
	case slackerr.Is(err, slackerr.MissingScope):
		return "Countersign's Slack app lacks a permission (" + refusal.Err + ")." + report
	case slackerr.Is(err, "expired_trigger_id"):
		return "That took longer than the three seconds that Slack allows." + tryAgain
	case slackerr.Is(err, slackerr.Outage...) || status.Code >= 500:
		return "Slack is having trouble." + tryAgain
	case refused:
		return "Slack refused the call (" + shorten(refusal.Err, 60) + ")." + report
	case netErr != nil && netErr.Timeout():
		return "Slack did not answer in time." + tryAgain
	}
	return "Countersign cannot reach Slack. If that goes on, tell whoever runs Countersign."
}

// withoutURL drops the address from an HTTP error: Slack's hold secrets.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
