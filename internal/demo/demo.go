// Package demo runs the real server on the Slack simulator, with sample people
// and sample data, for a tour in the terminal or for a browser. It depends on
// the product; nothing in the product depends on it.
package demo

import (
	"cmp"
	"context"
	_ "embed" // the configuration
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/server"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/screening"
)

//go:embed countersign.yaml
var configTemplate string

// waitTimeout bounds a wait for something that should take a moment.
const waitTimeout = time.Minute

// drain is how long running commands get to finish at the end.
const drain = 5 * time.Second

// rateScale multiplies Slack's rate limits, since one visitor plays six people
// faster than those limits expect.
const rateScale = 100

// Options configure a demo.
type Options struct {
	Program string // the countersign binary, which is also the sample commands
	Log     *slog.Logger
	// Rehearse, if set, is the policy to try in place of the demo's own.
	Rehearse *config.Config

	template string // in place of configTemplate
}

// A Demo is a running installation in a temporary folder.
type Demo struct {
	opt         Options
	dir         string
	serverURL   string
	receiverURL string
	masterKey   secret.MasterKey
	token       secret.Value[string] // the pipeline's
	sim         *slacksim.Sim
	db          *store.Store
	gate        *gate.Gate // for setting up; the server opens its own
	profiles    []profile
	people      []*persona
	channels    []slacksim.Channel // the main one first
	rehearsed   []rehearsedOperation
	jobs        atomic.Int64 // how many pipelines a rehearsal has started
	ready       time.Time    // when the setting up ended
	consoles    struct{ pipeline, host console }

	life    context.Context // its cause says why the demo ended
	end     context.CancelCauseFunc
	tasks   sync.WaitGroup
	closers []func() error
}

// with runs fn in a new demo, and removes every trace of it afterwards. Origin
// is where a browser finds the server's pages, if anywhere.
func with(ctx context.Context, opt Options, origin string, fn func(*Demo) error) (err error) {
	d := &Demo{opt: opt, profiles: profiles}
	d.life, d.end = context.WithCancelCause(ctx)
	defer func() {
		d.end(nil)
		d.tasks.Wait()
		for _, closer := range slices.Backward(d.closers) {
			err = errors.Join(err, closer())
		}
	}()
	if err := d.start(origin); err != nil {
		return fmt.Errorf("starting the demo: %w", cmp.Or(context.Cause(d.life), err))
	}
	return fn(d)
}

func (d *Demo) onClose(closer func() error) { d.closers = append(d.closers, closer) }

func (d *Demo) start(origin string) (err error) {
	ctx, cancel := context.WithTimeout(d.life, waitTimeout)
	defer cancel()
	if d.dir, err = os.MkdirTemp("", "countersign-demo-"); err != nil {
		return err
	}
	d.onClose(func() error { return os.RemoveAll(d.dir) })
	scopes := append(deploy.Scopes(), directory.AddressScope) // a rehearsed file may use addresses
	if d.sim, err = slacksim.Start(slacksim.Options{Scopes: scopes, RateScale: rateScale, NoRecord: true, Deadline: waitTimeout}); err != nil {
		return err
	}
	d.onClose(func() error { d.sim.Close(); return nil })
	listener, err := d.listen()
	if err != nil {
		return err
	}
	d.serverURL = "http://" + listener.Addr().String()
	forExecutor, err := d.listen()
	if err != nil {
		return err
	}

	cfg, err := d.configure(cmp.Or(origin, d.serverURL), "http://"+forExecutor.Addr().String()+"/")
	if err != nil {
		return err
	}
	if d.opt.Rehearse != nil {
		d.rehearse(cfg, d.opt.Rehearse)
	}
	if err := d.install(ctx, cfg); err != nil {
		return err
	}
	if d.opt.Rehearse == nil {
		if err := d.startExecutor(forExecutor); err != nil {
			return err
		}
	}
	secrets := server.Secrets{MasterKey: d.masterKey, BotToken: secret.New(d.sim.BotToken), Transport: secret.New(d.sim.AppToken)}
	d.tasks.Go(func() {
		d.end(server.Run(d.life, server.Options{Config: cfg, Secrets: secrets, Log: d.opt.Log, Listener: listener, Drain: drain, SlackRateScale: rateScale}))
	})
	err = d.sim.WaitConnected(ctx, 1)
	d.ready = time.Now()
	return err
}

// listen takes a free port on loopback, until the demo ends.
func (d *Demo) listen() (net.Listener, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		d.onClose(func() error { l.Close(); return nil }) // its server may have closed it already
	}
	return l, err
}

// configure writes the configuration file and loads it as serve would.
func (d *Demo) configure(origin, executorURL string) (*config.Config, error) {
	if err := errors.Join(d.startReceiver(), d.shareWithExecutor()); err != nil {
		return nil, err
	}
	text := strings.NewReplacer(
		"$ORIGIN", strconv.Quote(origin),
		"$SLACK", strconv.Quote(d.sim.APIURL()),
		"$WEBHOOK", strconv.Quote(d.receiverURL+"/rotate"),
		"$SAMPLE", d.sampleCommand(),
		"$EXECUTOR", strconv.Quote(executorURL),
	).Replace(cmp.Or(d.opt.template, configTemplate))
	path := filepath.Join(d.dir, "countersign.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return config.Load(path)
}

// program is the binary as a command names it, where a brace would start a placeholder.
func (d *Demo) program() string {
	return strings.NewReplacer("{", "{{", "}", "}}").Replace(d.opt.Program)
}

func (d *Demo) sampleCommand() string { return strconv.Quote(d.program()) + ", demo, sample" }

// install does what an operator would before the first start.
func (d *Demo) install(ctx context.Context, cfg *config.Config) (err error) {
	if err := sample.Create(d.dir); err != nil {
		return err
	}
	if d.db, err = store.Open(ctx, cfg.Database); err != nil {
		return err
	}
	d.onClose(d.db.Close)
	d.masterKey = secret.New(randomKey())
	if d.gate, err = gate.Open(ctx, gate.Options{Config: cfg, Store: d.db, MasterKey: d.masterKey}); err != nil {
		return err
	}
	if err := d.populate(ctx, cfg); err != nil {
		return err
	}
	if _, err := d.host().ImportInbox(ctx, screening.Builtin()); err != nil || d.opt.Rehearse != nil {
		return err
	}
	d.token, err = d.host().CreateToken(ctx, "release", []config.OperationName{"deploy"}, []gate.UserID{rhea}, 0)
	return err
}

func (d *Demo) host() gate.Host { return d.gate.Host("demo") }

// serveHTTP serves until the demo ends.
func (d *Demo) serveHTTP(l net.Listener, handler http.Handler) {
	s := &http.Server{
		Handler: handler, ReadHeaderTimeout: waitTimeout, ErrorLog: slog.NewLogLogger(d.opt.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return d.life },
	}
	d.tasks.Go(func() { d.end(s.Serve(l)) })
	d.tasks.Go(func() {
		<-d.life.Done()
		// Handlers must have left the folder before it is removed.
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = s.Shutdown(ctx) // it also waits for a browser's spare connections
		s.Close()
	})
}
