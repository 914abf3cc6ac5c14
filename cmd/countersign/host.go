package main

import (
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

// withDatabase gives fn the configuration, the master key and the open database.
func withDatabase(cmd *cobra.Command, configPath string, fn func(gate.Options, *store.Store) error) error {
	cfg, err := loadConfig(cmd, configPath)
	if err != nil {
		return err
	}
	master, err := secret.MasterKeyFromEnv()
	if err != nil {
		return badInput(err)
	}
	db, err := store.Open(cmd.Context(), cfg.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	err = fn(gate.Options{Config: cfg, Store: db, MasterKey: master}, db)
	if gate.KindOf(err) == gate.Invalid {
		return badInput(err)
	}
	return err
}

// hostCommand completes cmd as a command that works on the database directly,
// beside any running server.
func hostCommand(cmd *cobra.Command, run func(host gate.Host, args []string) error) *cobra.Command {
	return configuredHostCommand(cmd, func(host gate.Host, _ *config.Config, args []string) error { return run(host, args) })
}

// personHostCommand is a hostCommand whose first argument is a person.
func personHostCommand(cmd *cobra.Command, run func(host gate.Host, args []string) error) *cobra.Command {
	return configuredHostCommand(cmd, func(host gate.Host, cfg *config.Config, args []string) error {
		if err := run(host, args); err != nil {
			return err
		}
		warnOfUnlisted(cmd, cfg, gate.UserID(args[0]))
		return nil
	})
}

// warnOfUnlisted names the ids that look mistyped, since the host does not ask Slack who exists.
func warnOfUnlisted(cmd *cobra.Command, cfg *config.Config, ids ...gate.UserID) {
	ids = slices.DeleteFunc(slices.Clone(ids), directory.New(cfg.Groups, nil, nil).Lists)
	if len(ids) > 0 {
		cmd.PrintErrf("warning: no group in the configuration lists %s; unless they are in one through a Slack user group, check the id\n", phrase.Join(ids, ", "))
	}
}

func configuredHostCommand(cmd *cobra.Command, run func(host gate.Host, cfg *config.Config, args []string) error) *cobra.Command {
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withDatabase(cmd, *configPath, func(opt gate.Options, _ *store.Store) error {
			g, err := gate.Open(cmd.Context(), opt)
			if err != nil {
				return err
			}
			return run(g.Host(osUser()), opt.Config, args)
		})
	}
	return cmd
}

// osUser names who is at the keyboard, for the audit log.
func osUser() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if via := os.Getenv("SUDO_USER"); via != "" && via != name {
		name += " (SUDO_USER=" + via + ")"
	}
	return name
}
