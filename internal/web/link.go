package web

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/responder"
)

// serveLink gives every link that the server did not make the same page, so a guess learns nothing.
func (s *server) serveLink(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	visit, err := inRoom(r.Context(), s.answers, s.Gate.OpenLink, r.PathValue("token"))
	switch {
	case gate.KindOf(err) == gate.NotFound:
		writeNotice(w, http.StatusNotFound, "This link is not valid", "It may have been cut short. Open Countersign's Home tab in Slack to see what waits for you.")
	case err != nil:
		writeNotice(w, http.StatusServiceUnavailable, "The request cannot be opened just now", s.refusalOf(r, err).Message+" Reload this page to try again.")
	case visit.Challenge != "":
		w.Header().Set("Location", responder.ChallengeLink(s.ResponderURL, visit.Challenge, visit.Keys...))
		w.WriteHeader(http.StatusSeeOther)
	default:
		heading, advice := deadLink(visit)
		writeNotice(w, http.StatusGone, heading, advice)
	}
}

const (
	seeSlack    = " Countersign's message in Slack shows where it stands."
	nothingLeft = "There is nothing to approve. Countersign's message in Slack has the details."
	askAgain    = "It did not run. If it is still needed, the requester must ask again."
)

// endings say why a request that has left the open states has no use for a link.
var endings = map[request.State]struct{ heading, advice string }{
	request.Running:   {"The request is running", "There is nothing to approve." + seeSlack},
	request.Succeeded: {"The request has run", nothingLeft},
	request.Failed:    {"The request has failed", nothingLeft},
	request.Unknown:   {"The request's outcome is not known", nothingLeft},
	request.Denied:    {"The request was denied", askAgain},
	request.Cancelled: {"The request was cancelled", askAgain},
	request.Expired:   {"The request has expired", askAgain},
}

// deadLink says why an approval link has nothing to approve, and what to do.
func deadLink(v gate.Visit) (heading, advice string) {
	switch s := v.Status; {
	case s.Phase == request.Forgotten:
		return endings[request.Unknown].heading, nothingLeft
	case !v.State.Open():
		return endings[v.State].heading, endings[v.State].advice
	case s.Phase == request.Lapsing:
		return "The request will not run", gate.Explain(v.Request, s.Cause) + " If it is still needed, the requester must ask again."
	case v.State == request.Scheduled:
		return "The request needs no more approvals", "It has not started yet. To stop it, choose Deny in Countersign's message in Slack."
	case s.Part == request.HasApproved:
		return "You have approved this request", "It waits for other approvals." + seeSlack
	case s.Barrier == request.Suspended:
		return "Your account is suspended", "Ask an admin to restore it, and then open this link again."
	case s.Part == request.Spare:
		return "Your approval is not needed now", v.Refusal + seeSlack
	case s.Part == request.Wanted && s.Barrier == request.LockedOut:
		return "You are locked out", "There were too many wrong codes. Send /countersign status in Slack to see until when, or ask an admin to unlock you."
	case s.Part == request.Wanted && s.Barrier == request.NoDevice:
		return "You have no enrolled device", "Send /countersign enroll in Slack to add one, and then open this link again."
	}
	return "This link cannot approve the request", v.Refusal + seeSlack
}

const (
	noticeStyle = `body{font:1.125rem/1.5 system-ui,sans-serif;max-width:34rem;margin:0 auto;padding:1.5rem;overflow-wrap:break-word}` +
		`header{font-weight:600}h1{font-size:1.5rem;line-height:1.25}`
	notice = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>%[1]s · Countersign</title><style>` + noticeStyle + `</style><header>Countersign</header><main><h1>%[1]s</h1><p>%[2]s</p></main>
`
)

func writeNotice(w http.ResponseWriter, status int, heading, advice string) {
	style := sha256.Sum256([]byte(noticeStyle))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(style[:])+"'; frame-ancestors 'none'")
	writeHeader(w, status, "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, notice, html.EscapeString(heading), html.EscapeString(advice)) // the browser has gone
}
