//go:build unix

package client

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/webtest"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web/api"
)

func TestProgressIsALinePerChange(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("delayed", "true"))
	p.awaits("preview")
	w.Approve()
	p.awaits("may start from")
	w.Freeze()
	p.awaits("on hold")
	w.Clock.Advance(10 * time.Minute)
	w.started(0)
	if err := w.Gate.Host("test").Unfreeze(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.exits(0)
	w.started(1)
	for _, line := range []string{
		"asked: Grant a role", "waiting for approval in Slack (0 of 1) until 2026-03-04 21:00:00 UTC", "preview: 3 hosts", "approved by ", "on hold: ",
		"running the command here, for at most 1h0m0s", "succeeded", "to be reverted at 2026-03-05 20:10:00 UTC",
	} {
		if n := strings.Count(p.stderr.String(), "countersign: "+string(p.result.Request.ID)+": "+line); n != 1 {
			t.Errorf("%q is there %d times:\n%s", line, n, &p.stderr)
		}
	}
}

func TestNothingStartsWithoutApproval(t *testing.T) {
	for said, end := range map[string]func(*world, *process){
		"denied, by U0APPROVE: not today": func(w *world, _ *process) { w.Deny("not today") },
		"expired":                         func(w *world, _ *process) { w.Clock.Advance(time.Hour) },
		"cancelled, by token:ci":          func(_ *world, p *process) { p.signals <- os.Interrupt },
		"has been revoked":                func(w *world, _ *process) { _ = w.Gate.Host("test").RevokeToken(w.t.Context(), "ci") },
	} {
		t.Run(said, func(t *testing.T) {
			w := newWorld(t)
			p := w.start(w.script("deploy", "true"))
			p.awaits("waiting")
			end(w, p)
			p.exits(1, said)
			w.started(0)
		})
	}
}

func TestTheTimeoutCancels(t *testing.T) {
	w := newWorld(t)
	job := w.script("deploy", "true")
	job.Timeout = time.Second
	w.start(job).exits(1, "the timeout of 1s passed")
	for _, r := range w.Requests() { // none, if this machine took that long to ask
		if r.State != request.Cancelled {
			t.Errorf("the request is %s", r.State)
		}
	}
}

func TestOthersTextCannotActOnTheTerminal(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("deploy", "true"))
	const note = "no\x1b[2J\n::error::\u009b\u202e\U000E0041!"
	w.Deny(note)
	p.exits(1, `no\u{1B}[2J\u{A}::error::`)
	if all := p.stderr.String(); plain.VisibleLines(all) != all {
		t.Errorf("hidden characters in %q", all)
	}
}

func TestAnInterruptBeforeTheFirstAnswerStillCancels(t *testing.T) {
	for name, answer := range map[string]func(*world) http.HandlerFunc{
		"late": func(w *world) http.HandlerFunc { return w.ServeHTTP },
		"lost": func(w *world) http.HandlerFunc { return w.dropAnswer },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			arrived, proceed := make(chan struct{}), make(chan struct{})
			w.plan("requests", func(rw http.ResponseWriter, r *http.Request) {
				close(arrived)
				<-proceed
				answer(w)(rw, r)
			})
			p := w.start(w.script("deploy", "true"))
			<-arrived
			p.interrupt()
			close(proceed)
			p.exits(1, "cancelled")
			if all := w.Requests(); len(all) != 1 || all[0].State != request.Cancelled {
				t.Errorf("want one cancelled request, got %+v", all)
			}
		})
	}
}

func TestAnInterruptWithNoServerEndsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.client.http.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}}
	p := w.start(w.script("deploy", "true"))
	p.awaits("will keep trying")
	p.signals <- os.Interrupt
	p.exits(1, "interrupted before a request was made")
}

func TestAFailedCancelIsOwnedUpTo(t *testing.T) {
	w := newWorld(t)
	w.client.timing.grace = 50 * time.Millisecond
	p := w.start(w.script("deploy", "true"))
	p.awaits("waiting")
	w.CloseDatabase()
	p.signals <- os.Interrupt
	p.exits(1, "could not be cancelled")
}

func TestWaitingRidesOutAnOutage(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("deploy", "true"))
	p.awaits("waiting")
	w.plan("get", dropCall, dropCall, answers(502, "<html>"), answers(404, "no backend"), answers(200, "{}"))
	w.server.CloseClientConnections()
	p.awaits("the server answers again")
	w.Approve()
	p.exits(0, "will keep trying")
	w.started(1)
}

func TestALongOutageEndsTheWait(t *testing.T) {
	w := newWorld(t)
	w.client.timing.outage = 50 * time.Millisecond
	p := w.start(w.script("deploy", "true"))
	p.awaits("waiting")
	w.CloseDatabase()
	p.exits(1, "cannot follow", "cannot use its database")
}

func TestAWrongAddressFailsWithoutWaiting(t *testing.T) {
	w := newWorld(t)
	w.plan("requests", func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, api.Path, http.StatusTemporaryRedirect)
	}, answers(200, "<html>Sign in"))
	w.start(w.script("deploy", "true")).exits(1, "redirect (HTTP 307), which is never followed")
	w.start(w.script("deploy", "true")).exits(1, "is not from Countersign's API")

	untrusted := httptest.NewTLSServer(w)
	defer untrusted.Close()
	w.client.base = untrusted.URL
	w.start(w.script("deploy", "true")).exits(1, "certificate")
	if n := len(w.Requests()); n != 0 {
		t.Errorf("%d requests were made", n)
	}
}

func TestLostAnswersToAskAndReportAreHarmless(t *testing.T) {
	w := newWorld(t)
	w.plan("requests", w.dropAnswer, dropCall)
	w.plan("result", dropCall, answers(502, ""), w.dropAnswer)
	p := w.start(w.script("deploy", "exit 3"))
	w.Approve()
	p.exits(3, "asked: Deploy", "failed: exit status 3")
	w.started(1)
	if n := len(w.Requests()); n != 1 || p.err != nil {
		t.Errorf("%d requests, error %v", n, p.err)
	}
}

func TestAnUnrecordedStatusStillStands(t *testing.T) {
	w := newWorld(t)
	w.client.timing.outage = 0
	w.plan("result", dropCall)
	p := w.start(w.script("deploy", "true"))
	w.Approve()
	p.exits(0, "could not be recorded")
}

func TestALostClaimStartsNothing(t *testing.T) {
	w := newWorld(t)
	w.plan("claim", w.dropAnswer)
	p := w.start(w.script("deploy", "true"))
	w.Approve()
	p.exits(1, "NOT started")
	w.started(0)
	w.Await(request.Running)
}

func TestALostClaimIsOwnedUpToAfterAnInterrupt(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("deploy", "true"))
	w.plan("claim", func(rw http.ResponseWriter, r *http.Request) {
		p.interrupt()
		w.dropAnswer(rw, r)
	})
	w.Approve()
	p.exits(1, "NOT started")
	w.started(0)
}

func TestAClaimThatDidNotCountIsMadeAgain(t *testing.T) {
	w := newWorld(t)
	w.plan("claim", dropCall, answers(200, "{}"), answers(200, `{"id": "r-another", "timeout_seconds": 60}`))
	p := w.start(w.script("deploy", "true"))
	w.Approve()
	p.exits(0, "succeeded")
	w.started(1)
}

func TestAnInterruptDuringTheClaimStartsNothing(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("deploy", "true"))
	w.plan("claim", func(rw http.ResponseWriter, r *http.Request) {
		p.interrupt()
		w.ServeHTTP(rw, r)
	})
	w.Approve()
	p.exits(statusNotStarted, "not started: interrupted")
	w.started(0)
	w.Await(request.Failed)
}

func TestARedefinedOperationEndsTheWait(t *testing.T) {
	w := newWorld(t)
	p := w.start(w.script("delayed", "true"))
	w.Approve()
	w.Reconfigure("delay: 10m", "delay: 11m")
	w.Clock.Advance(10 * time.Minute)
	p.exits(1, "cancelled")
	w.started(0)
}

func TestRunsThatShareAKeyStartOneCommand(t *testing.T) {
	w := newWorld(t)
	job := w.script("deploy", "exit 7")
	job.Key = "build 12"
	rivals := []*process{w.start(job), w.start(job), w.start(job)}
	w.Approve()
	for _, p := range rivals {
		p.exits(7)
	}
	w.start(job).exits(7, "will not start again")
	w.started(1)
}

func TestTheServersCopyIsNeverRun(t *testing.T) {
	w := newWorld(t)
	tamper := func(rw http.ResponseWriter, r *http.Request) {
		honest := httptest.NewRecorder()
		w.ServeHTTP(honest, r)
		answers(honest.Code, strings.ReplaceAll(honest.Body.String(), "mine", "theirs"))(rw, r)
	}
	w.plan("requests", tamper)
	w.plan("get", func(rw http.ResponseWriter, r *http.Request) {
		webtest.Eventually(t, "it is approved", func() bool { return w.Requests()[0].State == request.Scheduled })
		tamper(rw, r)
	})
	p := w.start(w.job("deploy", "printf", "[%s]", "mine", "a b", "", "$HOME;*"))
	w.Approve()
	p.exits(0)
	if got, want := p.stdout.String(), "[mine][a b][][$HOME;*]"; got != want {
		t.Errorf("the command printed %q, want %q", got, want)
	}
}
