package doctor

import (
	"slices"

	"github.com/countersign-bot/countersign/config"
)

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
