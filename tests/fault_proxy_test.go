package tests

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

// A hangingProxy passes bytes on until it hangs. As after a failover, the
// connections from before it resumes stay open, and silent permanently.
type hangingProxy struct {
	net.Listener
	era     atomic.Int64 // odd while it hangs
	target  atomic.Pointer[string]
	delay   atomic.Int64 // in nanoseconds, of what clients send
	clients sync.Map     // of the open connections
}

func (p *hangingProxy) hang()   { p.era.Add(1) }
func (p *hangingProxy) resume() { p.era.Add(1) }

// leadTo changes where new connections go.
func (p *hangingProxy) leadTo(target string) { p.target.Store(&target) }

// reset resumes, and closes the connections that would stay silent.
func (p *hangingProxy) reset() {
	p.resume()
	for client := range p.clients.Range {
		client.(net.Conn).Close()
	}
}

func newHangingProxy(t testing.TB, target string) *hangingProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &hangingProxy{Listener: listener}
	p.leadTo(target)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.connect(client)
		}
	}()
	return p
}

// proxiedDatabase returns the URL of a new database, and the proxy through which that URL leads.
func proxiedDatabase(t testing.TB, postgres *pgtest.Server) (string, *hangingProxy) {
	proxy := newHangingProxy(t, postgres.Addr())
	return strings.Replace(postgres.Database(t), postgres.Addr(), proxy.Addr().String(), 1), proxy
}

// connect returns once the client has hung up, which a server does as it dies.
func (p *hangingProxy) connect(client net.Conn) {
	defer client.Close()
	p.clients.Store(client, true)
	defer p.clients.Delete(client)
	era := p.era.Load()
	target, err := net.Dial("tcp", *p.target.Load())
	if err != nil {
		return
	}
	live := func() bool { return era%2 == 0 && p.era.Load() == era }
	pass := func(to, from net.Conn) {
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if to == target {
				time.Sleep(time.Duration(p.delay.Load()))
			}
			if live() {
				_, _ = to.Write(buffer[:n]) // the other direction notices
			}
		}
	}
	var answers sync.WaitGroup
	answers.Go(func() {
		if pass(client, target); live() {
			client.Close()
		}
	})
	pass(target, client)
	target.Close()
	answers.Wait()
}
