package web

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// LimitConnections returns an [http.Server.ConnState] that bounds the open
// connections of the servers that share it. It leaves most of the process's
// descriptors to commands and the database.
func LimitConnections() func(net.Conn, http.ConnState) {
	return newConnLimiter(int(min(1024, openFileLimit()/4))).track
}

// A connLimiter bounds open connections. It makes room for a new one by closing
// an old one, so that those who hold connections open cannot keep others out.
type connLimiter struct {
	limit int
	mu    sync.Mutex
	open  map[net.Conn]connActivity
}

type connActivity struct {
	serving bool // a request's header has arrived, and its answer is not yet sent
	since   time.Time
}

func newConnLimiter(limit int) *connLimiter {
	return &connLimiter{limit: limit, open: map[net.Conn]connActivity{}}
}

// track is an [http.Server.ConnState]. The server accepts no further connection
// while it reports a new one.
func (l *connLimiter) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == http.StateNew && len(l.open) >= l.limit {
		l.evict()
	}
	if state == http.StateClosed || state == http.StateHijacked {
		delete(l.open, conn)
	} else if _, known := l.open[conn]; known || state == http.StateNew {
		l.open[conn] = connActivity{serving: state == http.StateActive, since: time.Now()}
	}
}

// evict closes the connection that has been idle longest or, if none is idle,
// the one whose request is oldest.
func (l *connLimiter) evict() {
	var victim net.Conn
	var worst connActivity
	for conn, a := range l.open {
		if victim == nil || (worst.serving && !a.serving) || (worst.serving == a.serving && a.since.Before(worst.since)) {
			victim, worst = conn, a
		}
	}
	delete(l.open, victim)
	_ = victim.Close() // it may have closed by itself
}
