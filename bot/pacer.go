package bot

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/internal/priority"
)

type limit struct{ perMinute, burst float64 }

// Slack's limits, for the methods that are called in the background.
var (
	methodLimits = map[string]limit{
		"users.info": {100, 100}, "usergroups.users.list": {20, 20}, "views.publish": {100, 100}, "chat.update": {50, 50},
		"chat.postMessage": {300, 300}, // Slack says "several hundred"
	}
	channelLimit = limit{60, 10} // for posts
)

// reserves say how much of a burst each level leaves to those before it.
var reserves = map[priority.Level]float64{priority.Card: 0.1, priority.Call: 0.3, priority.Notice: 0.5, priority.Refresh: 0.7}

// A quota is a method's, or with a channel that of the posts to it.
type quota struct{ method, channel string }

type postingTo struct{} // the context key of a post's channel

// A pacer stands before the transport. It counts every call, and answers one in the
// background as Slack would if that would eat into the reserve. After a 429 it lets
// no call of that quota out until Retry-After has passed, whoever makes it.
type pacer struct {
	next   http.RoundTripper
	apiURL string
	// A socket is redialled at once after any disconnect, however often.
	dials *rate.Limiter

	mu      sync.Mutex
	scale   float64
	buckets map[quota]*rate.Limiter
	paused  map[quota]time.Time
}

func newPacer(apiURL string, next http.RoundTripper) *pacer {
	return &pacer{next: next, apiURL: apiURL, dials: rate.NewLimiter(1, 5), scale: 1, buckets: map[quota]*rate.Limiter{}, paused: map[quota]time.Time{}}
}

func (p *pacer) RoundTrip(req *http.Request) (*http.Response, error) {
	method, isAPI := apiMethod(req, p.apiURL)
	if !isAPI {
		return p.next.RoundTrip(req)
	}
	channel, _ := req.Context().Value(postingTo{}).(string)
	q := quota{method, channel}
	err := p.take(req.Context(), q, 1)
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
	p.rescale(resp.Header.Get("X-Rate-Scale"))
	if resp.StatusCode == http.StatusTooManyRequests {
		resp.Body.Close()
		return nil, p.pause(q, resp.Header.Get("Retry-After"))
	}
	return resp, nil
}

// admitLookup comes before a look-up, which somebody who is waiting may then share.
// One in the background counts threefold in all, so that a process uses at most a
// third of the quota for them: a host command and the server cannot see each other's calls.
func (p *pacer) admitLookup(ctx context.Context, method string) error {
	if _, background := priority.Of(ctx); !background {
		return nil
	}
	return p.take(ctx, quota{method: method}, 2)
}

// take counts n calls, or says how long to wait. It holds somebody who is waiting
// only for a Retry-After, since Slack may allow more than it promises.
func (p *pacer) take(ctx context.Context, q quota, n int) error {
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
	wait := p.paused[q].Sub(now)
	if level, background := priority.Of(ctx); background {
		for _, b := range buckets {
			if short := float64(n) + reserves[level]*float64(b.Burst()) - b.TokensAt(now); short > 0 {
				wait = max(wait, time.Duration(short/float64(b.Limit())*float64(time.Second))+time.Millisecond)
			}
		}
	}
	if wait > 0 {
		return &slack.RateLimitedError{RetryAfter: wait}
	}
	for _, b := range buckets {
		b.AllowN(now, n)
	}
	return nil
}

func (p *pacer) bucket(q quota, l limit) *rate.Limiter {
	if p.buckets[q] == nil {
		p.buckets[q] = rate.NewLimiter(rate.Limit(l.perMinute*p.scale/60), int(l.burst*p.scale))
	}
	return p.buckets[q]
}

// rescale follows the simulator, which says so if its limits are higher than Slack's, as in the demo.
func (p *pacer) rescale(header string) {
	scale, _ := strconv.ParseFloat(header, 64)
	p.mu.Lock()
	defer p.mu.Unlock()
	if scale > p.scale {
		p.scale = scale
		clear(p.buckets)
	}
}

func (p *pacer) pause(q quota, retryAfter string) error {
	seconds, _ := strconv.Atoi(retryAfter)
	wait := time.Duration(min(max(seconds, 1), 3600)) * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.paused[q]) {
		p.paused[q] = until
	}
	return &slack.RateLimitedError{RetryAfter: wait}
}
