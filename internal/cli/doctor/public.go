package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/internal/responder"
)

// checkPublicURL looks from this host, which may not see what people's devices
// see, and perhaps before the server has started. So it only warns.
func (e *examination) checkPublicURL(ctx context.Context) {
	server := e.cfg.PublicURL
	if server == "" {
		e.ok(PublicURL, "not set, so approvers get no approval link, and type a code")
		return
	}
	answers := server + responder.AnswersPath
	if _, err := fetch(ctx, http.MethodOptions, answers, http.StatusNoContent); err != nil {
		e.warn(PublicURL, "cannot reach "+answers+": "+oneLine(err), "start the server, and have the proxy pass on "+responder.AnswersPath+" and /r/")
	} else if page, err := fetch(ctx, http.MethodGet, e.cfg.ResponderURL, http.StatusOK); err != nil {
		e.warn(PublicURL, "cannot load the responder page: "+oneLine(err), "correct responder_url, or serve the page there")
	} else if !strings.Contains(page, "connect-src "+answers) {
		e.warn(PublicURL, "the responder page does not send approvals to "+server, "host the output of 'countersign respond --page --server "+server+"'")
	}
	e.otherwise(PublicURL, "the responder page sends approvals to "+server+", which takes them")
}

// fetch also returns the body that comes with another status than the wanted one.
func fetch(ctx context.Context, method, address string, want int) (body string, err error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Timeout: callTimeout}).Do(req)
	if err != nil {
		return "", errors.Unwrap(err) // without the address, which may hold a secret
	}
	defer resp.Body.Close()
	const maxPage = 1 << 20
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxPage))
	if resp.StatusCode != want {
		err = fmt.Errorf("the status is %d", resp.StatusCode)
	}
	return string(data), err
}
