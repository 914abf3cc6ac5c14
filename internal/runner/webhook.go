package runner

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/internal/retry"
)

const (
	maxAttempts = 6
	maxBody     = 4 << 20 // how far an answer is read in search of its end
)

var backoff = retry.Backoff{First: 250 * time.Millisecond, Max: 4 * time.Second}

// transport is used without an http.Client, so no redirect is followed. Each
// attempt gets a new connection: on an idle one that the other side has just
// closed, a request that never arrived looks like an answer that was lost.
var transport = &http.Transport{
	Proxy:                  http.ProxyFromEnvironment,
	DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout:    10 * time.Second,
	DisableKeepAlives:      true,
	MaxResponseHeaderBytes: MaxOutput,
}

// An attempt is how one delivery went.
type attempt struct {
	Result
	transient  bool // another try could go better
	retryAfter time.Duration
}

func callWebhook(ctx context.Context, job Job) Result {
	m, err := newMessage(job)
	if err != nil {
		return notStarted(err)
	}
	uncertain := false
	for n := 1; ; n++ {
		last := deliver(ctx, m, job)
		uncertain = uncertain || last.Status == Unknown
		if job.Step.Idempotent && last.transient && n < maxAttempts && pause(ctx, max(backoff.Delay(n-1), last.retryAfter)) {
			continue
		}
		if n > 1 {
			last.Summary += fmt.Sprintf(", on attempt %d", n)
		}
		if uncertain && last.Status == Failed {
			last.Status = Unknown
			last.Summary += "; an earlier attempt may have taken effect"
		}
		return last.Result
	}
}

// pause waits, unless that would leave no time for another attempt.
func pause(ctx context.Context, d time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d+backoff.First {
		return false
	}
	retry.Sleep(ctx, d)
	return ctx.Err() == nil
}

func deliver(ctx context.Context, m message, job Job) attempt {
	// GotConn comes after the proxy and the TLS handshake, and before the first byte of the request.
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req, err := m.request(httptrace.WithClientTrace(ctx, trace), time.Now())
	if err != nil {
		return attempt{Result: notStarted(err)}
	}
	resp, err := transport.RoundTrip(req)
	if err == nil {
		defer resp.Body.Close()
		a := attemptOf(resp)
		if job.Operation.Signed { // another receiver's body could hold anything, and stays output
			a.Result = fromExecutor(a.Result, resp, job)
		}
		return a
	}
	why, transient := explainNetwork(err)
	if ctx.Err() != nil {
		why = interruption(ctx, job.Step)
	}
	if connected.Load() {
		return attempt{Result: Result{Status: Unknown, Summary: "sent, but no answer came: " + why}, transient: true}
	}
	return attempt{Result: Result{Status: Failed, Summary: "not sent: " + why}, transient: transient}
}

// explainNetwork uses its own words, since the error's hold the address.
func explainNetwork(err error) (why string, transient bool) {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the receiver's certificate is not trusted", false
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the receiver's name could not be resolved", true
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return "the receiver could not be reached", true
	}
	return "the connection failed", true
}

func attemptOf(resp *http.Response) attempt {
	// The status is the verdict, even if the body is then cut off.
	var output capture
	if n, _ := io.Copy(&output, io.LimitReader(resp.Body, maxBody)); n == maxBody {
		_, _ = io.WriteString(&output, Gap)
	}
	code := resp.StatusCode
	status, summary := Failed, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	switch {
	case code/100 == 2:
		status = Succeeded
	case code/100 == 3:
		summary += " (redirects are not followed)"
	case code == http.StatusBadGateway, code == http.StatusGatewayTimeout:
		status = Unknown // a proxy passed the request on and lost the answer
	}
	return attempt{
		Result:     output.result(status, summary),
		transient:  code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code/100 == 5,
		retryAfter: retryAfter(resp.Header.Get("Retry-After")),
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		const longest = 365 * 24 * time.Hour // beyond every timeout, and safe to add to
		return min(time.Until(at), longest)
	}
	return 0
}
