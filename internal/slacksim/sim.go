package slacksim

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/deploy"
)

// Options configure a simulator. The zero value is as strict as Slack.
type Options struct {
	Seed      uint64   // for random faults, and for which replica gets a payload
	Scopes    []string // the bot's scopes; by default, the shipped manifest's
	Grid      bool     // the workspace is part of an Enterprise Grid organisation
	RateScale float64  // multiplies every rate limit, for load tests
	PostBurst int      // how many of the workspace's 300 posts a minute may come at once; by default all
	NoRecord  bool     // keep no traffic, for benchmarks
	TLS       bool     // serve https and wss; see Sim.CertificatePEM
	Host      string   // the host name in every URL given out, for a proxy to resolve

	Deadline     time.Duration // of acknowledgements and triggers; by default 3 s
	PingInterval time.Duration // in Socket Mode; by default 5 s
}

// A Sim is a running simulator.
type Sim struct {
	// The app's credentials, which are new for each simulator.
	BotToken, AppToken, SigningSecret string

	options     Options
	addr        string
	base        string // the advertised URL, with no path
	certificate []byte
	server      *http.Server
	transport   *http.Transport
	closed      context.Context
	stop        context.CancelFunc

	mu      sync.Mutex // guards all below, and every Client's modals
	changed chan struct{}
	serial  int64
	lastTS  int64
	ahead   time.Duration
	skew    time.Duration
	random  *mathrand.Rand

	app       app
	users     map[UserID]User
	groups    map[GroupID][]UserID
	unlisted  []GroupID
	channels  map[ChannelID]*conversation
	modals    map[ViewID]*window
	homes     map[UserID]*window
	triggers  map[string]*trigger
	responses map[string]*responseURL

	requestURLs []string
	tickets     map[string]bool
	sockets     []*socket
	awaited     map[string]chan []byte // by envelope id

	limits     map[string]*limit
	faults     faults
	traffic    []Record
	violations []Violation
}

// Start runs a simulator on a free loopback port.
func Start(options Options) (*Sim, error) {
	s := newSim(options)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the Slack simulator: %w", err)
	}
	s.addr = listener.Addr().String()
	scheme := "http"
	if options.TLS {
		secure, certificate, err := listenTLS(listener, s.options.Host)
		if err != nil {
			listener.Close()
			return nil, fmt.Errorf("making the Slack simulator's certificate: %w", err)
		}
		scheme, listener, s.certificate = "https", secure, certificate
	}
	s.base = fmt.Sprintf("%s://%s:%d", scheme, s.options.Host, listener.Addr().(*net.TCPAddr).Port)

	routes := http.NewServeMux()
	routes.HandleFunc("/api/{method}", s.serveAPI)
	routes.HandleFunc("POST /response/{id}", s.serveResponseURL)
	routes.HandleFunc("GET /link/{ticket}", s.serveSocket)
	s.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	s.closed, s.stop = context.WithCancel(context.Background())
	go func() { _ = s.server.Serve(listener) }() // until Close
	return s, nil
}

func newSim(options Options) *Sim {
	options.Host = cmp.Or(options.Host, "127.0.0.1")
	options.RateScale = cmp.Or(options.RateScale, 1)
	options.PostBurst = cmp.Or(options.PostBurst, postsPerMinute)
	options.Deadline = cmp.Or(options.Deadline, 3*time.Second)
	options.PingInterval = cmp.Or(options.PingInterval, 5*time.Second)
	if options.Scopes == nil {
		options.Scopes = deploy.Scopes()
	}
	return &Sim{
		BotToken:      "xoxb-simulated-" + rand.Text(),
		AppToken:      "xapp-simulated-" + rand.Text(),
		SigningSecret: rand.Text(),
		options:       options,
		app:           app{scopes: options.Scopes},
		transport:     &http.Transport{MaxIdleConnsPerHost: 128},
		changed:       make(chan struct{}),
		random:        mathrand.New(mathrand.NewPCG(options.Seed, 0)),
		users: map[UserID]User{
			BotUserID:  {ID: BotUserID, Name: "countersign", RealName: "Countersign", Kind: Bot},
			SlackbotID: {ID: SlackbotID, Name: "slackbot", RealName: "Slackbot"},
		},
		groups:    map[GroupID][]UserID{},
		channels:  map[ChannelID]*conversation{},
		modals:    map[ViewID]*window{},
		homes:     map[UserID]*window{},
		triggers:  map[string]*trigger{},
		responses: map[string]*responseURL{},
		tickets:   map[string]bool{},
		awaited:   map[string]chan []byte{},
		limits:    map[string]*limit{},
		faults:    faults{queued: map[string][]Fault{}, delays: map[string]time.Duration{}},
	}
}

// Close stops the simulator and drops its connections.
func (s *Sim) Close() {
	s.stop()
	s.server.Close()
	s.DropSockets()
	s.transport.CloseIdleConnections()
}

// APIURL is the value for the setting slack.api_url.
func (s *Sim) APIURL() string { return s.base + "/api/" }

// Addr is the loopback address behind the advertised host name.
func (s *Sim) Addr() string { return s.addr }

// CertificatePEM is the certificate to trust when [Options].TLS is set.
func (s *Sim) CertificatePEM() []byte { return s.certificate }

// Env returns the app's credentials as environment variables for the bot.
func (s *Sim) Env() []string {
	return []string{"SLACK_BOT_TOKEN=" + s.BotToken, "SLACK_APP_TOKEN=" + s.AppToken, "SLACK_SIGNING_SECRET=" + s.SigningSecret}
}

// Advance ages triggers, response URLs and rate limits, as if time had passed.
func (s *Sim) Advance(d time.Duration) {
	defer s.change()()
	s.ahead += d
}

// SetSkew sets how far the Date header is ahead of this machine's clock.
func (s *Sim) SetSkew(d time.Duration) {
	defer s.change()()
	s.skew = d
}

// Changed returns a channel that is closed at the next change. Call it before
// reading the state, so that no change is missed.
func (s *Sim) Changed() <-chan struct{} {
	defer s.lock()()
	return s.changed
}

// Wait returns once done does. It asks again after each change.
func (s *Sim) Wait(ctx context.Context, done func() bool) error {
	for {
		changed := s.Changed()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.closed.Done():
			return net.ErrClosed
		}
	}
}

// lock takes the lock, and returns what releases it.
func (s *Sim) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

// change is like lock, and wakes those who wait.
func (s *Sim) change() func() {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *Sim) now() time.Time { return time.Now().Add(s.ahead) }

func (s *Sim) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%09d", prefix, s.serial)
}

// newTS returns a Slack timestamp that is later than every other.
func (s *Sim) newTS() string {
	s.lastTS = max(s.lastTS+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

// An object is JSON on its way to the bot.
type object = map[string]any
