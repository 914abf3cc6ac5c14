// Package server wires the store, the gate, the bot and the web routes into the
// running product. Both serve and the demo run it.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/web"
)

// Secrets are what the configuration file may not hold.
type Secrets struct {
	MasterKey secret.MasterKey
	BotToken  secret.Value[string]
	Transport secret.Value[string] // the app-level token, or the signing secret
}

// transportVar names the variable that holds [Secrets.Transport].
func transportVar(mode config.SlackMode) string {
	if mode == config.SocketMode {
		return "SLACK_APP_TOKEN"
	}
	return "SLACK_SIGNING_SECRET"
}

// SecretsFromEnv names every secret that is missing or malformed.
func SecretsFromEnv(mode config.SlackMode) (s Secrets, err error) {
	var errs [3]error
	s.MasterKey, errs[0] = secret.MasterKeyFromEnv()
	s.BotToken, errs[1] = secret.FromEnv("SLACK_BOT_TOKEN")
	s.Transport, errs[2] = secret.FromEnv(transportVar(mode))
	return s, errors.Join(errs[:]...)
}

// Options configure a server.
type Options struct {
	Config  *config.Config
	Secrets Secrets
	Log     *slog.Logger
	Drain   time.Duration // how long running commands get to finish at shutdown
	// Each signal on Reload has Load read the configuration again.
	Reload <-chan os.Signal
	Load   func() (*config.Config, error)
	// Listener, if set, is used in place of the configured address.
	Listener net.Listener
	// SlackRateScale, if above 1, multiplies the rate limits that the bot keeps to.
	// It is for a simulator whose limits are that much higher than Slack's.
	SlackRateScale float64
}

// Run serves until ctx ends or something fails permanently, and then winds down.
func Run(ctx context.Context, opt Options) error {
	cfg := opt.Config
	db, err := store.Open(ctx, cfg.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	fileInPlace, err := watchFile(cfg.Database)
	if err != nil {
		return err
	}

	workspace := bot.NewScaledWorkspace(cfg, opt.Secrets.BotToken, opt.Log, max(opt.SlackRateScale, 1))
	s := &server{Options: opt, db: db, metrics: metrics.New(), workspace: workspace}
	s.ready = func(ctx context.Context) error {
		in := s.current.Load()
		return errors.Join(in.gate.Ready(ctx), db.Check(ctx), fileInPlace(), in.bot.Ready())
	}

	// Listening comes first, so that a second server started by mistake
	// changes nothing.
	public, private, err := listen(opt)
	if err != nil {
		return err
	}
	defer public.Close()
	if private != nil {
		defer private.Close()
	}

	tasks, ctx := errgroup.WithContext(ctx)
	commands, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	if err := s.adopt(ctx, commands, tasks, cfg); err != nil {
		return err
	}
	s.metrics.Watch(s.current.Load().gate, func(ctx context.Context) error { return errors.Join(s.ready(ctx), s.current.Load().sharedFaults(ctx)) })
	conns := web.LimitConnections()
	serve(ctx, tasks, public, conns, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.current.Load().handler.ServeHTTP(w, r) }), opt.Log)
	if private != nil {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", s.metrics.Handler())
		serve(ctx, tasks, private, conns, mux, opt.Log)
		opt.Log.Info("serving metrics", "address", private.Addr().String())
	}
	opt.Log.Info("serving", "address", public.Addr().String(), "site", cfg.Site, "slack", cfg.Slack.Mode)
	defer opt.Log.Info("stopped")
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-opt.Reload:
			if err := s.reload(ctx, commands, tasks); err != nil {
				opt.Log.Error("cannot reload the configuration; keeping the old one", "error", err)
			} else {
				opt.Log.Info("reloaded the configuration")
			}
		}
	}
	opt.Log.Info("stopping", "drain", opt.Drain.String())
	defer time.AfterFunc(opt.Drain, kill).Stop()
	return tasks.Wait()
}

func listen(opt Options) (public, private net.Listener, err error) {
	if public = opt.Listener; public == nil {
		if public, err = net.Listen("tcp", opt.Config.Listen); err != nil {
			return nil, nil, fmt.Errorf("%w; change 'listen' in the configuration", err)
		}
	}
	if opt.Config.MetricsListen != "" {
		if private, err = net.Listen("tcp", opt.Config.MetricsListen); err != nil {
			public.Close()
			return nil, nil, fmt.Errorf("%w; change 'metrics_listen' in the configuration", err)
		}
	}
	return public, private, nil
}

func serve(ctx context.Context, tasks *errgroup.Group, l net.Listener, conns func(net.Conn, http.ConnState), handler http.Handler, log *slog.Logger) {
	server := &http.Server{
		Handler: handler, ConnState: conns, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	tasks.Go(func() error {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // whatever outlasts this has missed its acknowledgement
		return server.Close()
	})
}
