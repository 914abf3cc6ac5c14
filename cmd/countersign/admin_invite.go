package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

func newInviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "invite USER…", Short: "Print a link for each person, with which they enrol a device and need no admin", Args: cobra.MinimumNArgs(1),
		Long: "Print a link for each person, with which they enrol one device and need no admin to vouch for it.\n\n" +
			"Hand the links over outside Slack. A new invitation replaces the person's last.",
		Example: "  countersign admin invite --csv $(cat people.txt) > invitations.csv\n  countersign admin invite --revoke U0REQUEST",
	}
	asCSV := cmd.Flags().Bool("csv", false, "print CSV with a header, for a mail merge")
	expires := cmd.Flags().String("expires", "3d", "how long the links work, as a `DURATION` from 1m to 30d")
	revoke := cmd.Flags().Bool("revoke", false, "end these people's invitations instead")
	cmd.MarkFlagsMutuallyExclusive("revoke", "csv")
	cmd.MarkFlagsMutuallyExclusive("revoke", "expires")
	return configuredHostCommand(cmd, func(host gate.Host, cfg *config.Config, args []string) error {
		people := typedNames[gate.UserID](args)
		if *revoke {
			revoked, err := host.RevokeInvitations(cmd.Context(), people)
			if err == nil && len(revoked) == 0 {
				return errors.New("none of these people has an open invitation")
			}
			return confirm(cmd, err, "Revoked the invitation of "+phrase.Join(revoked, ", ")+".")
		}
		lasts, ok := quantity.ParseDuration(*expires)
		if !ok {
			return badInput(errors.New("--expires takes a duration, such as 3d or 12h"))
		}
		invitations, until, err := host.Invite(cmd.Context(), people, lasts)
		if err != nil {
			return err
		}
		rows := [][]string{{"user", "link", "expires"}}
		for _, invitation := range invitations {
			link := invitation.Reveal() // for 'key accept'
			if cfg.ResponderURL != "" {
				link = responder.InvitationLink(cfg.ResponderURL, invitation).Reveal()
			}
			rows = append(rows, []string{invitation.User, link, until.Format(time.RFC3339)})
		}
		warnOfUnlisted(cmd, cfg, people...)
		cmd.PrintErrf("Hand each over outside Slack. It works once, until %s, and cannot be shown again.\n", until.Format(time.RFC3339))
		if cfg.ResponderURL == "" {
			cmd.PrintErrln("These are not links, since neither public_url nor responder_url is set. Each person gives theirs to 'countersign key accept -'.")
		}
		if *asCSV {
			return csv.NewWriter(cmd.OutOrStdout()).WriteAll(rows)
		}
		for _, row := range rows[1:] {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), row[0], row[1]); err != nil {
				return err
			}
		}
		return nil
	})
}
