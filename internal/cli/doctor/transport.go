package doctor

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/secret"
)

const (
	copyAppToken = "make an app-level token (xapp-…) with connections:write on the app's Basic Information page, and put it in SLACK_APP_TOKEN"
	copySecret   = "copy the Signing Secret from the app's Basic Information page into SLACK_SIGNING_SECRET"
)

// checkTransport checks the way by which Slack delivers commands and clicks.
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
