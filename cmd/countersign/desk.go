package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/screening"
)

func newDeskCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "desk",
		Short:   "Write the screening desk, one HTML file, to standard output",
		Example: "  countersign desk > desk.html",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(screening.Desk())
			return err
		},
	}
}
