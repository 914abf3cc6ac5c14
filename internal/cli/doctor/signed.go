package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// checkExecutors only warns, since this host may not see what the server's does, and a proxy may answer in the executor's place.
func (e *examination) checkExecutors(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(e.cfg.Executors)) {
		health, _ := url.JoinPath(e.cfg.Executors[name].URL, "healthz") // config has parsed it
		said, err := fetch(ctx, http.MethodGet, health, http.StatusOK)
		if err == nil {
			e.ok(Executors, string(name)+" is healthy; only a request shows whether it has the same secret and policy")
			continue
		}
		if said != "" {
			err = fmt.Errorf("%w, with: %s", err, plain.Clip(said, 500))
		}
		e.warn(Executors, "cannot confirm that "+string(name)+" is healthy: "+oneLine(err),
			"start it or see to what it says; check executors."+string(name)+".url, and that any proxy passes on /healthz")
	}
}

// checkResponderHost warns if the server could get at browser keys, and so sign for people.
func (e *examination) checkResponderHost() {
	if !slices.ContainsFunc(e.cfg.Operations, func(op config.Operation) bool { return op.Signed }) {
		return
	}
	const fix = "host the output of 'countersign respond --page' under a name of its own, set responder_url and have people enrol again; or list only key files as signers"
	switch page, server := e.cfg.ResponderURL, e.cfg.PublicURL; {
	case page == "":
		e.ok(Signing, "no responder page is set, so people sign with key files")
	case server == "":
		e.warn(Signing, "without public_url, it cannot be checked that the host of "+page+" is neither the server's nor a parent of it",
			"set public_url, or make sure of that yourself")
	case e.cfg.ServesResponder():
		e.warn(Signing, "whoever holds the server at "+server+" could sign with the browser keys that are made at "+page, fix)
	default:
		e.ok(Signing, "browser keys are made at "+page+", apart from the server")
	}
}
