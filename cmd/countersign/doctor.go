package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/cli/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check Slack, the database, people and programs, and name each fix",
		Long: "Check Slack, the database, people and programs, and name each fix.\n" +
			"Run it as the server's user, with the server's environment. It changes nothing, and posts only with --live.\n" +
			"It exits 1 on a failure, and 0 if there are only warnings.",
		Args: cobra.NoArgs,
	}
	configPath, asJSON := configFlag(cmd), jsonFlag(cmd)
	live := cmd.Flags().Bool("live", false, "also post, update and remove sample messages in the configured channels")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd, *configPath)
		if err != nil {
			return err
		}
		report := doctor.Examine(cmd.Context(), cfg)
		if *live {
			ctx, stop := untilSignalOrHangUp(cmd.Context())
			defer stop()
			fmt.Fprintln(cmd.ErrOrStderr(), "Trying sample messages, which takes a minute or two. Ctrl-C stops that and cleans up.")
			report = doctor.Live(ctx, cfg, report, 1)
		}
		return printAndExit(cmd, report, *asJSON, report.Failures == 0)
	}
	return cmd
}
