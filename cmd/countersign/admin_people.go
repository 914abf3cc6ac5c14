package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/cli/accessreview"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
)

func newPeopleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "people", Short: "List who may request and approve what, with their devices", Args: cobra.NoArgs,
		Long: "List who may request and approve what, with their devices and tokens.\n\n" +
			"With SLACK_BOT_TOKEN it expands user groups and shows names and standing, and exits 1 if Slack leaves gaps.",
	}
	configPath, asJSON := configFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withDatabase(cmd, *configPath, func(opt gate.Options, _ *store.Store) error {
			dir, err := optionalDirectory(cmd, opt.Config)
			if err != nil {
				return err
			}
			g, err := gate.Open(cmd.Context(), opt)
			if err != nil {
				return err
			}
			report, err := accessreview.Gather(cmd.Context(), opt.Config, g.Host(osUser()), dir, g.Now())
			if err != nil {
				return err
			}
			err = printReport(cmd, report, *asJSON)
			if err == nil && dir != nil && len(report.Gaps) > 0 {
				return fmt.Errorf("the review is incomplete: %s", report.Gaps[0])
			}
			return err
		})
	}
	return cmd
}

// optionalDirectory returns nil if there is no bot token.
func optionalDirectory(cmd *cobra.Command, cfg *config.Config) (directory.Source, error) {
	const variable = "SLACK_BOT_TOKEN"
	if !secret.IsSet(variable) {
		return nil, nil
	}
	token, err := secret.FromEnv(variable)
	if err != nil {
		return nil, badInput(err)
	}
	return bot.NewWorkspace(cfg, token, warningLog(cmd)).Directory(), nil
}
