package doctor

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

// checkExecutors only warns, since this host may not see what the server's does.
func (e *examination) checkExecutors(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(e.cfg.Executors)) {
		health, _ := url.JoinPath(e.cfg.Executors[name].URL, "healthz") // config has parsed it
		switch said, err := fetch(ctx, http.MethodGet, health, http.StatusOK); {
		case err == nil:
			e.ok(Executors, string(name)+" is healthy; only a request shows whether it has the same secret and policy")
		case said == "":
			e.warn(Executors, "cannot reach "+string(name)+": "+oneLine(err), "start it, or correct executors."+string(name)+".url")
		default:
			e.warn(Executors, string(name)+" is not healthy: "+oneLine(err)+", and it says: "+plain.Clip(strings.Join(strings.Fields(said), " "), 500),
				"see to that on the executor's host, and have any proxy pass on /healthz")
		}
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
