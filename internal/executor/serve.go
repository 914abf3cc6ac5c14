package executor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/web"
)

// Options say how to serve.
type Options struct {
	Listener net.Listener
	Drain    time.Duration // how long running commands get to finish at shutdown
	Log      *slog.Logger
	// Load reads and checks the configuration again, whenever Reload delivers. Both are optional.
	Reload <-chan os.Signal
	Load   func() (*config.Executor, error)
}

// Serve takes webhooks until ctx ends.
func Serve(ctx context.Context, cfg *config.Executor, opt Options) error {
	l, drain, log := opt.Listener, opt.Drain, opt.Log
	defer l.Close()
	db, err := openLedger(cfg.Database, time.Now())
	if err != nil {
		return err
	}
	defer db.Close()
	commands, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	e := newExecutor(commands, cfg, db, log, time.Now)
	if err := e.adopt(cfg); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", limitLargeBodies(e.serveWebhook))
	mux.HandleFunc("GET /healthz", e.serveHealth)
	server := &http.Server{
		Handler: mux, ConnState: web.LimitConnections(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10,
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error {
		e.revertWhenDue(ctx)
		return nil
	})
	log.Info("serving", "address", l.Addr().String(), "site", cfg.Site)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-opt.Reload:
			if err := e.reload(opt.Load); err != nil {
				log.Error("cannot reload; the configuration stays as it was", "error", err)
			} else {
				log.Info("reloaded")
			}
		}
	}
	log.Info("stopping", "drain", drain.String())
	defer time.AfterFunc(drain, kill).Stop()
	return errors.Join(server.Shutdown(context.WithoutCancel(ctx)), tasks.Wait())
}

// reload changes nothing of what has started: a grant keeps the revert that was recorded for it.
func (e *executor) reload(load func() (*config.Executor, error)) error {
	cfg, err := load()
	if err != nil {
		return err
	}
	if old := e.cfg.Load(); cfg.Site != old.Site || cfg.Listen != old.Listen || cfg.Database != old.Database {
		return errors.New("site, listen and database change only with a restart")
	}
	return e.adopt(cfg)
}

func (e *executor) adopt(cfg *config.Executor) error {
	webhook, err := runner.Signer(cfg.Secret)
	if err != nil {
		return err
	}
	e.cfg.Store(cfg)
	e.webhook.Store(webhook)
	for _, warning := range Warnings(cfg) {
		e.log.Warn(warning)
	}
	return nil
}
