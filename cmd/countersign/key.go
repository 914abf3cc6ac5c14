package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/responder/keyfile"
	"github.com/countersign-bot/countersign/internal/responder/terminal"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

const passphraseHelp = "A script gives the key's passphrase in " + terminal.PassphraseVariable +
	", or in\nthe file that " + terminal.PassphraseVariable + "_FILE names."

func newKeyCommand() *cobra.Command {
	return group("key", "Make, show or enrol this device's key", newKeyNewCommand(), newKeyShowCommand(), newKeyAcceptCommand())
}

func newKeyNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "new", Short: "Make a device key and print its public half", Args: cobra.NoArgs,
		Long: "Make a device key and print its public half. An existing file is never replaced.\n\n" + passphraseHelp,
	}
	keyFlag(cmd)
	unprotected := cmd.Flags().Bool("no-passphrase", false, "leave the key unencrypted")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := keyPath(cmd)
		if err != nil {
			return err
		}
		// Create checks this too, but only after the person has typed a passphrase twice.
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists and is never overwritten; name another file with --key", path)
		}
		var file keyfile.File
		if *unprotected {
			file = keyfile.NewUnprotected()
		} else if file, err = terminalSession(cmd).NewKey(); err != nil {
			return terminalError(err)
		}
		if err := file.Create(path); err != nil {
			return err
		}
		if err := printKey(cmd, path, file, file.SigningKey(), *asJSON); err != nil {
			return err
		}
		cmd.PrintErrf("\nTo enrol it, send this in Slack:\n  /countersign enroll %s\n"+
			"Answer the challenge with this key. Then vouch for it with a device that is\n"+
			"already enrolled, or give an admin the fingerprint outside Slack.\n"+
			"If you have an invitation, run 'countersign key accept' with its link instead.\n", file.Public())
		return nil
	}
	return cmd
}

func newKeyShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print the public key, its fingerprint and the signing key", Args: cobra.NoArgs}
	unlock := cmd.Flags().Bool("unlock", false, "ask for the passphrase, which the signing key needs")
	keyFlag(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		file, path, err := readDeviceKey(cmd)
		if err != nil {
			return err
		}
		signingKey, err := terminalSession(cmd).SigningKey(file, *unlock)
		if err != nil {
			return terminalError(err)
		}
		return printKey(cmd, path, file, signingKey, *asJSON)
	}
	return cmd
}

func newKeyAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept INVITATION", Short: "Print the line that enrols this key with an invitation",
		Long: "Print the line to send in Slack to enrol this key with an invitation. INVITATION\n" +
			"is its link, or - for standard input, which keeps it out of the shell's history.",
		// Cobra's own check might quote the invitation.
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one invitation's link, in quotes, or - for standard input")
			}
			return nil
		},
	}
	keyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, _, err := readDeviceKey(cmd)
		if err != nil {
			return err
		}
		invitation, err := parseArgument(cmd, args[0], "invitation", verify.ParseInvitation)
		if err != nil {
			return badInput(err)
		}
		cmd.PrintErrf("This invitation is for %s at %s. Send this line in Slack,\nand answer the challenge that appears with this key:\n",
			plain.Visible(invitation.User), plain.Visible(invitation.Site))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), invitation.Line(file.Public()))
		return err
	}
	return cmd
}

func printKey(cmd *cobra.Command, path string, file keyfile.File, signingKey string, asJSON bool) error {
	report := struct {
		PublicKey   string             `json:"public_key"`
		Fingerprint verify.Fingerprint `json:"fingerprint"`
		File        string             `json:"file"`
		Protected   bool               `json:"protected"`
		SigningKey  string             `json:"signing_key,omitempty"`
	}{file.Public().String(), file.Public().Fingerprint(), path, file.Protected(), signingKey}
	if asJSON {
		return printJSON(cmd, report)
	}
	protection := "no passphrase"
	if report.Protected {
		protection = "protected by a passphrase"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Public key   %s\nFingerprint  %s\nFile         %s (%s)\nSigning key  %s\n",
		report.PublicKey, report.Fingerprint, plain.Visible(path), protection, cmp.Or(signingKey, "'countersign key show --unlock' prints it"))
	return err
}

func keyFlag(cmd *cobra.Command) {
	cmd.Flags().String("key", "", "the key `FILE` (default countersign/device.key in your configuration folder)")
}

func keyPath(cmd *cobra.Command) (string, error) {
	flag := cmd.Flags().Lookup("key")
	if !flag.Changed {
		path, err := keyfile.DefaultPath()
		if err != nil {
			return "", badInput(fmt.Errorf("%w; name the key file with --key", err))
		}
		return path, nil
	}
	path := flag.Value.String()
	if path == "" || path == "-" {
		return "", badInput(errors.New("--key needs the name of a file"))
	}
	return path, nil
}

func readDeviceKey(cmd *cobra.Command) (file keyfile.File, path string, err error) {
	if path, err = keyPath(cmd); err != nil {
		return file, "", err
	}
	file, err = keyfile.Read(path)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("there is no key at %s; name yours with --key, or make one with 'countersign key new'", path)
	}
	if err != nil {
		return file, "", badInput(err)
	}
	if keyfile.Exposed(path) {
		cmd.PrintErrf("Warning: other users have access to %s; run chmod 600 on it.\n", plain.Visible(path))
	}
	return file, path, nil
}

func terminalSession(cmd *cobra.Command) terminal.Session {
	return terminal.Session{Out: cmd.ErrOrStderr(), Ask: terminal.Ask, Now: time.Now}
}

func terminalError(err error) error {
	if _, ok := errors.AsType[terminal.InputError](err); ok {
		return badInput(err)
	}
	return err
}
