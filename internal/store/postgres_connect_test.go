package store

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A mortalHost relays to a database until it dies. It then still accepts
// connections and keeps them open, but passes nothing on.
type mortalHost struct {
	net.Listener
	dead atomic.Bool
}

func newMortalHost(t *testing.T, database string) *mortalHost {
	h := &mortalHost{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	t.Cleanup(func() { h.Close() })
	go func() {
		for {
			client, err := h.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { client.Close() })
			if server, err := net.Dial("tcp", database); err == nil {
				go h.relay(server, client)
				go h.relay(client, server)
			}
		}
	}()
	return h
}

func (h *mortalHost) relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for data := make([]byte, 4096); ; {
		n, err := from.Read(data)
		if err != nil {
			return
		}
		if !h.dead.Load() {
			_, _ = to.Write(data[:n]) // the other direction's read meets the error
		}
	}
}

func TestADeadHostHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	// The test ends long before a connection would time out, so it passes only if nobody waits for that.
	const patient = "&connect_timeout=3600"
	limited := func(t *testing.T) context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		t.Cleanup(cancel)
		return ctx
	}

	t.Run("first in the URL, and throughout the pool", func(t *testing.T) {
		t.Parallel()
		first, ctx := newMortalHost(t, server.Addr()), limited(t)
		s := openStore(t, strings.Replace(server.Database(t), server.Addr(), first.Addr().String()+","+server.Addr(), 1)+patient)
		var pooled []io.Closer
		for range postgresConnections {
			pooled = append(pooled, must(s.engine.(*postgresEngine).db.Conn(ctx)))
		}
		for _, conn := range pooled {
			check(t, conn.Close())
		}
		first.dead.Store(true)
		time.Sleep(2 * trustedIdle)
		check(t, s.Update(ctx, change))
		equal(t, "changes", changes(t, s), 1)
	})
	t.Run("first among a name's addresses", func(t *testing.T) {
		t.Parallel()
		first := newMortalHost(t, server.Addr())
		first.dead.Store(true)
		cfg := must(pgx.ParseConfig(server.Database(t) + patient))
		cfg.LookupFunc = func(context.Context, string) ([]string, error) {
			return []string{first.Addr().String(), server.Addr()}, nil
		}
		conn, err := newPrimaryConnector(*cfg).Connect(limited(t))
		check(t, err)
		check(t, conn.Close())
	})
	t.Run("every host's failure is named", func(t *testing.T) {
		t.Parallel()
		one, other := newMortalHost(t, server.Addr()), newMortalHost(t, server.Addr())
		one.dead.Store(true)
		other.dead.Store(true)
		_, err := Open(limited(t), strings.Replace(server.Database(t), server.Addr(), one.Addr().String()+","+other.Addr().String(), 1)+"&connect_timeout=1")
		wantError(t, err, one.Addr().String())
		wantError(t, err, other.Addr().String())
	})
}
