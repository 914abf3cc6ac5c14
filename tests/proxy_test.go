package tests

import (
	"bufio"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/slacksim"
)

// A connectProxy tunnels to one name, which nothing else can resolve.
type connectProxy struct {
	name, address string
	listensAt     string

	mu      sync.Mutex
	tunnels []net.Conn
	carried atomic.Int64 // bytes, towards the bot
}

const proxyLogin = "bot:sample-proxy-password"

func proxyVariable(scheme, address string) string {
	return "HTTPS_PROXY=" + scheme + "://" + proxyLogin + "@" + address
}

// behindProxy makes a proxy the site's only way to Slack.
func (s *site) behindProxy(scheme string) *connectProxy {
	api, err := url.Parse(s.sim.APIURL())
	check(s.t, err)
	proxy := &connectProxy{name: api.Host, address: s.sim.Addr()}
	listener, trusted := httptest.NewUnstartedServer(proxy), s.sim.CertificatePEM()
	switch scheme {
	case "https":
		listener.StartTLS()
		trusted = slices.Concat(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw}))
	case "socks5h":
		go proxy.serveSOCKS(listener.Listener)
	default:
		listener.Start()
	}
	s.t.Cleanup(listener.Close)
	s.t.Cleanup(proxy.cut)
	s.write("slack.pem", string(trusted))
	proxy.listensAt = listener.Listener.Addr().String()
	s.opt.env = append(s.opt.env, proxyVariable(scheme, proxy.listensAt), "SSL_CERT_FILE="+filepath.Join(s.dir, "slack.pem"))
	return proxy
}

func (p *connectProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
	if user, password, _ := r.BasicAuth(); user+":"+password != proxyLogin || r.Method != http.MethodConnect || r.Host != p.name {
		http.Error(w, "not through this proxy", http.StatusForbidden)
		return
	}
	if bot, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
		p.tunnel(bot, buffered, "HTTP/1.1 200 OK\r\n\r\n")
	}
}

// serveSOCKS speaks as much of SOCKS 5 as it takes to connect to a name, without a login.
func (p *connectProxy) serveSOCKS(l net.Listener) {
	for {
		bot, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer bot.Close()
			in := bufio.NewReader(bot)
			read := func(n byte) []byte {
				data := make([]byte, n)
				_, _ = io.ReadFull(in, data) // then the name is wrong
				return data
			}
			read(read(2)[1]) // the version, and the ways to log in
			_, _ = io.WriteString(bot, "\x05\x00")
			if host, port := read(read(5)[4]), read(2); fmt.Sprintf("%s:%d", host, int(port[0])<<8|int(port[1])) == p.name {
				p.tunnel(bot, in, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
			}
		}()
	}
}

func (p *connectProxy) tunnel(bot net.Conn, buffered io.Reader, greeting string) {
	defer bot.Close()
	slack, err := net.Dial("tcp", p.address)
	if err != nil {
		return
	}
	defer slack.Close()
	p.mu.Lock()
	p.tunnels = append(p.tunnels, bot)
	p.mu.Unlock()
	_, _ = io.WriteString(bot, greeting)
	go func() {
		defer slack.Close()
		_, _ = io.Copy(slack, buffered)
	}()
	_, _ = io.Copy(bot, io.TeeReader(slack, p))
}

func (p *connectProxy) Write(data []byte) (int, error) {
	p.carried.Add(int64(len(data)))
	return len(data), nil
}

func (p *connectProxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tunnel := range p.tunnels {
		tunnel.Close()
	}
}

func TestBothTransportsThroughAProxy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode   config.SlackMode
		scheme string
	}{{config.HTTPMode, "http"}, {config.SocketMode, "http"}, {config.SocketMode, "https"}, {config.SocketMode, "socks5h"}} {
		t.Run(string(c.mode)+" by "+c.scheme, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, siteOptions{mode: c.mode, sim: slacksim.Options{TLS: true, Host: "slack.test"}})
			proxy := s.behindProxy(c.scheme)
			s.cli("doctor")
			srv := s.start()

			id := s.requester.ask(`account_deletion account_id=4521 reason="ticket 88"`)
			var answered int64
			for _, record := range s.sim.Traffic() {
				if record.Direction == slacksim.ToBot && strings.Contains(record.Name, ".") {
					answered += int64(len(record.Body))
				}
			}
			s.super1.approve(id)
			s.requester.hears(id, "Succeeded")
			s.wantRuns("delete 4521")

			if carried := proxy.carried.Load(); answered == 0 || carried < answered {
				t.Errorf("the proxy carried %d bytes, but Slack's API alone had answered with %d", carried, answered)
			}
			if c.mode == config.SocketMode {
				// Only a WebSocket that runs through the proxy ends with its tunnels.
				proxy.cut()
				s.eventually("the socket to come back", func() bool { return len(srv.records("connected to Slack")) > 1 })
			}
			srv.wantNotLogged("sample-proxy-password")
		})
	}
}
