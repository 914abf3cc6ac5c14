package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func newRekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rekey", Short: "Replace a lost or leaked master key", Args: cobra.NoArgs,
		Long: "Give the database to the master key in " + secret.MasterKeyVar + ", or to a new one that --generate saves first.\n" +
			"The old master key is not needed. The audit log must verify; open requests are cancelled; devices and tokens stay.",
		Example: "  countersign admin rekey --generate master-2.key --public-key audit.pub --checkpoint from-slack.txt",
	}
	configPath, trust := configFlag(cmd), addTrustFlags(cmd, "the old public")
	keyFile := cmd.Flags().String("generate", "", "make the new master key, and save it in this new `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		plan := rekeyPlan{OSUser: osUser(), KeyFile: *keyFile}
		if plan.Old, err = trust.read(cmd, *configPath); err != nil {
			return err
		}
		if err := chooseKeys(cmd, &plan); err != nil {
			return badInput(err)
		}
		if plan.Gate.Config, err = loadConfig(cmd, *configPath); err != nil {
			return err
		}
		return runRekey(cmd, plan)
	}
	return cmd
}

// chooseKeys takes the environment's master key as the new one or, if a new one
// is to be generated, as the old one.
func chooseKeys(cmd *cobra.Command, plan *rekeyPlan) (err error) {
	if !cmd.Flags().Changed("generate") {
		if plan.Gate.MasterKey, err = secret.MasterKeyFromEnv(); err != nil {
			return fmt.Errorf("there is no new master key: use --generate FILE, or supply one (%w)", err)
		}
		return nil
	}
	if plan.KeyFile == "" || plan.KeyFile == "-" {
		return errors.New("--generate takes the name of a new file: a key that is only printed is easily lost")
	}
	if old, err := signerFromEnv(); err == nil && plan.Old.Key == "" {
		plan.Old.Key = old.PublicKey()
	}
	return nil
}

func runRekey(cmd *cobra.Command, plan rekeyPlan) error {
	database := plan.Gate.Config.Database
	if _, err := os.Stat(database); err != nil && !store.IsPostgres(database) {
		return badInput(fmt.Errorf("there is no database to rekey: %w", err))
	}
	db, err := store.Open(cmd.Context(), database)
	if err != nil {
		return err
	}
	defer db.Close()
	bar := newProgressBar(cmd.ErrOrStderr(), "Verifying")
	plan.Gate.Store, plan.Old.Progress = db, bar.Set
	plan.Warn = func(warning string) {
		bar.Clear()
		cmd.PrintErrln("warning:", plain.Visible(warning))
	}
	oldKey, newKey, err := plan.Run(cmd.Context())
	bar.Clear()
	if gate.KindOf(err) == gate.Conflict && plan.KeyFile == "" {
		return fmt.Errorf("%w\nto change to a key that does not exist yet, use --generate FILE", err)
	} else if err != nil {
		return err
	}
	if plan.KeyFile != "" {
		cmd.PrintErrf("The new master key is in %s. Back it up, away from the database.\n", plain.Visible(plan.KeyFile))
	}
	cmd.PrintErrln("Restart every server with the new master key, and give auditors the new public key.")
	return confirm(cmd, nil, "Replaced the master key.\nOld public key: "+oldKey+"\nNew public key: "+newKey)
}
