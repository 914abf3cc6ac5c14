package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/web"
)

const (
	maxBody = 128 << 10 // 21 signed payloads take about half
	// maxWebhooks bounds those handled at once, so that a flood cannot take the
	// memory or processes that a revert needs.
	maxWebhooks = 64
	maxLogged   = 500 // bytes of anything that a refused webhook can choose
)

// Check reports every problem that would keep an executor from doing its work.
func Check(cfg *config.Executor) error {
	_, badSecret := runner.Signer(secret.WebhookVar)
	_, badSigners := signers.Load(cfg.Signers)
	errs := []error{badSecret, badSigners}
	if cfg.Database == "" {
		errs = append(errs, errors.New("database is missing; add it, such as database: executor.db"))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Operations)) {
		op := cfg.Operations[name]
		err := runner.Check(op.Run, cfg.Dir)
		if op.Run.Command == nil {
			err = errors.New("run is missing; add it, such as run: {command: [./program]}")
		}
		if err == nil && op.Revert != nil {
			err = runner.Check(op.Revert.Step, cfg.Dir)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("operations.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// Serve takes webhooks on l until ctx ends. Running commands then get drain to finish.
func Serve(ctx context.Context, cfg *config.Executor, l net.Listener, drain time.Duration, log *slog.Logger) error {
	defer l.Close()
	webhook, err := runner.Signer(secret.WebhookVar)
	if err != nil {
		return err
	}
	db, err := openLedger(cfg.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	commands, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	e := newExecutor(commands, cfg, db, log, time.Now)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) { e.serveWebhook(w, r, webhook) })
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
	keys, _ := signers.Load(cfg.Signers) // Check and the health route report a fault
	for _, warning := range keys.Warnings() {
		log.Warn(warning)
	}
	log.Info("serving", "address", l.Addr().String(), "site", cfg.Site)
	<-ctx.Done()
	log.Info("stopping", "drain", drain.String())
	defer time.AfterFunc(drain, kill).Stop()
	return errors.Join(server.Shutdown(context.WithoutCancel(ctx)), tasks.Wait())
}

// statuses are those that the server's runner reads back as the same results.
var statuses = map[runner.Status]int{
	runner.Succeeded: http.StatusOK, runner.Failed: http.StatusUnprocessableEntity, runner.Unknown: http.StatusBadGateway,
}

func (e *executor) serveWebhook(w http.ResponseWriter, r *http.Request, webhook *standardwebhooks.Webhook) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil || webhook.Verify(body, r.Header) != nil {
		http.Error(w, "the webhook's signature is wrong or out of date; check "+secret.WebhookVar+" and the clocks", http.StatusUnauthorized)
		return
	}
	var result runner.Result
	claim, err := runner.ParseBody(body)
	if err != nil {
		err = refusal{err}
	} else {
		result, err = e.receive(r.Context(), claim, body)
	}
	id := plain.Clip(claim.Request, maxLogged)
	switch {
	case errors.As(err, new(refusal)):
		e.log.Warn("refused", "request", id, "reason", plain.Clip(err.Error(), maxLogged))
		http.Error(w, runner.RefusalPrefix+err.Error(), http.StatusForbidden)
	case err != nil:
		e.log.Error("cannot take a webhook", "request", id, "error", err)
		http.Error(w, "nothing was started; see the executor's log", http.StatusServiceUnavailable)
	case result.Status == runner.Succeeded && len(result.Output) > 0:
		reply(w, http.StatusOK, result.Output)
	default:
		reply(w, statuses[result.Status], append([]byte(result.Summary+"\n"), result.Output...))
	}
}

func (e *executor) serveHealth(w http.ResponseWriter, _ *http.Request) {
	_, badSigners := signers.Load(e.cfg.Signers)
	_, badDatabase := e.db.due(e.now())
	if err := errors.Join(badSigners, badDatabase); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	reply(w, http.StatusOK, []byte("ok\n"))
}

func reply(w http.ResponseWriter, status int, text []byte) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(text) // a server that has gone can ask again
}
