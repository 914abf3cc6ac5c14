package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/verify"
)

func newAdminCommand() *cobra.Command {
	return group("admin", "Act on the host, beside a running server; audited and announced",
		newEnrollCommand(), newInviteCommand(), newRevokeCommand(), newImportCommand(), newPeopleCommand(), newSignersCommand(), newTokenCommand(),
		newBackupCommand(), newVoidCommand(), newMoveCommand(), newRekeyCommand(),
		personCommand("unlock", "Lift a person's lockout", "Unlocked", gate.Host.Unlock),
		newSuspendCommand(), newOffboardCommand(),
		personCommand("restore", "End a person's suspension", "Restored", gate.Host.Restore),
		newFreezeCommand(), newCancelCommand(), newSettleCommand(),
		siteCommand("unfreeze", "End a freeze", "The freeze has ended.", gate.Host.Unfreeze),
	)
}

func personCommand(name, short, done string, act func(gate.Host, context.Context, gate.UserID) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " USER", Short: short, Args: exactArgs(1)}
	return personHostCommand(cmd, func(host gate.Host, args []string) error {
		return confirm(cmd, act(host, cmd.Context(), gate.UserID(args[0])), done+" "+args[0]+".")
	})
}

func siteCommand(name, short, done string, act func(gate.Host, context.Context) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	return hostCommand(cmd, func(host gate.Host, _ []string) error { return confirm(cmd, act(host, cmd.Context()), done) })
}

func newEnrollCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "enroll USER KEY", Short: "Give a person a device, by its public key (csk1.…)", Args: exactArgs(2)}
	return personHostCommand(cmd, func(host gate.Host, args []string) error {
		key, err := verify.ParsePublicKey(args[1])
		if err != nil {
			return badInput(fmt.Errorf("KEY, the second argument: %w", err))
		}
		err = host.Enroll(cmd.Context(), gate.UserID(args[0]), key.String())
		return confirm(cmd, err, fmt.Sprintf("Enrolled %s for %s.", key.Fingerprint(), args[0]))
	})
}

func newRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke USER FINGERPRINT", Short: "Take a device away; 'admin people' lists the fingerprints", Args: exactArgs(2)}
	return hostCommand(cmd, func(host gate.Host, args []string) error {
		return confirm(cmd, host.Revoke(cmd.Context(), gate.UserID(args[0]), args[1]), "Revoked the device of "+args[0]+".")
	})
}

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "import FILE", Short: "Replace the screening inbox that Slack shows", Args: exactArgs(1)}
	asJSON := jsonFlag(cmd)
	return hostCommand(cmd, func(host gate.Host, args []string) error {
		inbox, err := readInbox(cmd, args[0])
		if err != nil {
			return err
		}
		export, err := host.ImportInbox(cmd.Context(), inbox)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, export)
		}
		return printDecisions(cmd.OutOrStdout(), export)
	})
}
