package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/text/phrase"
	"github.com/countersign-bot/countersign/internal/text/quantity"
)

func newInviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "invite [USER|ADDRESS]…", Short: "Print a link for each person, with which they enrol a device and need no admin", Args: cobra.ArbitraryArgs,
		Long: "Print a link for each person, with which they enrol one device and need no admin to vouch for it.\n\n" +
			"Hand the links over outside Slack. A new invitation replaces the person's last.\n" +
			"To find people by e-mail address it needs SLACK_BOT_TOKEN, with the scope " + directory.AddressScope + ".",
		Example: "  countersign admin invite --csv --file people.txt > invitations.csv\n  countersign admin invite --revoke U0REQUEST",
	}
	asCSV := cmd.Flags().Bool("csv", false, "print CSV with a header, for a mail merge")
	file := cmd.Flags().String("file", "", "a `FILE` with one user id or address on each line, or - for standard input")
	expires := cmd.Flags().String("expires", "3d", "how long the links work, as a `DURATION` from 1m to 30d")
	revoke := cmd.Flags().Bool("revoke", false, "end these people's invitations instead")
	cmd.MarkFlagsMutuallyExclusive("revoke", "csv")
	cmd.MarkFlagsMutuallyExclusive("revoke", "expires")
	return configuredHostCommand(cmd, func(host gate.Host, cfg *config.Config, args []string) error {
		named, err := namedInvitees(cmd, args, *file)
		if err != nil {
			return badInput(err)
		}
		if err := findOwners(cmd, cfg, named); err != nil {
			return err
		}
		var people, typedIDs []gate.UserID
		addresses := map[gate.UserID]directory.Address{}
		for _, who := range named {
			people = append(people, who.id)
			if who.address == "" {
				typedIDs = append(typedIDs, who.id)
			} else {
				addresses[who.id] = who.address
			}
		}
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
		var rows []invitationRow
		for _, invitation := range invitations {
			link := invitation.Reveal() // for 'key accept'
			if cfg.ResponderURL != "" {
				link = responder.InvitationLink(cfg.ResponderURL, invitation).Reveal()
			}
			rows = append(rows, invitationRow{invitation.User, link, until.Format(time.RFC3339), string(addresses[gate.UserID(invitation.User)])})
		}
		warnOfUnlisted(cmd, cfg, typedIDs...)
		cmd.PrintErrf("Hand each over outside Slack. It works once, until %s, and cannot be shown again.\n", until.Format(time.RFC3339))
		if cfg.ResponderURL == "" {
			cmd.PrintErrln("These are not links, since neither public_url nor responder_url is set. Each person gives theirs to 'countersign key accept -'.")
		}
		return printInvitations(cmd.OutOrStdout(), rows, *asCSV)
	})
}

// An invitationRow is one person's invitation, as it is printed.
type invitationRow struct{ user, link, expires, address string }

// printInvitations leaves out the CSV's last column if nobody was named by address.
func printInvitations(w io.Writer, rows []invitationRow, asCSV bool) error {
	if !asCSV {
		for _, r := range rows {
			if _, err := fmt.Fprintln(w, strings.TrimSpace(r.user+" "+r.link+" "+r.address)); err != nil {
				return err
			}
		}
		return nil
	}
	header := []string{"user", "link", "expires"}
	if slices.ContainsFunc(rows, func(r invitationRow) bool { return r.address != "" }) {
		header = append(header, "email")
	}
	table := [][]string{header}
	for _, r := range rows {
		table = append(table, []string{r.user, r.link, r.expires, r.address}[:len(header)])
	}
	return csv.NewWriter(w).WriteAll(table)
}
