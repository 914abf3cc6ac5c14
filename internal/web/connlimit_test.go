package web

import (
	"net"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

type namedConn struct {
	net.Conn
	name   string
	closed *[]string
}

func (c namedConn) Close() error {
	*c.closed = append(*c.closed, c.name)
	return nil
}

func TestIdleConnectionsMakeRoomFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connLimiter := newConnLimiter(3)
		var closed []string
		goes := func(name string, states ...http.ConnState) {
			for _, state := range states {
				time.Sleep(time.Second)
				connLimiter.track(namedConn{name: name, closed: &closed}, state)
			}
		}
		goes("gone", http.StateNew, http.StateClosed)
		goes("slow", http.StateNew, http.StateActive)
		goes("reused", http.StateNew)
		goes("silent", http.StateNew)
		goes("reused", http.StateActive, http.StateIdle)
		goes("first", http.StateNew, http.StateActive)
		goes("silent", http.StateActive) // its header arrived just as it was closed
		goes("second", http.StateNew, http.StateActive)
		goes("third", http.StateNew)
		if want := []string{"silent", "reused", "slow"}; !slices.Equal(closed, want) || len(connLimiter.open) != 3 {
			t.Errorf("closed %v and holds %d, want %v and 3", closed, len(connLimiter.open), want)
		}
	})
}
