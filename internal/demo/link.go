package demo

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"

	"github.com/countersign-bot/countersign/internal/gate"
)

// openLink returns where an approval link leads. A script cannot read the fragment
// of a redirect, so the sample device asks here.
func (d *Demo) openLink(ctx context.Context, link string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.serverURL+gate.LinkPath+url.PathEscape(path.Base(link)), nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusSeeOther {
		return "", fmt.Errorf("the link opens no challenge now (%s)", resp.Status)
	}
	return resp.Header.Get("Location"), nil
}

func (d *Demo) serveLink(w http.ResponseWriter, r *http.Request, _ *persona) error {
	location, err := d.openLink(r.Context(), r.URL.Query().Get("url"))
	if err == nil {
		w.Header().Set("Challenge-Link", location)
	}
	return err
}
