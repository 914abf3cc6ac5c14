package bot

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

type limit struct{ perMinute, burst float64 }

// Slack's limits, for the methods that are called in the background. The directory rations its own.
var (
	methodLimits = map[string]limit{
		"views.publish": {100, 100}, "views.update": {100, 100}, "chat.update": {50, 50},
		"chat.postMessage": {300, 300}, // Slack says "several hundred"
	}
	channelLimit = limit{60, 10} // for posts
)

// reserves say how much of a burst each level leaves to the more urgent ones.
var reserves = map[priority.Level]float64{priority.Card: 0.1, priority.Call: 0.3, priority.Notice: 0.5, priority.Refresh: 0.7}

// A quota is a method's, or with a channel that of the posts to it.
type quota struct{ method, channel string }

// A claim is a level's right to go first when a method's Retry-After has passed.
type claim struct {
	method string
	level  priority.Level
}

// headStart is how long a claim lasts. The outbox looks for due messages twice in that time.
const headStart = time.Second

type postingTo struct{} // the context key of a post's channel

// A pacer wraps the transport and counts every call. It refuses a background call
// with a rate-limit error if the call would use the reserve of a higher priority.
// After a 429 it refuses every call of that method, in any channel, until Retry-After
// has passed. The most urgent level that was refused meanwhile then goes first.
type pacer struct {
	next   http.RoundTripper
	apiURL string
	scale  float64 // multiplies the limits of methods and channels
	// dials slows reconnecting, since the Socket Mode client redials at once after every disconnect.
	dials *rate.Limiter

	mu      sync.Mutex
	buckets map[quota]*rate.Limiter
	paused  map[string]time.Time // by method
	claims  map[claim]time.Time  // until when
}

func newPacer(apiURL string, scale float64, next http.RoundTripper) *pacer {
	return &pacer{
		next: next, apiURL: apiURL, dials: rate.NewLimiter(1, 5), scale: scale,
		buckets: map[quota]*rate.Limiter{}, paused: map[string]time.Time{}, claims: map[claim]time.Time{},
	}
}

func (p *pacer) RoundTrip(req *http.Request) (*http.Response, error) {
	method, isAPI := apiMethod(req, p.apiURL)
	if !isAPI {
		return p.next.RoundTrip(req)
	}
	channel, _ := req.Context().Value(postingTo{}).(string)
	err := p.take(req.Context(), quota{method, channel})
	if err == nil && method == connectMethod {
		err = p.dials.Wait(req.Context())
	}
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := p.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusTooManyRequests {
		resp.Body.Close()
		return nil, p.pause(req.Context(), method, resp.Header.Get("Retry-After"))
	}
	return resp, nil
}

// take counts a call, or says how long to wait. A call for which a person is waiting
// is held only by a Retry-After, since Slack may allow more than it promises.
func (p *pacer) take(ctx context.Context, q quota) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var buckets []*rate.Limiter
	if l, ok := methodLimits[q.method]; ok {
		buckets = append(buckets, p.bucket(quota{method: q.method}, l))
	}
	if q.channel != "" {
		buckets = append(buckets, p.bucket(q, channelLimit))
	}
	now := time.Now()
	wait := p.paused[q.method].Sub(now)
	if wait > 0 {
		p.claimTurn(ctx, q.method)
	}
	if level, background := priority.Of(ctx); background {
		for above := priority.Alarm; above < level; above++ {
			wait = max(wait, p.claims[claim{q.method, above}].Sub(now))
		}
		for _, b := range buckets {
			if short := 1 + reserves[level]*float64(b.Burst()) - b.TokensAt(now); short > 0 {
				wait = max(wait, time.Duration(short/float64(b.Limit())*float64(time.Second))+time.Millisecond)
			}
		}
	}
	if wait > 0 {
		return slackerr.Limited(wait)
	}
	for _, b := range buckets {
		b.AllowN(now, 1)
	}
	return nil
}

func (p *pacer) bucket(q quota, l limit) *rate.Limiter {
	if p.buckets[q] == nil {
		p.buckets[q] = rate.NewLimiter(rate.Limit(l.perMinute*p.scale/60), int(l.burst*p.scale))
	}
	return p.buckets[q]
}

func (p *pacer) pause(ctx context.Context, method, retryAfter string) error {
	seconds, _ := strconv.Atoi(retryAfter)
	wait := time.Duration(min(max(seconds, 1), 3600)) * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.paused[method]) {
		p.paused[method] = until
	}
	p.claimTurn(ctx, method)
	return slackerr.Limited(wait)
}

// claimTurn notes that a call must wait for the method's pause to end. It needs the lock held.
func (p *pacer) claimTurn(ctx context.Context, method string) {
	if level, background := priority.Of(ctx); background {
		p.claims[claim{method, level}] = p.paused[method].Add(headStart)
	}
}
