package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A dead host may say nothing at all. These times leave a caller most of
// Slack's three seconds to do its work on another.
const (
	// headStart is how long a host is tried alone, before the next is tried too.
	headStart = 250 * time.Millisecond
	// trustedIdle is how long a pooled connection may rest and still be used without a ping.
	trustedIdle = time.Second
	// pingTimeout is spent at most twice, after which database/sql opens a new connection.
	pingTimeout = 500 * time.Millisecond
)

// A primaryConnector connects to whichever of a URL's hosts takes writes. pgx
// alone would wait out each dead host in turn, for every new connection.
type primaryConnector struct {
	hosts []pgx.ConnConfig
}

func newPrimaryConnector(cfg pgx.ConnConfig) primaryConnector {
	const readOnlyTransaction = "25006"
	cfg.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	// A connection is dropped when it stops taking writes, as after a failover.
	keep := cfg.OnPgError
	cfg.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != readOnlyTransaction && keep(conn, err)
	}

	// pgx lists a host twice in a row if sslmode allows it both with and without TLS.
	var hosts []pgx.ConnConfig
	for _, way := range slices.Concat([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}, cfg.Fallbacks) {
		if last := len(hosts) - 1; last >= 0 && hosts[last].Host == way.Host && hosts[last].Port == way.Port {
			hosts[last].Fallbacks = append(hosts[last].Fallbacks, way)
			continue
		}
		host := cfg
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = way.Host, way.Port, way.TLSConfig, nil
		hosts = append(hosts, host)
	}
	return primaryConnector{hosts}
}

func (primaryConnector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c primaryConnector) Connect(ctx context.Context) (driver.Conn, error) {
	return firstToConnect(ctx, c.hosts, connectToHost)
}

// connectToHost tries each of the addresses that the host's name has.
func connectToHost(ctx context.Context, host pgx.ConnConfig) (_ driver.Conn, err error) {
	addresses := []string{host.Host}
	if network, _ := pgconn.NetworkAddress(host.Host, host.Port); network != "unix" {
		if addresses, err = host.LookupFunc(ctx, host.Host); err != nil {
			return nil, err
		}
	}
	return firstToConnect(ctx, addresses, func(ctx context.Context, address string) (driver.Conn, error) {
		cfg := host
		cfg.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
		return stdlib.GetConnector(cfg, stdlib.OptionShouldPing(pingIfIdle)).Connect(ctx)
	})
}

// pingIfIdle sends the ping itself, since pgx would give it all the caller's time.
// A ping that fails closes the connection. pgx's own then fails at once, and the pool discards it.
func pingIfIdle(ctx context.Context, pooled stdlib.ShouldPingParams) (failed bool) {
	if pooled.IdleDuration <= trustedIdle {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return pooled.Conn.Ping(ctx) != nil
}

// firstToConnect starts on each target once the one before has failed or had its
// head start. It returns the first connection that is made, and closes any other.
func firstToConnect[T any](ctx context.Context, targets []T, connect func(context.Context, T) (driver.Conn, error)) (driver.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn driver.Conn
		err  error
	}
	attempts, decided := make(chan attempt), make(chan struct{})
	defer close(decided)
	var failures []error
	for started := 0; len(failures) < len(targets); {
		var next <-chan time.Time
		if started < len(targets) {
			target := targets[started]
			started, next = started+1, time.After(headStart)
			go func() {
				conn, err := connect(ctx, target)
				select {
				case attempts <- attempt{conn, err}:
				case <-decided:
					if err == nil {
						conn.Close()
					}
				}
			}()
		}
		select {
		case <-next:
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			failures = append(failures, a.err)
		}
	}
	return nil, errors.Join(failures...)
}
