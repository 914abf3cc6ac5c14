package bot

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/slackerr"
)

// A wire stands in for the network behind a pacer.
type wire struct {
	*pacer
	retryAfter *string // if set, the next answer is a 429
	sent       int
}

func newWire() *wire {
	w := &wire{}
	w.pacer = newPacer("http://127.0.0.1/", 1, w)
	return w
}

func (w *wire) RoundTrip(*http.Request) (*http.Response, error) {
	w.sent++
	answer := httptest.NewRecorder()
	if w.retryAfter != nil {
		answer.Header().Set("Retry-After", *w.retryAfter)
		answer.WriteHeader(http.StatusTooManyRequests)
		w.retryAfter = nil
	}
	return answer.Result(), nil
}

// call returns how long the pacer says to wait.
func (w *wire) call(path string) time.Duration {
	response, err := w.pacer.RoundTrip(httptest.NewRequest(http.MethodPost, w.apiURL+path, nil))
	if err == nil {
		response.Body.Close()
	}
	wait, _ := slackerr.RetryAfter(err)
	return wait
}

func TestPacerHoldsOneMethodForRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{"30": 30 * time.Second, "": time.Second, "soon": time.Second, "-5": time.Second, "99999999999999999999": time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			w := newWire()
			w.retryAfter = &header
			if wait := w.call("users.info?user=U1"); wait != want {
				t.Errorf("Retry-After %q pauses for %v, want %v", header, wait, want)
			}
			time.Sleep(want - time.Millisecond)
			if wait := w.call("users.info?user=U2"); wait != time.Millisecond || w.sent != 1 {
				t.Errorf("just before the end, %d calls were sent and the wait is %v", w.sent, wait)
			}
			if w.call("views.open"); w.sent != 2 {
				t.Error("another method was held too")
			}
			time.Sleep(time.Millisecond)
			if w.call("users.info"); w.sent != 3 {
				t.Error("the pause did not end")
			}
		})
	}
}

func TestPacerSlowsARunOfDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWire(), time.Now()
		for range 15 {
			w.call("apps.connections.open")
		}
		if took := time.Since(start); took != 10*time.Second || w.sent != 15 {
			t.Errorf("%d dials took %v, want five at once and then one a second", w.sent, took)
		}
	})
}

// spend calls until the pacer says to wait, and returns how many calls went out.
func (w *wire) spend(ctx context.Context, method string) (calls int) {
	for ; calls < 1000; calls++ {
		response, err := w.pacer.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, w.apiURL+method, nil))
		if err != nil {
			break
		}
		response.Body.Close()
	}
	return calls
}

func TestPacerKeepsAReserveForEachLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire()
		post := func(channel string, level priority.Level) int {
			return w.spend(priority.With(context.WithValue(t.Context(), postingTo{}, channel), level), "chat.postMessage")
		}
		got := []int{post("C1", priority.Notice), post("C1", priority.Card), post("C1", priority.Alarm), post("C2", priority.Card)}
		if want := []int{5, 4, 1, 9}; !slices.Equal(got, want) {
			t.Errorf("the levels got %v posts, want %v", got, want)
		}
		w.spend(priority.With(t.Context(), priority.Alarm), "views.publish")
		if calls := w.spend(t.Context(), "views.publish"); calls != 1000 {
			t.Errorf("somebody who is waiting was held after %d calls", calls)
		}
	})
}

func TestPacerScalesItsLimits(t *testing.T) {
	for scale, want := range map[float64]int{1: 50, 10: 500} {
		synctest.Test(t, func(t *testing.T) {
			w := &wire{}
			w.pacer = newPacer("http://127.0.0.1/", scale, w)
			if calls := w.spend(priority.With(t.Context(), priority.Alarm), "chat.update"); calls != want {
				t.Errorf("at scale %v, %d calls went out at once, want %d", scale, calls, want)
			}
		})
	}
}

func TestAfterARefusedPostTheAlarmGoesFirst(t *testing.T) {
	for name, refused := range map[string]priority.Level{"a call": priority.Call, "the alarm itself": priority.Alarm} {
		synctest.Test(t, func(t *testing.T) {
			w, second := newWire(), "1"
			posts := func(channel string, level priority.Level) bool {
				return w.spend(priority.With(context.WithValue(t.Context(), postingTo{}, channel), level), "chat.postMessage") > 0
			}
			w.retryAfter = &second
			if posts("D1", refused) || posts("D2", priority.Call) || (refused != priority.Alarm && posts("C1", priority.Alarm)) {
				t.Errorf("after a 429 for %s, posts to other channels went on", name)
			}
			time.Sleep(time.Second)
			if posts("D3", priority.Call) || posts("C2", priority.Card) || !posts("C1", priority.Alarm) {
				t.Errorf("after a 429 for %s, the alarm did not go first", name)
			}
			if time.Sleep(headStart); !posts("D4", priority.Call) {
				t.Errorf("after a 429 for %s, the calls did not resume", name)
			}
			w.retryAfter = &second
			posts("D5", priority.Call)
			if time.Sleep(time.Second); !posts("D6", priority.Call) {
				t.Error("the calls waited for an alarm that there was not")
			}
		})
	}
}
