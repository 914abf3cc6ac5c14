package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// daemonFlags are those of the commands that run until they are stopped.
type daemonFlags struct {
	level  slog.Level
	format string
	drain  time.Duration
}

func addDaemonFlags(cmd *cobra.Command) *daemonFlags {
	f := &daemonFlags{}
	cmd.Flags().TextVar(&f.level, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	cmd.Flags().StringVar(&f.format, "log-format", "json", "the log's `FORMAT`: json or text")
	cmd.Flags().DurationVar(&f.drain, "drain", time.Minute, "how long running commands get to finish at shutdown")
	return f
}

// logger also checks the flags.
func (f *daemonFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	switch options := (&slog.HandlerOptions{Level: f.level}); {
	case f.drain < 0:
		return nil, badInput(errors.New("--drain cannot be negative"))
	case f.format == "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	case f.format == "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, badInput(errors.New("--log-format is json or text"))
}

// untilSignal ends at Ctrl-C or SIGTERM. A second signal kills the program.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// untilSignalOrHangUp also ends when the terminal closes, for a command that must clean up after itself.
func untilSignalOrHangUp(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stopSignals := untilSignal(parent)
	ctx, stopHangUp := signal.NotifyContext(ctx, syscall.SIGHUP)
	return ctx, func() { stopHangUp(); stopSignals() }
}
