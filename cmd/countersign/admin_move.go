package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/store"
)

func newMoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move POSTGRES_URL",
		Short: "Move the installation from SQLite to an empty PostgreSQL database",
		Long: "Move the installation from SQLite to an empty PostgreSQL database.\n" +
			"Stop the server first, and give any password in PGPASSWORD or PGPASSFILE.\n" +
			"The SQLite file is retired: it can be read, but no server will use it.\n" +
			"If a move is cut short, run the same command again.",
		Args: exactArgs(1),
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return copyDatabase(cmd, *configPath, func(ctx context.Context, opt gate.Options, db *store.Store) error {
			tree, err := db.Move(ctx, args[0], func(ctx context.Context, transfer func(context.Context) error) error {
				host, err := hostInUse(ctx, opt)
				if err != nil {
					return err
				}
				return host.Move(ctx, transfer)
			})
			return confirm(cmd, err, fmt.Sprintf("Moved, with %d audit entries and the tree hash %s.\n"+
				"Now set 'database' in the configuration to the PostgreSQL URL, and start the server.", tree.N, tree.Hash))
		})
	}
	return cmd
}
