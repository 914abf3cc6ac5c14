package slacksim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// A Fault is how a call fails. Any value but those below is answered as a
// Slack error code, such as Fault("plan_upgrade_required").
type Fault string

// The faults that are more than an error code.
const (
	RateLimited Fault = "429"         // with a Retry-After of one second
	Lost        Fault = "500 lost"    // the call has no effect
	Applied     Fault = "500 applied" // the call takes effect, yet is reported failed
	unavailable Fault = "503"
)

// AnyMethod stands for every Web API method, and for "response_url".
const AnyMethod = "*"

type faults struct {
	queued  map[string][]Fault
	delays  map[string]time.Duration
	outage  bool
	repeats int
	rate    float64
}

// Fail makes the next calls of a method fail, so many times.
func (s *Sim) Fail(method string, fault Fault, times int) {
	defer s.lock()()
	s.faults.queued[method] = append(s.faults.queued[method], slices.Repeat([]Fault{fault}, times)...)
}

// Recover drops the failures that [Sim.Fail] has left for a method.
func (s *Sim) Recover(method string) {
	defer s.lock()()
	delete(s.faults.queued, method)
}

// Delay makes each call of a method wait before it takes effect, which it
// then does even if the bot has given up. Zero ends the delay.
func (s *Sim) Delay(method string, d time.Duration) {
	defer s.lock()()
	s.faults.delays[method] = d
}

// SetOutage makes every call fail with 503. Open sockets and request URLs
// still get payloads; with [Sim.DropSockets], the bot cannot reconnect either.
func (s *Sim) SetOutage(down bool) {
	defer s.lock()()
	s.faults.outage = down
}

// SetRepeats makes each payload arrive n more times once it is acknowledged.
// The person sees only the first acknowledgement.
func (s *Sim) SetRepeats(n int) {
	defer s.lock()()
	s.faults.repeats = n
}

// SetFaultRate sets the chance, from 0 to 1, that a call meets one of the
// three faults, and that a delivery is repeated or its socket then dropped.
func (s *Sim) SetFaultRate(chance float64) {
	defer s.lock()()
	s.faults.rate = chance
}

func (s *Sim) unlucky() bool { return s.faults.rate > 0 && s.random.Float64() < s.faults.rate }

// nextFault returns the injected fault, if any, that a call meets.
func (s *Sim) nextFault(method string) Fault {
	if s.faults.outage {
		return unavailable
	}
	for _, name := range []string{method, AnyMethod} {
		if queue := s.faults.queued[name]; len(queue) > 0 {
			s.faults.queued[name] = queue[1:]
			return queue[0]
		}
	}
	if s.unlucky() {
		return []Fault{RateLimited, Lost, Applied}[s.random.IntN(3)]
	}
	return ""
}

// A tier is a rate limit.
type tier struct{ perMinute, burst float64 }

var (
	tier2     = tier{20, 20}
	tier3     = tier{50, 50}
	tier4     = tier{100, 100}
	posting   = tier{60, 10} // for each channel
	unlimited = tier{1e9, 1e9}
)

// postsPerMinute is the limit for the whole workspace. Slack says "several hundred".
const postsPerMinute = 300

// A quota is a rate limit that a call counts against.
type quota struct {
	key string
	tier
}

// inFlight is how long after a 429 a call may still have been on its way.
const inFlight = 500 * time.Millisecond

// A limit is the state of one method's rate limit, or one channel's.
type limit struct {
	bucket       *rate.Limiter
	since, until time.Time // of the last Retry-After
}

// A verdict is what becomes of a call before its method sees it.
type verdict struct {
	fault      Fault
	retryAfter int // seconds
	delay      time.Duration
}

// admit applies the rate limits, and the injected faults. An injected 429 is the last quota's.
func (s *Sim) admit(method string, quotas ...quota) verdict {
	defer s.change()()
	now := s.now()
	for _, q := range quotas {
		if l := s.limit(q); l.until.After(now) {
			left := l.until.Sub(now)
			if now.Sub(l.since) > inFlight {
				s.violate(EarlyRetry, "%s, %v early", q.key, left)
			}
			return verdict{fault: RateLimited, retryAfter: int(math.Ceil(left.Seconds()))}
		}
	}
	fault := s.nextFault(method)
	if fault == RateLimited {
		return s.limit(quotas[len(quotas)-1]).refuse(now, 1)
	}
	for _, q := range quotas {
		if l := s.limit(q); fault == "" && !l.bucket.AllowN(now, 1) {
			return l.refuse(now, int(math.Ceil((1-l.bucket.TokensAt(now))/float64(l.bucket.Limit()))))
		}
	}
	return verdict{fault: fault, delay: cmp.Or(s.faults.delays[method], s.faults.delays[AnyMethod])}
}

func (s *Sim) limit(q quota) *limit {
	if s.limits[q.key] == nil {
		scale := s.options.RateScale
		burst := min(max(1, q.burst*scale), math.MaxInt32)
		s.limits[q.key] = &limit{bucket: rate.NewLimiter(rate.Limit(q.perMinute*scale/60), int(burst))}
	}
	return s.limits[q.key]
}

func (l *limit) refuse(now time.Time, seconds int) verdict {
	l.since, l.until = now, now.Add(time.Duration(seconds)*time.Second)
	return verdict{fault: RateLimited, retryAfter: seconds}
}
