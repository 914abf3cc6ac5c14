package server

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/metrics"
	"github.com/countersign-bot/countersign/internal/retry"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/web"
)

// A server is what outlasts a reload.
type server struct {
	Options
	db        *store.Store
	metrics   *metrics.Metrics
	workspace *bot.Workspace
	ready     func(context.Context) error
	current   atomic.Pointer[instance]
}

// An instance serves one configuration. A reload starts another, and the old
// one ends as an outdated replica would: it decides nothing, and records the
// results of its commands.
type instance struct {
	gate    *gate.Gate
	bot     *bot.Bot
	handler http.Handler
	stop    context.CancelFunc
}

// sharedFaults returns what is wrong with every replica alike: a rejected token, or lost commits.
func (in *instance) sharedFaults(ctx context.Context) error {
	return errors.Join(in.bot.Authorized(), in.gate.Intact(ctx))
}

func (s *server) reload(ctx, commands context.Context, tasks *errgroup.Group) error {
	cfg, err := s.Load()
	if err != nil {
		return err
	}
	fixed := func(c *config.Config) [5]string {
		return [...]string{c.Database, c.Listen, c.MetricsListen, string(c.Slack.Mode), c.Slack.APIURL}
	}
	if fixed(cfg) != fixed(s.Config) {
		return errors.New("a change of database, listen, metrics_listen, slack.mode or slack.api_url takes a restart")
	}
	return s.adopt(ctx, commands, tasks, cfg)
}

// adopt starts an instance in place of the current one. Its commands may run until commands ends.
func (s *server) adopt(ctx, commands context.Context, tasks *errgroup.Group, cfg *config.Config) error {
	in := &instance{}
	opt := gate.Options{
		Reachable: func() bool { return in.bot.Ready() == nil },
		Config:    cfg, Store: s.db, MasterKey: s.Secrets.MasterKey, Directory: s.workspace.Directory(), Log: s.Log, Observe: observer(s.metrics, s.Log),
	}
	if old := s.current.Load(); old != nil {
		opt.Replaces = old.gate
	}
	g, err := gate.Open(ctx, opt)
	if err != nil {
		return err
	}
	in.gate, in.bot = g, bot.New(s.workspace, g, s.Secrets.Transport, s.metrics)
	// A server that is about to fail must not make the healthy ones step aside.
	supersedes, err := g.WouldSupersede(ctx)
	if supersedes && s.current.Load() == nil {
		err = in.bot.CheckTokens(ctx)
	}
	if err == nil {
		err = g.AdoptConfig(ctx)
	}
	if err != nil {
		return err
	}
	in.handler = web.Handler(web.Options{
		Gate: g, Slack: in.bot.Handler(), Ready: s.ready, Shared: in.sharedFaults, Log: s.Log, PublicURL: cfg.PublicURL, ResponderURL: cfg.ResponderURL,
	})
	ctx, in.stop = context.WithCancel(ctx)
	if old := s.current.Swap(in); old != nil {
		time.AfterFunc(time.Second, old.stop) // once the new socket is open
	}

	tasks.Go(func() error {
		return unlessSuperseded(ctx, g, func(ctx context.Context) error {
			err := in.bot.Listen(ctx)
			if g.Superseded() && s.current.Load() == in { // and so not by this server's own reload
				s.Log.Warn("stepping aside, because another server has changed the database's configuration or schema")
			}
			return err
		})
	})
	tasks.Go(func() error {
		return unlessSuperseded(ctx, g, func(ctx context.Context) error {
			s.workspace.Directory().Keep(ctx, cfg.Groups, g)
			return nil
		})
	})
	// The outbox keeps sending while commands finish, so that people hear the outcomes.
	working, workDone := context.WithCancel(context.WithoutCancel(ctx))
	tasks.Go(func() error {
		defer workDone()
		g.Work(ctx, commands)
		awaitEmptyOutbox(working, g)
		return nil
	})
	tasks.Go(func() error {
		return unlessSuperseded(working, g, func(ctx context.Context) error {
			in.bot.Deliver(ctx)
			return nil
		})
	})
	return nil
}

// unlessSuperseded keeps task running for as long as the gate's configuration is
// the database's, which it may become again.
func unlessSuperseded(ctx context.Context, g *gate.Gate, task func(context.Context) error) error {
	await := func(ctx context.Context, superseded bool) {
		for ctx.Err() == nil && g.Superseded() != superseded {
			retry.Sleep(ctx, 100*time.Millisecond)
		}
	}
	for ; ctx.Err() == nil; await(ctx, false) {
		active, pause := context.WithCancel(ctx)
		go func() {
			await(active, true)
			pause()
		}()
		err := task(active)
		if pause(); err != nil {
			return err
		}
	}
	return nil
}
