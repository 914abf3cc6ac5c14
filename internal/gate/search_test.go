package gate

import (
	"fmt"
	"testing"
	"time"
)

func TestSearchesAreLimited(t *testing.T) {
	s, now := newSearches(), time.Now()
	want := func(user UserID, kind RefusalKind) {
		t.Helper()
		if err := s.begin(user, now); KindOf(err) != kind {
			t.Fatalf("%s gets %v, want %q", user, err, kind)
		}
	}
	for range 120 {
		want("U0FAST", "")
		s.end("U0FAST")
	}
	want("U0FAST", TooSoon)
	now = now.Add(time.Second)

	for i := range 4 {
		user := UserID(fmt.Sprint("U0SLOW", i))
		for range 6 {
			want(user, "")
		}
		want(user, Busy)
	}
	want("U0FAST", Busy)
	s.end("U0SLOW0")
	want("U0FAST", "")
}
