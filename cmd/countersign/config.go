package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/cli/setup"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func newConfigCommand() *cobra.Command {
	return group("config", "Work with the configuration file", newConfigCheckCommand(), newConfigExplainCommand(), newConfigDiffCommand())
}

func newConfigCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration, and show how few people can run each operation",
		Long: "Validate the server's or an executor's configuration, and show how few people can run each operation.\n" +
			"Programs and variables that are missing on this machine are warnings, which fail only with --strict.",
		Args: cobra.NoArgs,
	}
	path, asJSON := configFlag(cmd), jsonFlag(cmd)
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := loadAnyConfig(cmd, *path)
		if err != nil {
			return err
		}
		report := setup.Check(c)
		if !*asJSON {
			for _, warning := range report.Warnings {
				cmd.PrintErrln("warning:", plain.Visible(warning))
			}
		}
		return printAndExit(cmd, report, *asJSON, !*strict || len(report.Warnings) == 0)
	}
	return cmd
}
