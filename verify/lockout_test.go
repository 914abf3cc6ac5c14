package verify

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	rule = Lockout{MaxAttempts: 3, Window: 5 * time.Minute, Duration: 15 * time.Minute}
	// Five minutes before the clocks of Los Angeles go back.
	start = LosAngeles(time.Date(2025, 11, 2, 8, 55, 0, 0, time.UTC))
)

// guess charges a wrong code at each offset from start, storing the state between them.
func guess(l Lockout, a Attempts, offsets ...time.Duration) (_ Attempts, left []int) {
	for _, offset := range offsets {
		next, n := l.Charge(a, start.Add(offset))
		a = Attempts{}
		if err := json.Unmarshal(must(json.Marshal(next)), &a); err != nil {
			panic(err)
		}
		left = append(left, n)
	}
	return a, left
}

func TestTriesLeft(t *testing.T) {
	const m, tick = time.Minute, time.Microsecond
	for name, c := range map[string]struct {
		at   []time.Duration
		want []int
	}{
		"at once":                  {[]time.Duration{0, 0, 0}, []int{2, 1, 0}},
		"just before a refill":     {[]time.Duration{0, 0, 5*m - tick}, []int{2, 1, 0}},
		"exactly at a refill":      {[]time.Duration{0, 0, 5 * m}, []int{2, 1, 1}},
		"a refill in two parts":    {[]time.Duration{0, 100 * time.Second, 5 * m}, []int{2, 1, 1}},
		"never more than full":     {[]time.Duration{0, 999 * m, 999 * m, 999 * m}, []int{2, 2, 1, 0}},
		"full when the lock ends":  {[]time.Duration{0, 0, 0, 15 * m}, []int{2, 1, 0, 2}},
		"charged while locked":     {[]time.Duration{0, 0, 0, m, 15*m - 1, 15 * m}, []int{2, 1, 0, 0, 0, 2}},
		"clock a little behind":    {[]time.Duration{0, -tick, -2 * tick}, []int{2, 1, 0}},
		"clock back, then forward": {[]time.Duration{0, -60 * m, 0}, []int{2, 1, 0}},
	} {
		if _, left := guess(rule, Attempts{}, c.at...); !slices.Equal(left, c.want) {
			t.Errorf("%s: tries left %v, want %v", name, left, c.want)
		}
	}
}

func TestLockLastsItsTrueLength(t *testing.T) {
	for _, last := range []time.Duration{0, -time.Hour} {
		a, _ := guess(rule, Attempts{}, 0, 0, last)
		for offset, want := range map[time.Duration]bool{-time.Hour: true, 0: true, rule.Duration - 1: true, rule.Duration: false} {
			if got := a.Locked(start.Add(offset)); got != want || a.NeedsAdmin() {
				t.Errorf("last guess at %v: Locked at %v = %t, NeedsAdmin = %t", last, offset, got, a.NeedsAdmin())
			}
		}
	}
}

func TestPatientGuesserNeedsAnAdmin(t *testing.T) {
	var hourly []time.Duration
	for i := range 20 {
		hourly = append(hourly, time.Duration(i)*time.Hour)
	}
	a, left := guess(rule, Attempts{}, hourly[:19]...)
	if a.Locked(start.Add(hourly[18])) || !slices.Equal(left[17:], []int{2, 1}) {
		t.Fatalf("after 19 wrong codes: %+v, tries left %v", a, left)
	}
	if a, _ = guess(rule, a, hourly[19]); !a.NeedsAdmin() || !a.Locked(start.AddDate(10, 0, 0)) {
		t.Errorf("after 20 wrong codes: %+v", a)
	}
}

// The floating-point bucket agrees with one kept in whole nanoseconds.
func TestBucketMatchesExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := Lockout{
			MaxAttempts: rapid.IntRange(1, 10).Draw(t, "attempts"),
			Window:      time.Duration(rapid.IntRange(1, 86400).Draw(t, "window")) * time.Second,
			Duration:    time.Hour,
		}
		var a Attempts
		full := time.Duration(l.MaxAttempts) * l.Window
		now, credit := start, full
		for wrong := 1; !a.Locked(now); wrong++ {
			wait := l.Window / 10 * time.Duration(rapid.IntRange(0, 12).Draw(t, "tenths"))
			now, credit = now.Add(wait), min(credit+wait, full)-l.Window
			var left int
			a, left = l.Charge(a, now)
			if want := min(int(credit/l.Window), maxWrong-wrong); left != want {
				t.Fatalf("wrong code %d leaves %d tries, want %d", wrong, left, want)
			}
		}
	})
}
