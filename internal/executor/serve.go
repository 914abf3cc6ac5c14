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
	e.logWarnings()
	log.Info("serving", "address", l.Addr().String(), "site", cfg.Site)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-opt.Reload:
			e.reload(opt.Load)
		}
	}
	log.Info("stopping", "drain", drain.String())
	defer time.AfterFunc(drain, kill).Stop()
	return errors.Join(server.Shutdown(context.WithoutCancel(ctx)), tasks.Wait())
}

// reload changes nothing of what has started: a grant keeps the revert that was recorded for it.
func (e *executor) reload(load func() (*config.Executor, error)) {
	cfg, err := load()
	if old := e.cfg.Load(); err == nil && (cfg.Site != old.Site || cfg.Listen != old.Listen || cfg.Database != old.Database) {
		err = errors.New("site, listen and database change only with a restart")
	}
	if err != nil {
		e.log.Error("cannot reload; the configuration stays as it was", "error", err)
		return
	}
	e.cfg.Store(cfg)
	e.logWarnings()
	e.log.Info("reloaded", "operations", len(cfg.Operations))
}

func (e *executor) logWarnings() {
	for _, warning := range Warnings(e.cfg.Load()) {
		e.log.Warn(warning)
	}
}
