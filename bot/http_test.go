package bot

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"
)

func TestOnlyALargeBodyNeedsAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		places := semaphore.NewWeighted(1)
		read := func(size int, want error) {
			t.Helper()
			body, err := readBody(t.Context(), strings.NewReader(strings.Repeat("x", size)), places)
			if !errors.Is(err, want) || (err == nil && len(body) != size) {
				t.Errorf("read %d of %d bytes, %v; want %v", len(body), size, err, want)
			}
		}
		read(largeBody, nil)
		read(maxBody, nil)
		if !places.TryAcquire(1) {
			t.Fatal("the place was not given back")
		}
		read(largeBody-1, nil)
		read(largeBody+1, errBusy)
	})
}
