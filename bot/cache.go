package bot

import (
	"context"
	"sync"
	"time"
)

// A cache remembers Slack's answers. Its zero value is empty. It grows with the
// people and groups asked about, which Slack's signature vouches for.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	known   map[K]*lookup[V] // the latest that succeeded
	pending map[K]*lookup[V]
}

type lookup[V any] struct {
	asked time.Time // an answer is as old as its question
	done  chan struct{}
	value V
	err   error
}

func (l *lookup[V]) younger(now time.Time, age time.Duration) bool {
	return l != nil && now.Sub(l.asked) < age && age > 0
}

// wouldFetch says yes ahead of time, which keeps whoever is active from ever waiting.
func (c *cache[K, V]) wouldFetch(key K, now time.Time, maxAge time.Duration) bool {
	return !c.known[key].younger(now, maxAge-maxAge/4) && !c.pending[key].younger(now, maxAge)
}

// has reports whether get would do without a new call to Slack.
func (c *cache[K, V]) has(key K, maxAge time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.wouldFetch(key, time.Now(), maxAge)
}

// get returns an answer to a question asked at most maxAge before the call. A
// fetch outlives a caller that gives up, so that a slow Slack helps the next.
func (c *cache[K, V]) get(ctx context.Context, key K, maxAge time.Duration, fetch func(context.Context) (V, error)) (V, error) {
	now := time.Now()
	c.mu.Lock()
	l := c.known[key]
	if c.wouldFetch(key, now, maxAge) {
		c.start(key, fetch)
	}
	if !l.younger(now, maxAge) {
		l = c.pending[key]
	}
	c.mu.Unlock()

	select {
	case <-l.done:
		return l.value, l.err
	default:
	}
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
		var zero V
		return zero, ctx.Err()
	}
}

func (c *cache[K, V]) start(key K, fetch func(context.Context) (V, error)) {
	if c.known == nil {
		c.known, c.pending = map[K]*lookup[V]{}, map[K]*lookup[V]{}
	}
	l := &lookup[V]{asked: time.Now(), done: make(chan struct{})}
	c.pending[key] = l
	go func() {
		defer close(l.done)
		l.err = surviving(func() (err error) {
			l.value, err = fetch(context.Background()) // the HTTP client bounds it
			return err
		})
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pending[key] == l {
			delete(c.pending, key)
		}
		if known := c.known[key]; l.err == nil && (known == nil || !known.asked.After(l.asked)) {
			c.known[key] = l
		}
	}()
}
