package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database, in use or not, to a new file",
		Long: "Copy the SQLite database, in use or not, to a new file.\n" +
			"The first server or admin command to open the copy voids its unfinished requests.\n" +
			"On PostgreSQL use pg_dump, and run 'countersign admin void' after each restore.",
		Args: exactArgs(1),
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" || args[0] == "" {
			return badInput(errors.New("a backup needs the name of a new file"))
		}
		return copyDatabase(cmd, *configPath, func(ctx context.Context, opt gate.Options, db *store.Store) error {
			err := db.Backup(ctx, args[0], func(ctx context.Context) error {
				host, err := hostInUse(ctx, opt)
				if err != nil {
					return err
				}
				return host.RecordBackup(ctx)
			})
			return confirm(cmd, err, "Backed up to "+plain.Visible(args[0])+".")
		})
	}
	return cmd
}

func newVoidCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "void", Short: "Void all unfinished requests, after lost commits or restoring a copy that 'admin backup' did not make", Args: cobra.NoArgs}
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withDatabase(cmd, *configPath, func(opt gate.Options, _ *store.Store) error {
			opt.Observe = func(e audit.Entry) {
				if e.Request != "" {
					fmt.Fprintln(cmd.OutOrStdout(), e.Event, e.Request, e.Operation)
				}
			}
			return confirm(cmd, gate.VoidUnfinished(cmd.Context(), opt, osUser()), "No request is unfinished now.")
		})
	}
	return cmd
}

// copyDatabase is withDatabase for a copy, which tidies up when it is interrupted.
func copyDatabase(cmd *cobra.Command, configPath string, fn func(context.Context, gate.Options, *store.Store) error) error {
	return withDatabase(cmd, configPath, func(opt gate.Options, db *store.Store) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		err := fn(ctx, opt, db)
		if errors.Is(err, store.ErrDestination) {
			return badInput(err)
		}
		return err
	})
}

// hostInUse opens the gate, unless the database has never been used. That suggests a
// wrong path, and an empty copy could be mistaken for a backup of the real database.
func hostInUse(ctx context.Context, opt gate.Options) (gate.Host, error) {
	err := opt.Store.View(ctx, func(r gate.Reader) error {
		site, err := r.Installation()
		if err == nil && site.AuditKey == "" {
			return errors.New("the database has never been used, so there is nothing to copy; check 'database' in the configuration")
		}
		return err
	})
	if err != nil {
		return gate.Host{}, err
	}
	g, err := gate.Open(ctx, opt)
	if err != nil {
		return gate.Host{}, err
	}
	return g.Host(osUser()), nil
}
