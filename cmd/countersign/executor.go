package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/executor"
)

func newExecutorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "executor", Short: "Run signed operations away from the server, believing only signatures", Args: cobra.NoArgs,
		Long: "Take the server's webhooks, and run a command only if enough people have signed its request.\n" +
			"It needs the variable that its file names as its secret, and none of the server's other secrets.\n" +
			"SIGHUP reloads the configuration.",
	}
	configPath := cmd.Flags().String("config", "executor.yaml", "the executor's configuration `FILE`")
	flags := addDaemonFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := flags.logger(cmd)
		if err != nil {
			return err
		}
		reload := make(chan os.Signal, 1)
		signal.Notify(reload, syscall.SIGHUP)
		load := func() (*config.Executor, error) {
			cfg, err := config.LoadExecutor(*configPath)
			if err != nil {
				return nil, err
			}
			return cfg, executor.Check(cfg)
		}
		cfg, err := load()
		if err != nil {
			return badInput(err)
		}
		listener, err := net.Listen("tcp", cfg.Listen)
		if err != nil {
			return fmt.Errorf("%w; change 'listen' in the configuration", err)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return executor.Serve(ctx, cfg, executor.Options{Listener: listener, Drain: flags.drain, Log: log, Reload: reload, Load: load})
	}
	return cmd
}
