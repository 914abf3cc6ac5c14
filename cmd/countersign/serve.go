package main

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/server"
)

// slackRateScale is [server.Options.SlackRateScale]. Only the end-to-end tests
// change it, with -ldflags "-X main.slackRateScale=…".
var slackRateScale = "1"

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
		load := func() (*config.Config, error) {
			cfg, err := loadConfig(cmd, *configPath)
			if err == nil {
				err = setup.SharedSecret(cfg)
			}
			return cfg, err
		}
		cfg, err := load()
		if err != nil {
			return badInput(err)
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
		opt := server.Options{Config: cfg, Secrets: secrets, Log: log, Drain: flags.drain, Reload: reload, Load: load}
		if opt.SlackRateScale, err = strconv.ParseFloat(slackRateScale, 64); err != nil {
			return err
		}
		if err := server.Run(ctx, opt); err != nil {
			log.Error("cannot serve", "error", err)
			return exitWith(1)
		}
		return nil
	}
	return cmd
}
