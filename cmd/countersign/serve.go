package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/server"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the bot; SIGHUP reloads the configuration", Args: cobra.NoArgs}
	configPath := configFlag(cmd)
	flags := addDaemonFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := flags.logger(cmd)
		if err != nil {
			return err
		}
		reload := make(chan os.Signal, 1)
		signal.Notify(reload, syscall.SIGHUP)
		cfg, err := loadConfig(cmd, *configPath)
		if err != nil {
			return err
		}
		secrets, err := server.SecretsFromEnv(cfg.Slack.Mode)
		if err != nil {
			return badInput(err)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		for _, err := range setup.QuotedSecrets(cfg) {
			log.Warn("a variable is probably wrong", "error", err)
		}
		load := func() (*config.Config, error) { return loadConfig(cmd, *configPath) }
		if err := server.Run(ctx, server.Options{Config: cfg, Secrets: secrets, Log: log, Drain: flags.drain, Reload: reload, Load: load}); err != nil {
			log.Error("cannot serve", "error", err)
			return exitWith(1)
		}
		return nil
	}
	return cmd
}
